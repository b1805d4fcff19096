"""Cut a long segment into parts that are searched one by one.

Searched whole, a text ten times as long would need ten times the edits, each ten times as costly.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from ga_mt.languages import LanguagePair
from ga_mt.text.sentences import split_sentences
from ga_mt.text.words import Words, carried_over, split_words

SHORTEST_PART = 10
LONGEST_PART = 100


class Parts:
    """The cuts are made in one translation, the pivot, and carried over to any other text."""

    def __init__(self, pivot: str, source: str, languages: LanguagePair) -> None:
        self._words = split_words(pivot)
        sentences = split_sentences(pivot, languages.target)
        self._cuts = _cuts(self._words, sentences)
        pieces = _pieces(self._words, self._cuts)
        self.texts = [piece.lstrip() for piece in pieces]
        self._gaps = [piece[: len(piece) - len(piece.lstrip())] for piece in pieces]
        ends = list(accumulate(map(len, pieces)))
        self.shares = [
            (start / len(pivot), end / len(pivot)) for start, end in pairwise([0, *ends])
        ]
        """Where each part starts and ends, from 0 to 1."""
        self.sources = _source_parts(
            source, split_sentences(source, languages.source), sentences, ends
        )

    def of(self, text: str) -> list[str]:
        """Cut another translation at the same places. Some of its parts may be empty."""
        other = split_words(text)
        cuts = carried_over(self._cuts, self._words, other)
        return [piece.lstrip() for piece in _pieces(other, cuts)]

    def join(self, texts: Sequence[str]) -> str:
        return "".join(gap + text for gap, text in zip(self._gaps, texts, strict=True))


def _pieces(words: Words, cuts: Sequence[int]) -> list[str]:
    return ["".join(words[start:end]) for start, end in pairwise([0, *cuts, len(words)])]


def _cuts(words: Words, sentences: Sequence[str]) -> list[int]:
    """At sentence ends where possible, and inside a sentence that goes on for too long."""
    sentence_ends = set(accumulate(map(len, sentences)))
    cuts = [0]
    for at, offset in enumerate(accumulate(map(len, words)), 1):
        size, left = at - cuts[-1], len(words) - at
        ends_well = offset in sentence_ends and size >= SHORTEST_PART
        is_overdue = size >= LONGEST_PART and "".join(words[at : at + 1]).strip().isalnum()
        if (ends_well or is_overdue) and left >= SHORTEST_PART // 2:
            cuts.append(at)
    return cuts[1:]


def _source_parts(
    source: str, sentences: Sequence[str], translated: Sequence[str], ends: Sequence[int]
) -> list[str]:
    """Sentence for sentence if the counts agree; else by length, to a near sentence end."""
    source_ends = list(accumulate(map(len, sentences)))
    word_ends = list(accumulate(map(len, split_words(source))))
    paired = {}
    if len(sentences) == len(translated):
        paired = dict(zip(accumulate(map(len, translated)), source_ends, strict=True))
    cuts = [0]
    for end in ends:
        expected = end / ends[-1] * len(source)
        nearest = _nearest(source_ends, expected)
        if abs(nearest - expected) > len(source) / len(ends) / 3:
            nearest = _nearest(word_ends, expected)
        cuts.append(max(cuts[-1], paired.get(end, nearest)))
    return [source[start:end].strip() or source for start, end in pairwise(cuts)]


def _nearest(offsets: Sequence[int], wanted: float) -> int:
    at = bisect_left(offsets, wanted)
    return min(offsets[max(0, at - 1) : at + 1], key=lambda offset: abs(offset - wanted))
