"""BLEURT as a ga-mt plug-in, from a PyTorch conversion of its checkpoints. Higher is better."""

import argparse
import json
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or __package__:
    from metrics.serving import Row, Sample, serve, shared_options
else:
    from serving import Row, Sample, serve, shared_options

# Libraries are imported late, so that a missing one is reported like any other failure to load.

MARKERS = 3  # [CLS] reference [SEP] translation [SEP]


def fetch(model: str, *names: str) -> Path:
    """The first of these files that the folder or the hub repository has."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    local = Path(model).is_dir() or model.startswith(("/", "."))
    cause = None
    for name in names:
        try:
            path = Path(model, name) if local else Path(hf_hub_download(model, name))
        except EntryNotFoundError as error:
            cause = error
            continue
        if path.is_file():
            return path
    raise FileNotFoundError(f"found no {' or '.join(names)}") from cause


def load_tokenizer(model: str) -> tuple[Callable[[str], list[int]], int, int]:
    """The function from text to ids, and the ids of [CLS] and [SEP]."""
    path = fetch(model, "spm.model", "vocab.txt", "tokenizer.json")
    if path.name == "spm.model":
        import sentencepiece  # type: ignore[import-untyped, unused-ignore]

        pieces = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
        first, separator = map(pieces.piece_to_id, ("[CLS]", "[SEP]"))
        if pieces.unk_id() in (first, separator):
            raise ValueError("its spm.model lacks [CLS] or [SEP]")
        return pieces.encode, first, separator

    import transformers as hf

    # As in Google's code, "[SEP]" in a text is only text.
    words = hf.BertTokenizer.from_pretrained(model, split_special_tokens=True)
    encode = partial(words.encode, add_special_tokens=False, verbose=False)
    return encode, words.cls_token_id, words.sep_token_id


def build_network(settings: dict[str, Any]) -> Any:
    """BERT with one output. BLEURT-20 has narrow embeddings, and projects them to full width."""
    import torch
    import transformers as hf
    from transformers.models.bert.modeling_bert import BertEmbeddings

    if settings.get("model_type") not in ("bert", "bleurt"):
        raise ValueError(f"it is a {settings.get('model_type')} model, not BLEURT")
    network = hf.BertForSequenceClassification(hf.BertConfig(**settings))
    network.classifier = torch.nn.Linear(network.config.hidden_size, 1)
    if width := settings.get("embedding_size"):
        projection = torch.nn.Linear(width, network.config.hidden_size)
        network.bert.encoder.embedding_projection = projection
        network.bert.embeddings = BertEmbeddings(hf.BertConfig(**settings | {"hidden_size": width}))
        network.bert.embeddings.register_forward_hook(lambda _, __, narrow: projection(narrow))
    return network


def load_weights(network: Any, model: str) -> None:
    import safetensors.torch
    import torch

    path = fetch(model, "model.safetensors", "pytorch_model.bin")
    if path.suffix == ".bin":
        stored = torch.load(path, map_location="cpu", weights_only=True)
    else:
        stored = safetensors.torch.load_file(path)
    weights = {
        re.sub(r"^bleurt\.", "bert.", name): weight
        for name, weight in stored.items()
        if not name.endswith("position_ids")  # A constant that older libraries saved.
    }
    missing, extra = network.load_state_dict(weights, strict=False)
    if missing:
        raise ValueError(f"it lacks {len(missing)} of its weights, such as {missing[0]}")
    if extra:
        raise ValueError(f"it has weights that its config.json does not, such as {extra[0]}")


class Bleurt:
    def __init__(self, options: argparse.Namespace) -> None:
        import torch

        model = options.model
        network = build_network(json.loads(fetch(model, "config.json").read_bytes()))
        positions = network.config.max_position_embeddings
        # The -128 checkpoints keep BERT's 512 positions, so only the name tells their limit.
        trained = 128 if Path(model).name.endswith("-128") else 512
        self._limit = options.max_length or min(trained, positions)
        if not MARKERS < self._limit <= positions:
            raise ValueError(f"--max-length must be from {MARKERS + 1} to {positions}")
        load_weights(network, model)
        self._device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
        self._network = network.to(self._device).eval()
        self._tokenize, self._first, self._separator = load_tokenizer(model)
        self.declaration: dict[str, Any] = {
            "higher_is_better": True,
            "scale": 1,
            "needs": ["reference"],
            "signature": f"BLEURT|model:{model}|max:{self._limit}",
        }

    def encode(self, sample: Sample) -> Row:
        reference = self._tokenize(sample["reference"])
        translation = self._tokenize(sample["translation"])
        room = self._limit - MARKERS
        # The longer text loses its end first, and the translation does in a tie.
        kept = translation[: max(room // 2, room - len(reference))]
        opening = [self._first, *reference[: room - len(kept)], self._separator]
        truncated = len(reference) + len(translation) > room
        return Row([*opening, *kept, self._separator], truncated, len(opening))

    def score(self, rows: list[Row]) -> list[float]:
        import torch

        width = max(len(row.ids) for row in rows)
        padded = [row.ids + [0] * (width - len(row.ids)) for row in rows]
        ids = torch.tensor(padded, device=self._device)
        places = torch.arange(width, device=self._device)
        mask = torch.stack([places < len(row.ids) for row in rows])
        second = torch.stack([places >= row.second_text_at for row in rows]) & mask
        with torch.inference_mode():
            output = self._network(ids, attention_mask=mask.long(), token_type_ids=second.long())
        return list(output.logits.flatten().tolist())


def parse(arguments: list[str]) -> argparse.Namespace:
    return shared_options(__doc__, "lucadiliello/BLEURT-20").parse_args(arguments)


if __name__ == "__main__":
    sys.exit(serve(Bleurt, parse(sys.argv[1:])))
