"""The last step of a segment: held-out metrics, surprisal, and the origin of each edit."""
