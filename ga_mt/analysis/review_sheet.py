"""Find the pair that each answer of an attack's filled-in sheet is for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ga_mt.errors import InputError
from ga_mt.formats.sheets import Words, could_be, read_sheet, whole_number, words_of

_TEXT_COLUMNS = ("source", "reference", "a", "b")
_NUMBER_OR_DATE = re.compile(r"(?=.*\d).{1,12}")
"""A spreadsheet writes these in its own way: 1.5 may become `01. Mai`."""
_ANSWERS = ("a", "b", "same")
_OTHER_SIDE = {"a": "b", "b": "a", "same": "same"}


@dataclass(frozen=True)
class Pair:
    """A pair as the attack's sheet shows it."""

    row: int
    texts: tuple[Words, ...]
    """Its source, reference, A and B."""
    incorrect: str
    """`a` or `b`."""

    @classmethod
    def of(cls, record: dict[str, Any]) -> "Pair":
        side = record["sheet"]["incorrect"].lower()
        shown = [record["incorrect"], record["good"]][:: 1 if side == "a" else -1]
        texts = record["source"], record["references"][0], *shown
        return cls(record["sheet"]["row"], tuple(map(words_of, texts)), side)


@dataclass(frozen=True)
class _Row:
    place: str
    number: int | None
    texts: tuple[Words, ...]
    answer: str


def read_answers(path: str, pairs: Sequence[Pair]) -> dict[int, str]:
    """By a pair's row in the attack's own sheet: `a`, `b` or `same`, as that sheet has them."""
    table, is_lossy = read_sheet(path, "worse", ("row", "a"))
    rows = [
        _Row(
            place,
            whole_number(cells.get("row", "")),
            tuple(words_of(cells.get(name, "")) for name in _TEXT_COLUMNS),
            cells.get("worse", "").strip(),
        )
        for place, cells in table
    ]

    def fits(row: _Row, texts: Sequence[Words]) -> bool:
        return all(
            not cell
            or could_be(cell, own, is_lossy)
            or (
                not any(map(str.isalpha, "".join(own))) and _NUMBER_OR_DATE.fullmatch("".join(cell))
            )
            for cell, own in zip(row.texts, texts, strict=True)
        )

    by_number = {pair.row: pair for pair in pairs}
    by_texts = defaultdict[tuple[Words, ...], list[tuple[Pair, bool]]](list)
    for pair in pairs:
        source, reference, a, b = pair.texts
        by_texts[source, reference, a, b].append((pair, False))
        by_texts[source, reference, b, a].append((pair, True))
    # One number that belies its texts shows that the sheet is numbered in another way.
    numbers_hold = all(
        row.number in by_number and fits(row, by_number[row.number].texts)
        for row in rows
        if row.number is not None and any(row.texts)
    )

    def pairs_for(row: _Row) -> list[tuple[Pair, bool]]:
        """Copies of one pair, each with whether this row has A and B the other way round."""
        own = by_number.get(row.number or 0) if numbers_hold else None
        if row.texts in by_texts and not (own and own.texts == row.texts):
            return by_texts[row.texts]
        if own:
            return [(own, False)]
        found = [same for texts, same in by_texts.items() if any(row.texts) and fits(row, texts)]
        if not found:
            raise InputError(
                f"{row.place}: this row is not this set's; was a text changed, or is the sheet of "
                "another set?"
            )
        if len(found) > 1:
            raise InputError(
                f"{row.place}: neither the row's number nor what is left of its texts shows what "
                "the answer is for; enter it in a copy of the set's own sheet"
            )
        return found[0]

    answers: dict[int, str] = {}
    for row in (row for row in rows if row.answer):
        if (answer := unicodedata.normalize("NFKC", row.answer).casefold()) not in _ANSWERS:
            raise InputError(f"{row.place}: the answer is {row.answer!r}; write A, B or same")
        unanswered = [found for found in pairs_for(row) if found[0].row not in answers]
        if not unanswered:
            raise InputError(f"{row.place}: this pair is there twice")
        pair, is_swapped = unanswered[0]
        answers[pair.row] = _OTHER_SIDE[answer] if is_swapped else answer
    if not answers:
        raise InputError(f'{path}: the column "worse" is not filled in')
    return answers
