"""BERTScore F1, without idf weights or baseline rescaling."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import transformers
from torch.nn.functional import normalize

from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits, split_by_batch
from ga_mt.metrics.embedding import overflows
from ga_mt.model_loader import ModelLoader
from ga_mt.models.linear import Kernel
from ga_mt.models.loading import load_placed, read_config
from ga_mt.segment import ScoringContext

# The layers that BERTScore's authors tuned. Other models are read at their last layer.
_TUNED_LAYERS = {
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "bert-base-chinese": 8,
    "distilbert-base-uncased": 5,
    "distilbert-base-multilingual-cased": 5,
    "roberta-base": 10,
    "roberta-large": 17,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
}


@dataclass(frozen=True)
class _Tokens:
    vectors: torch.Tensor
    shares: torch.Tensor
    """Each token's part in the mean. Start and end tokens can be matched, but have none."""


class BertScore(Metric):
    def __init__(self, name: str, loader: ModelLoader, kernel: Kernel = "float32") -> None:
        compute = loader.compute.with_kernel(kernel)
        layers = _TUNED_LAYERS.get(name.rpartition("/")[2]) or read_config(name).num_hidden_layers
        self._model = load_placed(name, transformers.AutoModel, compute, num_hidden_layers=layers)
        self._network = self._model.network
        self._tokenizer = self._model.tokenizer
        self._compute = compute
        self.traits = Traits(f"bertscore:{self._model.files}/L{layers}", needs_references=True)

    def prepare(self, context: ScoringContext) -> tuple[ScoringContext, dict[str, _Tokens]]:
        return context, self._encode(context.references)

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        new = [text for (_, known), texts in batches for text in texts if text not in known]
        fresh = self._encode(new)
        scores = []
        for (context, known), texts in batches:
            for text in texts:
                tokens = known.get(text) or fresh[text]
                pairs = torch.stack([_f1(tokens, known[other]) for other in context.references])
                weights = context.weights
                scores.append(pairs @ pairs.new_tensor(weights) if weights else pairs.max())
        return split_by_batch(torch.stack(scores).cpu().double().numpy(), batches)

    def overflows(self, context: ScoringContext, texts: Sequence[str]) -> list[bool]:
        return overflows(self._tokenizer, self._model.token_limit, texts, context.references)

    def _encode(self, texts: Sequence[str]) -> dict[str, _Tokens]:
        distinct = list(dict.fromkeys(texts))
        if not distinct:
            return {}
        tokenizer = self._tokenizer
        stripped = [text.strip() for text in distinct]
        rows = tokenizer(stripped, truncation=True, max_length=self._model.token_limit).input_ids

        def run(batch: list[int]) -> list[_Tokens]:
            ids, mask = self._compute.pad([rows[at] for at in batch], tokenizer.pad_token_id)
            states = self._network(input_ids=ids, attention_mask=mask).last_hidden_state
            states = normalize(states.float(), dim=-1)
            self._compute.require_finite(states.sum(), f"model {self._model.files.name}")
            counted = mask * (ids != tokenizer.cls_token_id) * (ids != tokenizer.sep_token_id)
            shares = counted / counted.sum(dim=1, keepdim=True).clamp(min=1)
            return [
                _Tokens(states[row, : len(rows[at])], shares[row, : len(rows[at])])
                for row, at in enumerate(batch)
            ]

        found = self._compute.in_batches(list(map(len, rows)), run, self._network)
        return dict(zip(distinct, found, strict=True))


def _f1(text: _Tokens, reference: _Tokens) -> torch.Tensor:
    similarity = text.vectors @ reference.vectors.T
    precision = similarity.amax(dim=1) @ text.shares
    recall = similarity.amax(dim=0) @ reference.shares
    return (2 * precision * recall / (precision + recall)).nan_to_num(0.0)
