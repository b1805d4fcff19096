"""Read a filled-in sheet as a spreadsheet saves it, and find the pair that each answer is for."""

import csv
import io
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ga_mt.errors import InputError
from ga_mt.text.decoding import read_bytes

_TEXT_COLUMNS = ("source", "reference", "a", "b")
_NUMBER_OR_DATE = re.compile(r"(?=.*\d).{1,12}")
"""A spreadsheet writes these in its own way: 1.5 may become `01. Mai`."""
_ANSWERS = ("a", "b", "same")
_OTHER_SIDE = {"a": "b", "b": "a", "same": "same"}

Words = tuple[str, ...]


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
        return cls(record["sheet"]["row"], tuple(map(_words, texts)), side)


@dataclass(frozen=True)
class _Row:
    place: str
    number: int | None
    texts: tuple[Words, ...]
    answer: str


def read_answers(path: str, pairs: Sequence[Pair]) -> dict[int, str]:
    """By a pair's row in the attack's own sheet: `a`, `b` or `same`, as that sheet has them."""
    data = read_bytes(path)
    text = data.decode(json.detect_encoding(data), errors="replace")
    rows, is_lossy = list(_rows(path, text)), "\ufffd" in text

    def fits(row: _Row, texts: Sequence[Words]) -> bool:
        cells = zip(row.texts, texts, strict=True)
        return all(not cell or _could_be(cell, own, is_lossy) for cell, own in cells)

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


def _rows(path: str, text: str) -> Iterator[_Row]:
    lines = io.StringIO(text, newline="").readlines()
    start, separator, names = _header(path, lines)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    place = f"{path}, line {start + 1}"
    try:
        for found in reader:
            # Of two columns with one name, the first is the sheet's own.
            cells = dict(reversed(list(zip(names, found, strict=False))))
            number = re.fullmatch(r"\s*(\d{1,9})([.,]00?)?\s*", cells.get("row", ""))
            texts = tuple(_words(cells.get(name, "")) for name in _TEXT_COLUMNS)
            answer = cells.get("worse", "").strip()
            yield _Row(place, int(number[1]) if number else None, texts, answer)
            place = f"{path}, line {start + reader.line_num + 1}"
    except csv.Error as error:
        raise InputError(f"{place}: not valid CSV ({error})") from error


def _header(path: str, lines: Sequence[str]) -> tuple[int, str, list[str]]:
    """Its line, separator and names. A title or a `sep=` line may stand above it."""
    for number, line in enumerate(lines, 1):
        for separator in ",;\t|":
            cells = line.casefold().replace('"', "").split(separator)
            if not {"row", "a"} & set(map(str.strip, cells)) or len(line) > csv.field_size_limit():
                continue
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            names = [(cell.casefold().split() or [""])[0] for cell in cells]
            if names.count("worse") > 1:
                raise InputError(f"{path}, line {number}: give each reader a sheet of their own")
            if "worse" in names:
                return number, separator, names
    raise InputError(f'{path}: no line names the columns "row" and "worse"; save the sheet as CSV')


def _words(text: str) -> Words:
    """A spreadsheet may keep or drop the apostrophe that stops a formula."""
    return tuple(re.findall(r"\S+", unicodedata.normalize("NFC", text).lstrip("'"), re.ASCII))


def _could_be(cell: Words, text: Words, is_lossy: bool) -> bool:
    """Whether a spreadsheet could have made this cell of the text."""
    if " ".join(cell).split() == " ".join(text).split():
        return True
    if not any(map(str.isalpha, "".join(text))) and _NUMBER_OR_DATE.fullmatch("".join(cell)):
        return True
    return len(cell) == len(text) and all(
        saved == word or _saved_forms(word, is_lossy).fullmatch(saved)
        for saved, word in zip(cell, text, strict=True)
    )


@lru_cache(maxsize=2**16)
def _saved_forms(word: str, is_lossy: bool) -> re.Pattern[str]:
    """Only ASCII is sure to survive. A character that the code page lacks becomes `?` or a
    look-alike. One that it has becomes one or two bytes, which a lossy reading has replaced."""

    def form(run: str) -> str:
        if run.isascii():
            return re.escape(run)
        if is_lossy:
            return f".{{1,{2 * len(run)}}}"
        return "".join(f"[{c}!-~]" if ord(c) <= 0xFFFF else rf"(?:{c}|\?\??)" for c in run)

    return re.compile("".join(map(form, re.findall("[\0-\x7f]+|[^\0-\x7f]+", word))))
