"""The files that users bring and get back."""

FORMAT_NAMES = ("plain", "nbest", "fairseq", "sockeye", "jsonl", "wmt25", "openai", "xml")
DEFAULT_SYSTEM_NAME = "ga-mt"
