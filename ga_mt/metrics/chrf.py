"""chrF and chrF++, equal to sacrebleu's."""

import string
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ga_mt.compiling import compiled
from ga_mt.languages import Language
from ga_mt.metrics.base import CorpusMetric, Scores, Traits
from ga_mt.metrics.ngrams import Counts, Ints, NgramTrie, Packed, Vocabulary, pack_characters
from ga_mt.segment import ScoringContext

_CHARACTER_ORDER = 6
_BETA_SQUARED = 4


def _words(text: str) -> list[str]:
    """chrF++ splits one punctuation mark off a word, from its end if it can."""
    words: list[str] = []
    for word in text.split():
        cut = -1 if word[-1] in string.punctuation else int(word[0] in string.punctuation)
        words += filter(None, (word[:cut], word[cut:]))
    return words


class _References:
    def __init__(self, context: ScoringContext, word_order: int) -> None:
        self.weights = np.array(context.weights) if context.weights else None
        self._vocabulary = Vocabulary()
        self._orders = [_CHARACTER_ORDER, word_order] if word_order else [_CHARACTER_ORDER]
        self._texts, self._own = context.references, self._units(context.references)
        units, self.totals = self._own
        self._tries = list(map(NgramTrie, units, self._orders))

    def _units(self, texts: Sequence[str]) -> tuple[list[Packed], Ints]:
        """The characters and any words, and how many n-grams of each order each text has."""
        units = [pack_characters(["".join(text.split()) for text in texts])]
        if len(self._orders) > 1:
            units.append(self._vocabulary.pack([_words(text) for text in texts]))
        return units, np.concatenate([*map(Packed.ngram_totals, units, self._orders)], axis=1)

    def compare(self, texts: Sequence[str]) -> tuple[Counts, Ints]:
        units, totals = self._own if tuple(texts) == self._texts else self._units(texts)
        matches = [trie.matches(packed) for trie, packed in zip(self._tries, units, strict=True)]
        return np.concatenate(matches, axis=1), totals

    def score(self, texts: Sequence[str]) -> Scores:
        pairs: Scores = _f_scores(*self.compare(texts), self.totals)
        scores: Scores = pairs.max(1) if self.weights is None else (pairs * self.weights).sum(1)
        return scores


class Chrf(CorpusMetric):
    def __init__(self, language: Language | None = None, word_order: int = 0) -> None:
        """chrF is the same for every language."""
        self._word_order = word_order
        self.traits = Traits("chrF2" + "+" * word_order, needs_references=True, scale=100)

    def prepare(self, context: ScoringContext) -> _References:
        return _References(context, self._word_order)

    def statistics(self, texts: Sequence[str], references: Sequence[str]) -> Scores:
        prepared = self.prepare(ScoringContext("", tuple(references)))
        matches, totals = prepared.compare(texts)
        best = _f_scores(matches, totals, prepared.totals).argmax(axis=1)
        wanted = prepared.totals[best]
        matched = matches[np.arange(len(texts)), :, best]
        return np.hstack([matched, totals * (wanted > 0), wanted]).astype(np.float64)

    def corpus_score(self, totals: Scores) -> float:
        matched, offered, wanted = totals.reshape(3, 1, -1).astype(np.int64)
        return float(_f_scores(matched[:, :, None].astype(np.int32), offered, wanted)[0, 0])

    @cached_property
    def _peer(self) -> Any:
        import sacrebleu

        return sacrebleu.CHRF(word_order=self._word_order)


@compiled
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
