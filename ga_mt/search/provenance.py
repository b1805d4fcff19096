"""What a search changed, and where the new words came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from ga_mt.text.words import differences, split_words

MOST_MEASURED_EDITS = 20
"""Each costs a scoring of the whole text, and a document can have hundreds."""


@dataclass(frozen=True)
class Edit:
    """`output[start:end]` is `new`, where the text that it grew from has `old`."""

    start: int
    end: int
    old: str
    new: str

    def undone(self, output: str) -> str:
        return output[: self.start] + self.old + output[self.end :]

    def record(self, origins: Sequence[str], effects: dict[str, float]) -> dict[str, Any]:
        return {**vars(self), "origins": list(origins), "effects": effects}


def edits_between(before: str, output: str) -> list[Edit]:
    old, new = split_words(before), split_words(output)
    offsets = [0, *accumulate(map(len, new))]
    return [
        Edit(
            offsets[span.other_start],
            offsets[span.other_end],
            "".join(old[span.start : span.end]),
            "".join(new[span.other_start : span.other_end]),
        )
        for span in differences(old, new)
    ]


def _folded(text: str) -> set[str]:
    return {word.strip().casefold() for word in split_words(text)}


class Origins:
    """Named texts in tiers. A word is credited to the first tier that has it."""

    def __init__(self, tiers: Iterable[Iterable[tuple[str, str]]], otherwise: str) -> None:
        self._tiers = [[(name, _folded(text)) for name, text in tier] for tier in tiers]
        self._otherwise = otherwise

    def of(self, edit: Edit) -> list[str]:
        words = _folded(edit.new)
        whole = self._holders(words) if words else []
        by_word = (self._holders({word}) or [self._otherwise] for word in sorted(words))
        return whole or list(dict.fromkeys(name for names in by_word for name in names))

    def _holders(self, words: set[str]) -> list[str]:
        for tier in self._tiers:
            if names := [name for name, held in tier if words <= held]:
                return list(dict.fromkeys(names))
        return []
