"""MetricX-24 (Juraska et al., 2024): an mT5 that predicts error points from 0 to 25."""

from collections.abc import Iterable
from pathlib import Path

import torch
import transformers

from ga_mt.errors import ModelError
from ga_mt.metrics.base import Sample, SampleMetric, Scored, Traits
from ga_mt.model_loader import ModelLoader
from ga_mt.models.cache import load_once
from ga_mt.models.compute import Compute
from ga_mt.models.hub import find_metricx
from ga_mt.models.loading import Pretrained, load_pretrained, read_config, refuse_missing_weights
from ga_mt.models.sizes import size_of

_INPUT = "source: {source} candidate: {translation}"
_WORST = 25
_SCORE_TOKEN = 250089  # The score is the logit of <extra_id_10> at the first decoder step.
_TOKEN_LIMIT = 1535  # The published limit of 1,536 counts an end token, which is then dropped.


class _ScoreHead(torch.nn.Module):
    """The one row of the output layer that is read. It stays in fp32, where scores do not tie."""

    def __init__(self, row: torch.Tensor) -> None:
        super().__init__()
        self.row = torch.nn.Parameter(row.to(torch.float32, copy=True), requires_grad=False)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return states.float() @ self.row


def _load(name: str, tokenizer: Path, compute: Compute) -> Pretrained:
    config = read_config(name)
    if config.model_type != "mt5" or config.vocab_size <= _SCORE_TOKEN:
        raise ModelError(f"model {name}: not MetricX-24, which is an mT5 with its whole vocabulary")
    kind = transformers.MT5ForConditionalGeneration
    model = load_pretrained(name, kind, tokenizer_folder=tokenizer, dtype=compute.stored_dtype)
    # transformers 5 takes the embeddings for a missing output layer, and reports nothing.
    if model.network.lm_head.weight is model.network.shared.weight:
        refuse_missing_weights(name, ["lm_head.weight"])
    model.network.lm_head = _ScoreHead(model.network.lm_head.weight[_SCORE_TOKEN])
    compute.place(model.network)
    return model


class MetricX(SampleMetric):
    """It reads its texts together, so each pair of a text and a reference costs a pass."""

    def __init__(self, name: str, loader: ModelLoader, traits: Traits) -> None:
        files, tokenizer = find_metricx(name, loader.settings.replace_model)
        compute, settings = loader.compute, loader.settings
        # The authors run such weights in bfloat16, in which most CPUs are far slower.
        is_on_gpu = compute.device.type != "cpu"
        if settings.dtype == "auto" and is_on_gpu and size_of(name).dtype == "bfloat16":
            compute = Compute(settings.device, settings.batch_tokens, "bfloat16")
        self._compute = compute
        key = "metricx", files, tokenizer, compute.key
        self._model = load_once(key, lambda: _load(name, tokenizer, compute))
        self.traits = traits.of(files, higher_is_better=False, scale=_WORST)

    def score_samples(self, samples: list[Sample]) -> list[Scored]:
        template = _INPUT + " reference: {reference}" * self.traits.needs_references
        texts = [template.format(**sample) for sample in samples]
        whole = self._model.tokenizer(texts, add_special_tokens=False, verbose=False).input_ids
        rows = [row[:_TOKEN_LIMIT] for row in whole]

        def run(batch: list[int]) -> Iterable[Scored]:
            ids, mask = self._compute.pad([rows[at] for at in batch], 0)
            start = ids.new_zeros((len(batch), 1))
            output = self._model.network(ids, mask, decoder_input_ids=start, use_cache=False)
            self._compute.require_finite(output.logits, f"model {self._model.files.name}")
            scores = output.logits[:, 0].clamp(0, _WORST).tolist()
            return zip(scores, (whole[at] != rows[at] for at in batch), strict=True)

        return self._compute.in_batches(list(map(len, rows)), run, self._model.network)
