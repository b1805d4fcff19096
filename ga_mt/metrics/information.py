"""Metrics that read the probabilities of a language model or a translation model."""

import logging
from collections.abc import Callable, Sequence

from ga_mt.information.entropy import estimate_bands, information
from ga_mt.information.surprisal import LanguageModel, surprisal_model
from ga_mt.information.uniformity import measure
from ga_mt.metrics.base import Metric, PreparedTexts, Scored, Traits
from ga_mt.model_loader import ModelLoader
from ga_mt.models.hub import find_transformer
from ga_mt.sampling.prompts import Source
from ga_mt.sampling.translator import Translator
from ga_mt.segment import ScoringContext, TextLogprob, seed_for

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

    def __init__(self, name: str, loader: ModelLoader, traits: Traits) -> None:
        settings, languages = loader.settings, loader.languages
        source_name = settings.substitute(settings.source_lm or name)
        self._models = surprisal_model(source_name, loader), surprisal_model(name, loader)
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
        self.traits = traits.of(f"{','.join(models)}/{self._norms}")

    def prepare(self, context: ScoringContext) -> float:
        return self._standardised(0, [context.source])[0]

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scored]:
        found = iter(self._standardised(1, [text for _, texts in batches for text in texts]))
        return [(-abs(next(found) - source), False) for source, texts in batches for _ in texts]

    def _standardised(self, side: int, texts: Sequence[str]) -> list[float]:
        (mean, deviation), profiles = self._norms[side], self._models[side].profiles(texts)
        return [((measure(own.bits)["cv"] or 0.0) - mean) / deviation for own in profiles]


class Fluency(Metric):
    """The text's log-probability, in nats per token."""

    def __init__(self, name: str, loader: ModelLoader, traits: Traits) -> None:
        self._model = LanguageModel(name, loader.compute)
        self.traits = traits.of(self._model.model.files)

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scored]:
        texts = [text for _, texts in batches for text in texts]
        return [(logprob, False) for logprob in self._model.mean_logprobs(texts)]


class LogProbability(Metric):
    """The score is in nats per token, since a total would reward a search for deleting words."""

    def __init__(self, name: str, loader: ModelLoader, traits: Traits) -> None:
        self._translator = Translator(name, loader, merge_requests=False)
        self.traits = traits.of(self._translator.model.files)

    def prepare(self, context: ScoringContext) -> tuple[str, Callable[[TextLogprob], float]]:
        """The source, and what makes a score of a text's log-probability and length."""
        return context.source, lambda row: row[0] / row[1]

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scored]:
        found = self._translator.logprobs([(source, texts) for (source, _), texts in batches])
        return [
            (score(row), not all(self._translator.fits([(source, text)])))
            for ((source, score), texts), rows in zip(batches, found, strict=True)
            for text, row in zip(texts, rows, strict=True)
        ]


class Typicality(LogProbability):
    """Minus the distance from the model's entropy in standard deviations, so 0 is best."""

    def __init__(self, name: str, loader: ModelLoader, traits: Traits) -> None:
        super().__init__(name, loader, traits)
        samples = loader.settings.entropy_samples
        self.traits = traits.of(f"{self._translator.model.files}/M{samples}")

    def prepare(self, context: ScoringContext) -> tuple[str, Callable[[TextLogprob], float]]:
        source = Source(context.source, seed_for(self._translator.settings.seed, context.source))
        [(samples, _)] = self._translator.draw([source])
        band = estimate_bands(samples)["total"]
        return context.source, lambda row: -abs(band.z(information(row)["total"]))
