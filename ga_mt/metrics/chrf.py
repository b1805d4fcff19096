"""chrF, equal to sacrebleu's."""

from collections.abc import Sequence

import numpy as np
import sacrebleu
from numba import njit

from ga_mt.metrics.base import CorpusMetric, Job, Scores, Traits
from ga_mt.metrics.ngrams import Counts, Ints, NgramTrie, Packed, pack_characters
from ga_mt.segment import Segment

_CHARACTER_ORDER = 6
_BETA_SQUARED = 4


def _characters(texts: Sequence[str]) -> Packed:
    return pack_characters(["".join(text.split()) for text in texts])


def _ngram_totals(lengths: Ints, order: int) -> Ints:
    return np.maximum(lengths[:, None] - np.arange(order), 0)


class _References:
    def __init__(self, segment: Segment) -> None:
        self.weights = np.array(segment.weights) if segment.weights else None
        self._characters = NgramTrie(_characters(segment.references), _CHARACTER_ORDER)
        self.totals = _ngram_totals(self._characters.lengths, _CHARACTER_ORDER)

    def compare(self, texts: Sequence[str]) -> tuple[Counts, Ints]:
        """The matches, and how many n-grams of each order each text has."""
        packed = _characters(texts)
        return self._characters.matches(packed), _ngram_totals(packed.lengths, _CHARACTER_ORDER)

    def score(self, texts: Sequence[str]) -> Scores:
        pairs: Scores = _f_scores(*self.compare(texts), self.totals)
        scores: Scores = pairs.max(1) if self.weights is None else (pairs * self.weights).sum(1)
        return scores


class Chrf(CorpusMetric):
    def __init__(self) -> None:
        self.traits = Traits("chrF2", needs_references=True, scale=100)

    def prepare(self, segment: Segment) -> _References:
        return _References(segment)

    def score(self, jobs: Sequence[Job]) -> list[Scores]:
        return [references.score(texts) for references, texts in jobs]

    def statistics(self, texts: Sequence[str], references: Sequence[str]) -> Scores:
        prepared = self.prepare(Segment("", tuple(references)))
        matches, totals = prepared.compare(texts)
        best = _f_scores(matches, totals, prepared.totals).argmax(axis=1)
        wanted = prepared.totals[best]
        matched = matches[np.arange(len(texts)), :, best]
        return np.hstack([matched, totals * (wanted > 0), wanted]).astype(np.float64)

    def corpus_score(self, totals: Scores) -> float:
        matched, offered, wanted = totals.reshape(3, 1, -1).astype(np.int64)
        return float(_f_scores(matched[:, :, None].astype(np.int32), offered, wanted)[0, 0])

    def corpus_signature(self, reference_count: int | str) -> str:
        return (
            f"nrefs:{reference_count}|case:mixed|eff:yes|nc:{_CHARACTER_ORDER}|nw:0|space:no"
            f"|version:{sacrebleu.__version__}"
        )


@njit(cache=True)
def _f_scores(matches: Counts, text_totals: Ints, reference_totals: Ints) -> Scores:
    scores = np.zeros((len(text_totals), len(reference_totals)))
    for text in range(len(text_totals)):
        for reference in range(len(reference_totals)):
            precision = recall = 0.0
            orders = 0
            for order in range(matches.shape[1]):
                if text_totals[text, order] > 0 and reference_totals[reference, order] > 0:
                    precision += matches[text, order, reference] / text_totals[text, order]
                    recall += matches[text, order, reference] / reference_totals[reference, order]
                    orders += 1
            if precision > 0:
                precision, recall = precision / orders, recall / orders
                weighted = (1 + _BETA_SQUARED) * precision * recall
                scores[text, reference] = 100 * (weighted / (_BETA_SQUARED * precision + recall))
    return scores
