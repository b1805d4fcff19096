"""Where a message tells the user to look for a segment."""

from collections.abc import Callable

Locate = Callable[[str | None, int | None], str]
"""From a system, or None for the source, and from a segment, or None for all of them."""


def by_segment(system: str | None, index: int | None) -> str:
    """For texts that came from no file."""
    name = "the source" if system is None else f"system {system}" if system else "the candidates"
    return name if index is None else f"{name}, segment {index + 1}"
