"""Read a list with one `;`-separated line of target phrases for each segment."""

from ga_mt.dictionaries.cells import tidy
from ga_mt.errors import InputError

PerSentence = list[tuple[str, ...]]


def count_lines(text: str, segments: int) -> int:
    """A blank line is a segment with no phrases, unless it comes after the last segment."""
    lines = text.count("\n") + (text[-1:] not in ("", "\n"))
    return max(len(text.rstrip().split("\n")), min(lines, segments)) if text else 0


def read_per_sentence(path: str, text: str, segments: int) -> PerSentence:
    if (lines := count_lines(text, segments)) != segments:
        raise InputError(
            f"{path}: a per-sentence list needs a line for each segment, but it has {lines} and "
            f"the source has {segments}; if it is a table, use --dictionary-format csv"
        )
    return [
        tuple(dict.fromkeys(filter(None, map(tidy, line.split(";")))))
        for line in text.split("\n")[:segments]
    ]
