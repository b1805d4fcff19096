"""The pipeline, the pools that execute it, and the run folder."""
