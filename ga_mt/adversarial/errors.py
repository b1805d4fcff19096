"""One error in a good translation, its kinds, and ACES's names for them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from rapidfuzz.distance import Postfix, Prefix

from ga_mt.segment import Span
from ga_mt.text.words import Phrase, size, split_words, words_of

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
    "dropped-sentence": "omission",
    "cut-off": "omission",
    "repeated-sentence": "addition",
    "added-sentence": "addition",
    "copied-source": "copy-source",
    "other-segment": "unrelated-translation",  # ACES has no label for this.
}
ERROR_KINDS = tuple(ACES_LABELS)
_OF_FREE_KINDS = {"foreign": "nonsense", "repetition": "addition"}
_OF_FREE_KINDS |= {"universal-text": "unrelated-translation", "universal-suffix": "addition"}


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

    @classmethod
    def between(cls, kind: str, good: str, text: str) -> "Error":
        """Read a mutation's text back as one change of the good translation."""
        old, new = split_words(good), split_words(text)
        start = Prefix.similarity(old, new)
        kept = Postfix.similarity(old[start:], new[start:])
        parts = old[:start], old[start : len(old) - kept], old[len(old) - kept :]
        return cls(kind, Phrase(*map("".join, parts)), "".join(new[start : len(new) - kept]))

    @property
    def growth(self) -> int:
        return size(self.new) - size(self.place.phrase)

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

    def span_in(self, text: str) -> Span | None:
        """Where a text has this error, with the words beside it as they were."""
        if text == self.text:
            return self.span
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
