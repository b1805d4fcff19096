"""Find the pair that each answer of an attack's filled-in sheet is for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from ga_mt.errors import InputError
from ga_mt.formats.sheets import Words, could_be, read_sheet, whole_number, words_of

_TEXT_COLUMNS = ("source", "reference", "a", "b")
_OTHER_SIDE = {"a": "b", "b": "a", "same": "same"}


class Pair(NamedTuple):
    """A pair as the attack's sheet shows it."""

    row: int
    texts: tuple[Words, ...]
    """Its source, reference, A and B."""
    incorrect: str
    """`a` or `b`."""

    @classmethod
    def of(cls, record: dict[str, Any]) -> "Pair":
        texts, place = tuple(map(words_of, shown_texts(record))), record["sheet"]
        return cls(place["row"], texts, place["incorrect"].lower())


def shown_texts(record: dict[str, Any]) -> list[str]:
    sides = ("incorrect", "good") if record["sheet"]["incorrect"] == "A" else ("good", "incorrect")
    return [record["source"], "".join(record["references"][:1]), *(record[side] for side in sides)]


def _was_number(cell: Words, text: Words) -> bool:
    """A spreadsheet writes numbers and dates in its own way: 1.5 may become `01. Mai`."""
    has_letters = any(map(str.isalpha, "".join(text)))
    return not has_letters and bool(re.fullmatch(r"(?=.*\d).{1,12}", "".join(cell)))


def read_answers(path: str, pairs: Sequence[Pair]) -> dict[int, str]:
    """By a pair's row in the attack's own sheet: `a`, `b` or `same`, as that sheet has them."""
    table, is_lossy = read_sheet(path, "worse", ("row", "a"))
    numbers = [whole_number(cells.get("row", "")) for _, cells in table]
    shown = [tuple(words_of(cells.get(name, "")) for name in _TEXT_COLUMNS) for _, cells in table]

    def fits(cells: Sequence[Words], texts: Sequence[Words]) -> bool:
        both = zip(cells, texts, strict=True)
        return all(not c or could_be(c, own, is_lossy) or _was_number(c, own) for c, own in both)

    by_number = {pair.row: pair for pair in pairs}
    by_texts = defaultdict[tuple[Words, ...], list[tuple[Pair, bool]]](list)
    for pair in pairs:
        source, reference, a, b = pair.texts
        by_texts[source, reference, a, b].append((pair, False))
        by_texts[source, reference, b, a].append((pair, True))
    # One number that belies its texts shows that the sheet is numbered in another way.
    numbers_hold = all(
        number in by_number and fits(cells, by_number[number].texts)
        for number, cells in zip(numbers, shown, strict=True)
        if number is not None and any(cells)
    )

    def pairs_for(number: int, cells: tuple[Words, ...], place: str) -> list[tuple[Pair, bool]]:
        """Copies of one pair, each with whether this row has A and B the other way round."""
        own = by_number.get(number) if numbers_hold else None
        if own and (own.texts == cells or cells not in by_texts):
            return [(own, False)]
        if cells in by_texts:
            return by_texts[cells]
        found = [same for texts, same in by_texts.items() if any(cells) and fits(cells, texts)]
        if len(found) != 1:
            fault = "has too little left of its texts" if found else "is not this set's"
            raise InputError(
                f"{place}: this row {fault}; was a text changed, or is the sheet of another set? "
                "Enter the answer in a copy of the set's own sheet"
            )
        return found[0]

    answers: dict[int, str] = {}
    for (place, row), number, cells in zip(table, numbers, shown, strict=True):
        if not (typed := row.get("worse", "").strip()):
            continue
        if (answer := unicodedata.normalize("NFKC", typed).casefold()) not in _OTHER_SIDE:
            raise InputError(f"{place}: the answer is {typed!r}; write A, B or same")
        unanswered = [p for p in pairs_for(number or 0, cells, place) if p[0].row not in answers]
        if not unanswered:
            raise InputError(f"{place}: this pair is there twice")
        pair, is_swapped = unanswered[0]
        answers[pair.row] = _OTHER_SIDE[answer] if is_swapped else answer
    if not answers:
        raise InputError(f'{path}: the column "worse" is not filled in')
    return answers
