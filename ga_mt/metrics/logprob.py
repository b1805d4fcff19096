"""The translation model's log-probability of a text, in nats per token."""

from collections.abc import Sequence

import numpy as np

from ga_mt.metrics.base import Job, Metric, Scores, Traits
from ga_mt.sampling.translator import Translator
from ga_mt.segment import Segment


class LogProbability(Metric):
    """Per token, since the total would reward a search for deleting words."""

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        files = translator.model.files
        self.traits = Traits(f"logprob:{files.name}@{files.revision[:8]}", needs_source=True)

    def score(self, jobs: Sequence[Job]) -> list[Scores]:
        totals = [self._translator.logprobs(segment.source, texts) for segment, texts in jobs]
        return [np.array([total / tokens for total, tokens in rows]) for rows in totals]

    def overflows(self, segment: Segment, texts: Sequence[str]) -> list[bool]:
        return [not self._translator.fits(segment.source, text) for text in texts]
