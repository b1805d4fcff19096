"""Divide the text under search into sentences, and a long one into parts that are scored alone.

Time then follows a text's length, and a metric with a token limit sees every edit.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ga_mt.evolution.context import Context
from ga_mt.evolution.fitness import Fitness, ScoreCache
from ga_mt.text.sentence_alignment import Paragraph
from ga_mt.text.words import split_words, word_offsets

LONGEST_PART = 100
"""In words. One sentence may be longer."""


class Passage(NamedTuple):
    """Stretches `first:last` of the source, which words `start:end` of the text translate."""

    first: int
    last: int
    start: int
    end: int

    def through(self, other: "Passage") -> "Passage":
        return Passage(self.first, other.last, self.start, other.end)


@dataclass(frozen=True, eq=False)
class Part:
    passage: Passage
    text: str
    context: Context
    fitness: Fitness
    scores: ScoreCache
    stand_ins: dict[str, str]
    """Maps a text to the one by which the floor judges it."""

    async def gains(self, texts: list[str]) -> list[float]:
        own, *scores = await self.scores([self.text, *texts])
        return [score - own for score in scores]


def sentences_of(text: str, paragraph: Paragraph) -> list[Passage]:
    """Sentences that the alignment cannot tell apart are one passage."""
    offsets = word_offsets(split_words(text))
    cuts = [bisect_left(offsets, offset) for offset, _ in paragraph.cuts(text)]
    return [Passage(a, b, cuts[a], cuts[b]) for a, b in paragraph.stretches(text)]


def grouped(sentences: list[Passage]) -> Iterator[Passage]:
    part, *others = sentences
    for sentence in others:
        if sentence.end - part.start > LONGEST_PART:
            yield part
            part = sentence
        part = part.through(sentence)
    yield part
