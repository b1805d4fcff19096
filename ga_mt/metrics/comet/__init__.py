"""COMET checkpoints, scored without the library's `predict()`."""
