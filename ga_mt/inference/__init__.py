"""How segment code asks a model for something, and how the model answers."""
