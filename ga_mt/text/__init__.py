"""Lossless words, and edits to them."""
