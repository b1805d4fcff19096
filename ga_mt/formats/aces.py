"""A challenge set in the TSV layout of ACES. It is read with quoting off, and higher is better."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import regex

from ga_mt.errors import InputError
from ga_mt.text.decoding import read_lines

COLUMNS = ("source", "good-translation", "incorrect-translation", "reference", "phenomena")
CONFIRMED_BY = "confirmed-by"
"""In a reviewed set, the number of readers who confirmed the pair."""

_BREAKS = regex.compile("[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]")


def aces_lines(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    def line(cells: Iterable[object]) -> str:
        return "\t".join(_BREAKS.sub(" ", str(cell)) for cell in cells) + "\n"

    yield line(columns)
    yield from (line(row[column] for column in columns) for row in rows)


def score_columns(
    name: str, good: float, bad: float, *, higher_is_better: bool
) -> dict[str, float]:
    sign = 1 if higher_is_better else -1
    return {f"{name}-good": sign * good, f"{name}-bad": sign * bad}


def read_aces(path: str) -> list[dict[str, str]]:
    numbered = [
        (at, line.split("\t")) for at, line in enumerate(read_lines(path), 1) if line.strip()
    ]
    if len(numbered) < 2:
        raise InputError(f"{path}: it holds no pairs of translations")
    (number, header), *rows = numbered
    header = [name.strip() for name in header]
    if missing := [name for name in COLUMNS if name not in header]:
        raise InputError(f"{path}, line {number}: no tab-separated column named {missing[0]}")
    for number, cells in rows:
        if len(cells) != len(header):
            raise InputError(
                f"{path}, line {number}: {len(cells)} fields for {len(header)} columns"
            )
    return [dict(zip(header, cells, strict=True)) for _, cells in rows]
