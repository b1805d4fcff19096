"""Flags, printed tables and exit statuses."""
