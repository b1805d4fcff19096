"""Read back what a user has changed in a run's output."""

import html
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ga_mt.errors import InputError
from ga_mt.formats.layout import Layout
from ga_mt.formats.output import is_replaceable
from ga_mt.text.decoding import read_text


def edits_in(path: Path, run: Path, layout: Layout, outputs: Iterable[str]) -> dict[int, str]:
    """Return each translation that differs from the one that was written, by its position."""
    if is_replaceable(path, run):
        return {}
    text, written = read_text(path), list(layout.fill(outputs))
    head, start, edits = written.pop(0) if layout.frame else "", 0, {}
    with suppress(ValueError):
        start = text.index(head, 0, len(head)) + len(head)
        for at, own in enumerate(written):
            after = layout.frame[at + 1] if layout.frame else "\n"
            found = text[start : text.index(after, start)]
            if found.strip() != own.removesuffix(after).strip():
                edits[at] = _unescaped(found, layout.format, is_whole=at in layout.whole).strip()
            start += len(found + after)
        if not text[start:].strip():
            return edits
    line = text.count("\n", 0, start) + 1
    raise InputError(
        f"{path}, line {line}: more than the translations was edited, so they no longer match the "
        "run's segments. Restore the file's lines and markup, or move it away"
    )


def _unescaped(text: str, format: str, *, is_whole: bool) -> str:
    boundary = {"xml": "<", "wmt25": r"\n\n"}.get(format)
    if boundary and boundary in text and not is_whole:
        raise ValueError("another segment begins inside this one")
    if format in ("jsonl", "wmt25"):
        return str(json.loads(f'"{text}"'))
    return html.unescape(text) if format == "xml" else text
