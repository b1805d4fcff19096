"""How near a text's information content is to the translation model's entropy."""

from collections.abc import Sequence

import numpy as np

from ga_mt.information.entropy import Band, estimate_bands, information
from ga_mt.metrics.base import PreparedTexts, Scores, Traits
from ga_mt.metrics.logprob import LogProbability
from ga_mt.sampling.translator import Translator
from ga_mt.segment import ScoringContext, seed_for
from ga_mt.settings import Settings


class Typicality(LogProbability):
    """Minus the distance from H in standard deviations, so 0 is best."""

    def __init__(self, translator: Translator, settings: Settings) -> None:
        super().__init__(translator)
        self._settings = settings
        files = translator.model.files
        signature = f"typicality:{files.name}@{files.revision[:8]}/M{settings.entropy_samples}"
        self.traits = Traits(signature, needs_source=True)

    def prepare(self, context: ScoringContext) -> tuple[str, Band]:
        seed = seed_for(self._settings.seed, context.source)
        samples, _ = self._translator.draw(context.source, self._settings.entropy_samples, seed)
        return context.source, estimate_bands(samples)["total"]

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        scores = []
        for (source, band), texts in batches:
            bits = [information(row)["total"] for row in self._translator.logprobs(source, texts)]
            scores.append(-np.abs([band.z(value) for value in bits]))
        return scores
