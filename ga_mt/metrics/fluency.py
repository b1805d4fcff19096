"""A language model's log-probability of a text, in nats per token."""

from collections.abc import Sequence

import numpy as np

from ga_mt.information.surprisal import LanguageModel
from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits, split_by_batch


class Fluency(Metric):
    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        files = model.model.files
        self.traits = Traits(f"fluency:{files.name}@{files.revision[:8]}")

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        texts = [text for _, texts in batches for text in texts]
        return split_by_batch(np.array(self._model.mean_logprobs(texts)), batches)
