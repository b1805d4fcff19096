"""Sentence crossover: breed a paragraph from the best translation of each of its sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from ga_mt.constraints.pool import Pool
from ga_mt.evolution.aligned import LEAST_LEAD
from ga_mt.segment import ScoringContext
from ga_mt.text.sentence_alignment import Paragraph
from ga_mt.text.words import bare_words, size

_LEAST_GAIN = 0.02
"""A smaller gain is not worth the risk that two systems' sentences do not fit together."""
_LARGEST_GROWTH = 1.5
"""A sentence that is so much longer or shorter than another has a clause more or less."""


@dataclass(frozen=True)
class Locus:
    """A place where crossover may exchange one sentence, or a few that cannot be told apart."""

    gap: str
    """The white space before it."""
    options: list[str]
    """The base text's translation, and then the other candidates'."""
    references: ScoringContext

    def gaining(self, scores: Sequence[float]) -> list[str]:
        """The options that clearly beat the base text's, the best first."""
        ranked = sorted(zip(scores, self.options, strict=True), key=lambda pair: -pair[0])
        return [text for score, text in ranked if score > scores[0] + _LEAST_GAIN]

    def has_evidence(self, text: str) -> bool:
        """A sentence brings its system's own errors, in the words that few others have. So the
        rarest word that it brings must have clearly more of the vote than the rarest it removes."""
        votes = list(
            zip(map(_words, self.references.references), self.references.shares, strict=True)
        )

        def rarest(words: set[str], otherwise: float) -> float:
            shares = (sum(share for own, share in votes if word in own) for word in words)
            return min(shares, default=otherwise)

        old, new = _words(self.options[0]), _words(text)
        return rarest(new - old, 1) - rarest(old - new, 0) >= LEAST_LEAD


def _words(text: str) -> set[str]:
    return {word.casefold() for word in bare_words(text) if word[:1].isalnum()}


def loci(base: str, pool: Pool, paragraph: Paragraph) -> Iterator[Locus]:
    shares = zip(pool.references.references, pool.references.shares, strict=True)
    votes = pool.sentence_votes or [(text, [share] * len(paragraph)) for text, share in shares]
    for start, end in paragraph.stretches(base):
        piece = paragraph.piece(base, start, end)
        own = piece.lstrip()
        others = (
            paragraph.piece(donor, start, end).lstrip()
            for donor in pool.donors
            if paragraph.cuts(donor)[start][1] and paragraph.cuts(donor)[end][1]
        )
        limits = (size(own) - 10) / _LARGEST_GROWTH, (size(own) + 10) * _LARGEST_GROWTH
        options = sorted({text for text in others if text and limits[0] <= size(text) <= limits[1]})
        weighed = [(paragraph.piece(t, start, end).strip(), fmean(w[start:end])) for t, w in votes]
        weighed = [(text, weight) for text, weight in weighed if text and weight] or [(own, 1.0)]
        yield Locus(
            piece.removesuffix(own),
            list(dict.fromkeys([own, *options])),
            ScoringContext.pseudo(paragraph.source_of(start, end), *zip(*weighed, strict=True)),
        )
