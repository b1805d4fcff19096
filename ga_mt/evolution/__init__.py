"""The third step of a segment: the genetic algorithm."""
