"""Plug-ins for outside metrics, and a recipe for a small COMET. Not installed."""
