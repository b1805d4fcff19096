"""The files that trainers read: TRL's JSONL, and the CSV of COMET's ranking model."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from ga_mt.formats.aces import COLUMNS, aces_lines
from ga_mt.formats.layout import json_line
from ga_mt.formats.sheets import csv_line

KINDS = ("preferences", "completions", "ranking", "nbest", "pairs", "sheet")
RANKING_COLUMNS = ("src", "pos", "neg", "ref")

Row = dict[str, Any]


class Pair(NamedTuple):
    """Two translations of a source, of which one is clearly the better."""

    source: str
    chosen: str
    rejected: str
    reference: str = ""
    context: tuple[str, ...] = ()
    """The sources before it in its document, for a prompt that has a place for them."""


def lines(kind: str, rows: Iterable[Row]) -> Iterator[str]:
    if kind == "pairs":
        first = list(islice(rest := iter(rows), 1))
        yield from aces_lines(list(first[0]) if first else COLUMNS, chain(first, rest))
        return
    if kind != "ranking":
        yield from (f"{json_line(row)}\n" for row in rows)
        return
    for cells in chain([RANKING_COLUMNS], ([row[c] for c in RANKING_COLUMNS] for row in rows)):
        yield csv_line(cells)
