"""The second step of a segment: what a translation must keep, and the terms that it needs."""
