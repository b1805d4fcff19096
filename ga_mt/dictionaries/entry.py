"""What every dictionary reader yields."""

from typing import NamedTuple


class Entry(NamedTuple):
    source: str
    target: str
    weight: float = 0.0
    """Among one source's entries, higher is better."""
