"""Metrics that read the probabilities of a language model or a translation model."""

import logging
from collections.abc import Sequence

import numpy as np

from ga_mt.information.entropy import Band, estimate_bands, information
from ga_mt.information.profile import Profile
from ga_mt.information.uniformity import measure
from ga_mt.languages import Language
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

        def norm(model: str, language: Language) -> tuple[float, float] | None:
            given = settings.uniformity_norms.get(language.code)
            return given or _MEASURED_NORMS.get((model, language.code))

        source_norm, target_norm = norm(source_name, languages.source), norm(name, languages.target)
        if not source_norm or not target_norm:
            _LOG.warning(
                "uniformity has no norms for %s under %s, so it compares raw CV; "
                "ga-mt surprisal prints the values for --uniformity-norms",
                *(languages, name),
            )
            source_norm = target_norm = _COMMON_NORM
        self._norms = source_norm, target_norm
        models = dict.fromkeys(str(find_transformer(n)) for n in (source_name, name))
        self.traits = Traits(f"uniformity:{','.join(models)}/{self._norms}", needs_source=True)

    def prepare(self, context: ScoringContext) -> float:
        return _standardised(self._models[0].profiles([context.source])[0], self._norms[0])

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        profiles = self._models[1].profiles([text for _, texts in batches for text in texts])
        wanted = [source for source, texts in batches for _ in texts]
        found = np.array([_standardised(profile, self._norms[1]) for profile in profiles])
        return split_by_batch(-np.abs(found - wanted), batches)


def _standardised(profile: Profile, norm: tuple[float, float]) -> float:
    return ((measure(profile.bits)["cv"] or 0.0) - norm[0]) / norm[1]


class Fluency(Metric):
    """The text's log-probability, in nats per token."""

    def __init__(self, name: str, loader: ModelLoader) -> None:
        self._model = loader.language_model(name)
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
