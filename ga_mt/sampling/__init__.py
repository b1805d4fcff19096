"""Candidates and log-probabilities from a translation model."""
