"""The files that trainers read: TRL's JSONL, and the CSV of COMET's ranking model."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from ga_mt.formats.aces import COLUMNS, aces_lines
from ga_mt.formats.layout import json_line
from ga_mt.formats.sheets import csv_line, sheet_lines

_TRAINING = ("parallel", "preferences", "completions", "ranking", "nbest")
KINDS = (*_TRAINING, "pairs", "wmt", "sheet")
OPTIONS = {
    **dict.fromkeys(("keep", "min_score", "by", "unique", "scores"), _TRAINING),
    **dict.fromkeys(("prompt", "messages"), ("preferences", "completions")),
    "margin": ("preferences", "ranking"),
    "languages": ("preferences", "ranking", "wmt"),
    "per_kind": ("pairs", "wmt"),
    "n": ("nbest", "sheet"),
}
"""The kinds that each option of an export is for."""
RANKING_COLUMNS = ("src", "pos", "neg", "ref")

Row = dict[str, Any]


def lines(kind: str, rows: Iterable[Row], *, tabs: bool = False) -> Iterator[str]:
    if kind not in ("pairs", "ranking", "sheet"):
        return (f"{json_line(row)}\n" for row in rows)
    # A table has a column for each score.
    first = list(islice(rest := (row | row.pop("scores", {}) for row in rows), 1))
    if kind == "pairs":
        return aces_lines(list(first[0]) if first else COLUMNS, chain(first, rest))
    table = chain(first or [RANKING_COLUMNS], (row.values() for row in chain(first, rest)))
    return sheet_lines(table, tabs=tabs) if kind == "sheet" else map(csv_line, table)
