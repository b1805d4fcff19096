"""A challenge set in the TSV layout of ACES. It is read with quoting off, and higher is better."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from ga_mt.errors import InputError
from ga_mt.text.decoding import read_lines

COLUMNS = ("source", "good-translation", "incorrect-translation", "reference", "phenomena")
CONFIRMED_BY = "confirmed-by"
"""In a reviewed set, the number of readers who confirmed the pair."""

Text = tuple[str, str, str]
"""A source, a translation and a reference, which may be blank."""


def texts_of(pair: Mapping[str, str]) -> list[Text]:
    return [(pair["source"], pair[side], pair.get("reference", "")) for side in COLUMNS[1:3]]


def one_line(cell: object) -> str:
    return re.sub("[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]", " ", str(cell))


def aces_lines(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    for cells in chain([columns], ([row[column] for column in columns] for row in rows)):
        yield "\t".join(map(one_line, cells)) + "\n"


def read_aces(path: str) -> list[dict[str, str]]:
    numbered = [
        (at, line.split("\t")) for at, line in enumerate(read_lines(path), 1) if line.strip()
    ]
    if len(numbered) < 2:
        raise InputError(f"{path}: it holds no pairs of translations")
    (number, header), *rows = numbered
    header = [name.strip() for name in header]
    blank = dict.fromkeys([*header, "reference"], "")
    if missing := [name for name in COLUMNS if name not in blank]:
        raise InputError(f"{path}, line {number}: no tab-separated column named {missing[0]}")
    for number, cells in rows:
        if len(cells) != len(header):
            raise InputError(
                f"{path}, line {number}: {len(cells)} fields for {len(header)} columns"
            )
    return [blank | dict(zip(header, cells, strict=True)) for _, cells in rows]
