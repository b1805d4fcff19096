"""Runs on Ray. Only `session` may be imported before Ray has been set up."""
