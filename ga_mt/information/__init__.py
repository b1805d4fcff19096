"""Word surprisals and their uniformity."""
