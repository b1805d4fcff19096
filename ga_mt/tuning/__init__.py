"""Search for the settings that do best on a development set."""
