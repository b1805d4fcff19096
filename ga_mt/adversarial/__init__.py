"""Attacks on a metric, and the test sets that they produce."""
