"""Dictionaries and wordlists, and the translations that they have for a segment's words."""
