"""Metrics that read a language model's surprisals."""

import logging
from collections.abc import Sequence

import numpy as np

from ga_mt.information.profile import Profile
from ga_mt.information.uniformity import measure
from ga_mt.languages import Language
from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits, split_by_batch
from ga_mt.model_loader import ModelLoader
from ga_mt.models.hub import find_transformer
from ga_mt.segment import ScoringContext

_LOG = logging.getLogger("ga_mt")

# CV's mean and deviation, by `ga-mt surprisal` on every fifth line of WMT21 en-de and reference A.
# Measuring them on the run itself would make a segment's result depend on its neighbours.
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
        models = dict.fromkeys(
            f"{n}@{find_transformer(n).revision[:8]}" for n in (source_name, name)
        )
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
        files = self._model.model.files
        self.traits = Traits(f"fluency:{files.name}@{files.revision[:8]}")

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        texts = [text for _, texts in batches for text in texts]
        return split_by_batch(np.array(self._model.mean_logprobs(texts)), batches)
