"""The files that users bring and get back."""

FORMAT_NAMES = ("plain", "nbest", "fairseq", "sockeye", "jsonl", "wmt25", "openai", "xml")
"""Each has a module of its name, whose `read` takes a file's lines."""
DEFAULT_SYSTEM_NAME = "ga-mt"
