"""Flags, printed tables and exit statuses. A command imports its work only when it runs."""
