"""Word surprisals and their uniformity."""

DEFAULT_EXPONENT = 1.25
