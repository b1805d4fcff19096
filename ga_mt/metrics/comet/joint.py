"""COMET models that encode texts together: CometKiwi, UniTE and XCOMET.

Nothing can be reused here: each (text, reference) pair costs up to three encoder passes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits, split_by_batch
from ga_mt.models.compute import Compute
from ga_mt.segment import ScoringContext


def _in_full_precision(encoder: Any, inputs: Any, output: dict[str, Any]) -> None:
    """The head stays in fp32 whatever the encoder runs in, since half precision makes ties."""
    output["all_layers"] = [layer.float() for layer in output["all_layers"]]


def place_joint(model: Any, compute: Compute) -> Any:
    compute.place(model.encoder.model)
    model.encoder.register_forward_hook(_in_full_precision)
    decode = model.decode
    # It reads error spans token by token, which would be a transfer from the GPU for each.
    model.decode = lambda probs, ids, offsets: decode(probs.cpu(), ids.cpu(), offsets)
    return model.to(compute.device)


class JointComet(Metric):
    def __init__(self, model: Any, compute: Compute, signature: str, *, as_qe: bool) -> None:
        self._model = model
        self._compute = compute
        inputs = model.hparams.input_segments
        self.traits = Traits(
            signature, needs_source="src" in inputs, needs_references="ref" in inputs and not as_qe
        )

    def _samples(self, context: ScoringContext, text: str) -> list[dict[str, str]]:
        sample = {"mt": text, "src": context.source} if self.traits.needs_source else {"mt": text}
        if not self.traits.needs_references:
            return [sample]
        return [{**sample, "ref": reference} for reference in context.references]

    def _lengths(self, samples: Sequence[dict[str, str]]) -> list[int]:
        """Tokens in each sample's longest joint input, before any cut."""
        encoder = self._model.encoder
        texts = list(dict.fromkeys(text for sample in samples for text in sample.values()))
        rows = encoder.tokenizer(texts, add_special_tokens=False, verbose=False).input_ids
        size = {text: len(row) for text, row in zip(texts, rows, strict=True)}
        return [
            2 + sum(map(size.__getitem__, s.values())) + (len(s) - 1) * encoder.size_separator
            for s in samples
        ]

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        groups = [self._samples(context, text) for context, texts in batches for text in texts]
        samples = [sample for group in groups for sample in group]

        def run(batch: list[int]) -> list[float]:
            passes = self._model.prepare_sample([samples[at] for at in batch], stage="predict")
            moved = [
                {
                    key: value.to(self._compute.device) if hasattr(value, "to") else value
                    for key, value in inputs.items()
                }
                for inputs in passes
            ]
            scores: list[float] = self._model.predict_step(moved).scores.tolist()
            return scores

        pairs = iter(self._compute.in_batches(self._lengths(samples), run))
        means = [
            sum(share * next(pairs) for share in self._shares(context))
            for context, texts in batches
            for _ in texts
        ]
        return split_by_batch(np.array(means), batches)

    def _shares(self, context: ScoringContext) -> tuple[float, ...]:
        return context.shares if self.traits.needs_references else (1.0,)

    def overflows(self, context: ScoringContext, texts: Sequence[str]) -> list[bool]:
        limit = self._model.encoder.max_positions
        return [max(self._lengths(self._samples(context, text))) > limit for text in texts]
