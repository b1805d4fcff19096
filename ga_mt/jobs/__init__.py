"""What happens to one segment, for each command that the runner serves."""
