"""The translation model's log-probability of a text, in nats per token."""

from collections.abc import Sequence

import numpy as np

from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits
from ga_mt.sampling.translator import Translator
from ga_mt.segment import ScoringContext


class LogProbability(Metric):
    """Per token, since the total would reward a search for deleting words."""

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        files = translator.model.files
        self.traits = Traits(f"logprob:{files.name}@{files.revision[:8]}", needs_source=True)

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        totals = [self._translator.logprobs(context.source, texts) for context, texts in batches]
        return [np.array([total / tokens for total, tokens in rows]) for rows in totals]

    def overflows(self, context: ScoringContext, texts: Sequence[str]) -> list[bool]:
        return [not self._translator.fits(context.source, text) for text in texts]
