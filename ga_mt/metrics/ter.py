"""Translation edit rate, by sacrebleu."""

import logging
from collections.abc import Sequence

import numpy as np
import sacrebleu

from ga_mt.languages import Language
from ga_mt.metrics.base import CorpusMetric, PreparedTexts, Scored, Scores, Traits
from ga_mt.segment import ScoringContext

_LOG = logging.getLogger("ga_mt")
_LONG = 150


class Ter(CorpusMetric):
    def __init__(self, language: Language) -> None:
        # Without these two options, a Chinese or Japanese sentence would be one word.
        self._asian = language.code in ("zh", "yue", "ja")
        self._peer = sacrebleu.TER(normalized=self._asian, asian_support=self._asian)
        self._has_warned = False
        self.traits = Traits("TER", needs_references=True, higher_is_better=False, scale=100)

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scored]:
        return [(self._score(context, text), False) for context, texts in batches for text in texts]

    def _score(self, context: ScoringContext, text: str) -> float:
        if not self._has_warned and (len(text) if self._asian else len(text.split())) > _LONG:
            self._has_warned = True
            _LOG.warning("TER can take minutes on a text of over %d words; chrF does not", _LONG)
        if context.weights is None:
            return float(self._peer.sentence_score(text, context.references).score)
        pairs = zip(context.weights, context.references, strict=True)
        return float(sum(w * self._peer.sentence_score(text, [other]).score for w, other in pairs))

    def statistics(self, texts: Sequence[str], references: Sequence[str]) -> Scores:
        scores = [self._peer.sentence_score(text, references) for text in texts]
        return np.array([(score.num_edits, score.ref_length) for score in scores], dtype=float)

    def corpus_score(self, totals: Scores) -> float:
        edits, length = totals
        return float(100 * (edits / length if length else edits > 0))
