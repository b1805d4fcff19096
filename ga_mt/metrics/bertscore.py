"""BERTScore F1, without idf weights or baseline rescaling."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import torch
import transformers
from torch import Tensor
from torch.nn.functional import normalize

from ga_mt.metrics.base import Traits
from ga_mt.metrics.embedding import Comparison, EncoderMetric, Encodings
from ga_mt.model_loader import ModelLoader
from ga_mt.models.hub import find_transformer
from ga_mt.models.loading import Pretrained, load_placed, read_config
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

Tokens = tuple[Tensor, Tensor]
"""Each token's vector, and its part in the mean. Start and end tokens can match, but have none."""


class BertScore(EncoderMetric):
    def __init__(self, name: str, loader: ModelLoader, traits: Traits) -> None:
        layers = _TUNED_LAYERS.get(name.rpartition("/")[2]) or read_config(name).num_hidden_layers
        self._name, self._layers, self._compute = name, layers, loader.compute
        self.traits = traits.of(f"{find_transformer(name)}/L{layers}")

    @cached_property
    def _model(self) -> Pretrained:  # type: ignore[override]
        """It loads when it is first needed: a run with no edit has nothing for a judge to score."""
        kind, layers = transformers.AutoModel, self._layers
        return load_placed(self._name, kind, self._compute, num_hidden_layers=layers)

    def _encode(self, texts: Sequence[str]) -> Encodings:
        stripped = super()._encode([text.strip() for text in texts])
        return {text: stripped[text.strip()] for text in texts}

    def _read(self, ids: Tensor, mask: Tensor) -> Iterator[Tokens]:
        states, tokenizer = self._last_states(ids, mask), self._model.tokenizer
        counted = mask * (ids != tokenizer.cls_token_id) * (ids != tokenizer.sep_token_id)
        shares = counted / counted.sum(dim=1, keepdim=True).clamp(min=1)
        for row, length in enumerate(mask.sum(dim=1).tolist()):
            yield normalize(states[row, :length]), shares[row, :length]

    def _comparison(self, context: ScoringContext, known: Encodings) -> Comparison:
        def score(tokens: Tokens) -> Tensor:
            pairs = torch.stack([_f1(tokens, known[text]) for text in context.references])
            return pairs @ pairs.new_tensor(context.weights) if context.weights else pairs.max()

        return lambda encodings: torch.stack([*map(score, encodings)])


def _f1(text: Tokens, reference: Tokens) -> Tensor:
    similarity = text[0] @ reference[0].T
    precision, recall = similarity.amax(dim=1) @ text[1], similarity.amax(dim=0) @ reference[1]
    return (2 * precision * recall / (precision + recall)).nan_to_num(0.0)
