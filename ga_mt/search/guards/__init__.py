"""What a translation must keep, and what a search must not do to it."""
