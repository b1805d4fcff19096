"""One error in a good translation, its kinds, and ACES's names for them."""

from dataclasses import dataclass
from functools import cached_property

import regex

from ga_mt.segment import Span
from ga_mt.text.words import Phrase, words_of

ACES_LABELS = {
    "number": "hallucination-number-level-1",
    "date": "hallucination-date-time",
    "name": "hallucination-named-entity-level-1",
    "negation": "xnli-addition-contradiction",
    "antonym": "antonym-replacement",
    "wrong-word": "hallucination-real-data-vs-ref-word",
    "omission": "omission",
    "addition": "addition",
    "untranslated": "untranslated-vs-ref-word",
}
ERROR_KINDS = tuple(ACES_LABELS)
_OF_FREE_KINDS = {"foreign": "nonsense", "repetition": "addition"}


def aces_label(kind: str, source: str, good: str, incorrect: str) -> str | None:
    """Return None for a change that is not known to be an error."""
    before, after = (set(words_of([text.casefold()])) for text in (good, incorrect))
    # ACES's hallucinations put something in a word's place, and its nonsense is no word at all.
    if kind in ("number", "name") and after < before:
        return "omission"
    if kind == "foreign" and (after - before) & set(words_of([source.casefold()])):
        return ACES_LABELS["untranslated"]
    if kind == "negation" and len(incorrect) < len(good):
        return "xnli-omission-contradiction"
    return (ACES_LABELS | _OF_FREE_KINDS).get(kind)


@dataclass(frozen=True)
class Error:
    kind: str
    place: Phrase
    """The words of the good translation that are replaced. For an addition, this is a gap."""
    new: str

    @cached_property
    def made(self) -> Phrase:
        before, old, after = self.place
        if not self.new:
            return Phrase(before.removesuffix(" "), "", after)
        return Phrase(before, self.new, after if old or not before.endswith(" ") else f" {after}")

    @property
    def text(self) -> str:
        return self.made.text

    @property
    def span(self) -> Span:
        """Where the error stands in the incorrect translation."""
        return self.made.span

    def moved_to(self, text: str) -> "Error | None":
        """The same error in a rewording that has kept its place and the words beside it."""
        before, old, after = self.place
        left, right = regex.findall(r"\S*\s*$", before)[0], regex.findall(r"^\s*\S*", after)[0]
        if text.count(left + old + right) != 1:
            return None
        start = text.index(left + old + right) + len(left)
        return Error(self.kind, Phrase.at(text, start, start + len(old)), self.new)
