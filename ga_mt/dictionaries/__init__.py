"""Dictionaries and wordlists, and the words that they offer a segment."""
