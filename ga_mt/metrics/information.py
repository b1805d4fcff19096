"""Metrics that read the probabilities of a language model or a translation model."""

import logging
from collections.abc import Sequence

import numpy as np

from ga_mt.information.entropy import Band, estimate_bands, information
from ga_mt.information.surprisal import LanguageModel
from ga_mt.information.uniformity import measure
from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits, split_by_batch
from ga_mt.model_loader import ModelLoader
from ga_mt.models.hub import find_transformer
from ga_mt.sampling.prompts import Source
from ga_mt.segment import ScoringContext, seed_for

_LOG = logging.getLogger("ga_mt")

# These are the mean and deviation of CV, by `ga-mt surprisal` on every fifth line of WMT21 en-de
# and reference A. Measuring them on the run would make a segment's result depend on the others.
_MEASURED_NORMS = {
    ("HuggingFaceTB/SmolLM2-135M", "en"): (0.750, 0.144),
    ("HuggingFaceTB/SmolLM2-135M", "de"): (0.643, 0.119),
}
_COMMON_NORM = (0.0, 0.15)


class Uniformity(Metric):
    """Minus the gap between the two texts' CV, each standardised for its language; 0 is best."""

    def __init__(self, name: str, loader: ModelLoader) -> None:
        settings, languages = loader.settings, loader.languages
        source_name = settings.substitute(settings.source_lm or name)
        self._models = loader.surprisal_model(source_name), loader.surprisal_model(name)
        norms = [
            settings.uniformity_norms.get(side.code) or _MEASURED_NORMS.get((model, side.code))
            for model, side in zip((source_name, name), languages.sides, strict=True)
        ]
        if not all(norms):
            _LOG.warning(
                "uniformity has no norms for %s under %s, so it compares raw CV; "
                "ga-mt surprisal prints the values for --uniformity-norms",
                *(languages, name),
            )
        self._norms = tuple(norm if norm and all(norms) else _COMMON_NORM for norm in norms)
        models = dict.fromkeys(str(find_transformer(n)) for n in (source_name, name))
        self.traits = Traits(f"uniformity:{','.join(models)}/{self._norms}", needs_source=True)

    def prepare(self, context: ScoringContext) -> float:
        return float(self._standardised(0, [context.source])[0])

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        found = self._standardised(1, [text for _, texts in batches for text in texts])
        wanted = [source for source, texts in batches for _ in texts]
        return split_by_batch(-np.abs(found - wanted), batches)

    def _standardised(self, side: int, texts: Sequence[str]) -> Scores:
        mean, deviation = self._norms[side]
        found = [measure(own.bits)["cv"] or 0.0 for own in self._models[side].profiles(texts)]
        return np.array([(cv - mean) / deviation for cv in found])


class Fluency(Metric):
    """The text's log-probability, in nats per token."""

    def __init__(self, name: str, loader: ModelLoader) -> None:
        self._model = LanguageModel(name, loader.compute)
        self.traits = Traits(f"fluency:{self._model.model.files}")

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        texts = [text for _, texts in batches for text in texts]
        return split_by_batch(np.array(self._model.mean_logprobs(texts)), batches)


class LogProbability(Metric):
    """The score is in nats per token, since a total would reward a search for deleting words."""

    def __init__(self, name: str, loader: ModelLoader) -> None:
        self._translator = loader.translator(name)
        self.traits = Traits(f"logprob:{self._translator.model.files}", needs_source=True)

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
        signature = f"typicality:{self._translator.model.files}/M{settings.entropy_samples}"
        self.traits = Traits(signature, needs_source=True)

    def prepare(self, context: ScoringContext) -> tuple[str, Band]:
        source = Source(context.source, seed_for(self._settings.seed, context.source))
        [(samples, _)] = self._translator.draw([source], self._settings.entropy_samples)
        return context.source, estimate_bands(samples)["total"]

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        found = self._translator.logprobs([(source, texts) for (source, _), texts in batches])
        return [
            -np.abs([band.z(information(row)["total"]) for row in rows])
            for ((_, band), _), rows in zip(batches, found, strict=True)
        ]
