"""BERTScore F1, without idf weights or baseline rescaling."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import torch
import transformers
from torch import Tensor
from torch.nn.functional import normalize

from ga_mt.metrics.base import Metric, PreparedTexts, Scores, Traits, split_by_batch
from ga_mt.metrics.embedding import SentenceEncoder, Vectors
from ga_mt.model_loader import ModelLoader
from ga_mt.models.hub import find_transformer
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

Tokens = tuple[Tensor, Tensor]
"""Each token's vector, and its part in the mean. Start and end tokens can match, but have none."""


class BertScore(Metric):
    def __init__(self, name: str, loader: ModelLoader) -> None:
        layers = _TUNED_LAYERS.get(name.rpartition("/")[2]) or read_config(name).num_hidden_layers
        self._name, self._layers, self._compute = name, layers, loader.compute
        self.traits = Traits(f"bertscore:{find_transformer(name)}/L{layers}", needs_references=True)

    @cached_property
    def _encoder(self) -> SentenceEncoder:
        """It loads when it is first needed: a run with no edit has nothing for a judge to score."""
        depth, compute = self._layers, self._compute
        model = load_placed(self._name, transformers.AutoModel, compute, num_hidden_layers=depth)
        tokenizer = model.tokenizer

        def read(layers: Sequence[Tensor], ids: Tensor, mask: Tensor) -> Iterator[Tokens]:
            counted = mask * (ids != tokenizer.cls_token_id) * (ids != tokenizer.sep_token_id)
            shares = counted / counted.sum(dim=1, keepdim=True).clamp(min=1)
            for row, length in enumerate(mask.sum(dim=1).tolist()):
                yield normalize(layers[-1][row, :length], dim=-1), shares[row, :length]

        return SentenceEncoder(model.network, tokenizer, model.token_limit, compute, read)

    def prepare(self, context: ScoringContext) -> tuple[ScoringContext, Vectors]:
        return context, self._encoder.encode([text.strip() for text in context.references])

    def score(self, batches: Sequence[PreparedTexts]) -> list[Scores]:
        stripped = [(known, [text.strip() for text in texts]) for (_, known), texts in batches]
        scores = []
        for ((context, known), _), own in zip(batches, self._encoder.embed(stripped), strict=True):
            references, weights = [known[t.strip()] for t in context.references], context.weights
            for tokens in own:
                pairs = torch.stack([_f1(tokens, reference) for reference in references])
                scores.append(pairs @ pairs.new_tensor(weights) if weights else pairs.max())
        return split_by_batch(torch.stack(scores).cpu().double().numpy(), batches)

    def overflows(self, context: ScoringContext, texts: Sequence[str]) -> list[bool]:
        return self._encoder.overflows(texts, context.references)


def _f1(text: Tokens, reference: Tokens) -> Tensor:
    similarity = text[0] @ reference[0].T
    precision, recall = similarity.amax(dim=1) @ text[1], similarity.amax(dim=0) @ reference[1]
    return (2 * precision * recall / (precision + recall)).nan_to_num(0.0)
