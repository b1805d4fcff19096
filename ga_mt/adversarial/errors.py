"""One error in a good translation."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from rapidfuzz.distance import Postfix, Prefix

from ga_mt.segment import Span
from ga_mt.text.words import Phrase, size, split_words


@dataclass(frozen=True)
class Error:
    kind: str
    place: Phrase
    """The words of the good translation that are replaced. For an addition, this is a gap."""
    new: str

    @classmethod
    def between(cls, kind: str, good: str, text: str) -> "Error":
        """Read a mutation's text back as one change of the good translation."""
        old, new = split_words(good), split_words(text)
        start = Prefix.similarity(old, new)
        kept = Postfix.similarity(old[start:], new[start:])
        parts = old[:start], old[start : len(old) - kept], old[len(old) - kept :]
        return cls(kind, Phrase(*map("".join, parts)), "".join(new[start : len(new) - kept]))

    @classmethod
    def from_record(cls, kind: str, good: str, record: dict[str, Any]) -> "Error":
        at = record["at"]
        return cls(kind, Phrase.at(good, at, at + len(record["old"])), record["new"])

    def record(self) -> dict[str, Any]:
        return {"at": len(self.place.before), "old": self.place.phrase, "new": self.new}

    @property
    def growth(self) -> int:
        return size(self.new) - size(self.place.phrase)

    @cached_property
    def made(self) -> Phrase:
        """The new words, where they stand in the incorrect translation."""
        before, old, after = self.place
        if not self.new:
            return Phrase(before.removesuffix(" "), "", after)
        return Phrase(before, self.new, after if old or not before.endswith(" ") else f" {after}")

    @property
    def text(self) -> str:
        return self.made.text

    def span_in(self, text: str) -> Span | None:
        """Where a text has this error, with the words beside it as they were."""
        if text == self.text:
            return self.made.span
        made = _with_neighbours(self.made)
        is_new = made.text not in f"\0{self.place.text}\0"
        return _span_of(made, text) if is_new else None

    def moved_to(self, text: str) -> "Error | None":
        """The same error in a rewording that has kept its place and the words beside it."""
        span = _span_of(_with_neighbours(self.place), text)
        return Error(self.kind, Phrase.at(text, *span), self.new) if span else None


def _span_of(place: Phrase, text: str) -> Span | None:
    padded = f"\0{text}\0"
    start = padded.find(place.text) + len(place.before) - 1
    return (start, start + len(place.phrase)) if padded.count(place.text) == 1 else None


@lru_cache(1024)
def _with_neighbours(place: Phrase) -> Phrase:
    """Keep a word on either side. A null character stands for the text's edge."""
    left, right = split_words(place.before)[-1:], split_words(place.after)[:1]
    return Phrase("".join(left).lstrip() or "\0", place.phrase, "".join(right) or "\0")
