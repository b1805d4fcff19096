"""Finding, loading and batching neural models."""

import os

# Read at MKL's first call. It makes matrix products the same for any number of threads.
os.environ.setdefault("MKL_CBWR", "AUTO,STRICT")
