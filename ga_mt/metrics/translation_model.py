"""Metrics that read a translation model's probabilities."""

from collections.abc import Sequence

import numpy as np

from ga_mt.information.entropy import Band, estimate_bands, information
from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits
from ga_mt.model_loader import ModelLoader
from ga_mt.sampling.messages import Source
from ga_mt.segment import ScoringContext, seed_for


class LogProbability(Metric):
    """In nats per token, since the total would reward a search for deleting words."""

    def __init__(self, name: str, loader: ModelLoader) -> None:
        self._translator = loader.translator(name)
        files = self._translator.model.files
        self.traits = Traits(f"logprob:{files.name}@{files.revision[:8]}", needs_source=True)

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        totals = self._translator.logprobs([(context.source, texts) for context, texts in batches])
        return [np.array([total / tokens for total, tokens in rows]) for rows in totals]

    def overflows(self, context: ScoringContext, texts: Sequence[str]) -> list[bool]:
        return [not self._translator.fits(context.source, text) for text in texts]


class Typicality(LogProbability):
    """Minus the distance from the model's entropy in standard deviations, so 0 is best."""

    def __init__(self, name: str, loader: ModelLoader) -> None:
        super().__init__(name, loader)
        self._settings = settings = loader.settings
        files = self._translator.model.files
        signature = f"typicality:{files.name}@{files.revision[:8]}/M{settings.entropy_samples}"
        self.traits = Traits(signature, needs_source=True)

    def prepare(self, context: ScoringContext) -> tuple[str, Band]:
        seed = seed_for(self._settings.seed, context.source)
        source = Source(context.source, seed)
        [(samples, _)] = self._translator.draw([source], self._settings.entropy_samples)
        return context.source, estimate_bands(samples)["total"]

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        scores = []
        found = self._translator.logprobs([(source, texts) for (source, _), texts in batches])
        for ((_, band), _), rows in zip(batches, found, strict=True):
            bits = [information(row)["total"] for row in rows]
            scores.append(-np.abs([band.z(value) for value in bits]))
        return scores
