"""Parallel text, from a folder's files to padded batches."""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.models.loading import Pretrained
from ga_mt.sampling.prompts import Source, build_prompt
from ga_mt.text.decoding import read_lines
from ga_mt.training.objective import PADDING

Pair = tuple[str, str]
Encoded = tuple[list[int], list[int]]

_LOG = logging.getLogger("ga_mt")


def read_pairs(folder: Path, split: str, codes: Sequence[str]) -> list[Pair]:
    """Read `SPLIT.en` beside `SPLIT.de`, gzipped or not, and leave out pairs with a blank side."""
    source, target = (_find(folder / f"{split}.{code}") for code in codes)
    sources, targets = ([line.strip() for line in read_lines(path)] for path in (source, target))
    shared = min(len(sources), len(targets))
    if any(sources[shared:] + targets[shared:]):
        raise InputError(
            f"{target} has {len(targets)} lines, but {source} has {len(sources)}; "
            f"line {shared + 1} is the first without a partner"
        )
    pairs = [pair for pair in zip(sources, targets, strict=False) if all(pair)]
    if not pairs:
        raise InputError(f"{source} and {target}: no line has text in both")
    if len(pairs) < shared:
        _LOG.warning("%s: left out %d pairs with a blank side", split, shared - len(pairs))
    return pairs


def has_split(folder: Path, split: str, codes: Sequence[str]) -> bool:
    return any((folder / f"{split}.{code}{end}").exists() for code in codes for end in ("", ".gz"))


def _find(plain: Path) -> Path:
    if found := next(filter(Path.exists, (plain, Path(f"{plain}.gz"))), None):
        return found
    raise InputError(f"{plain}: no such file, with or without .gz")


class Encoding:
    """Turns pairs into token ids, with the prompt that `ga-mt translate` gives this model."""

    def __init__(self, model: Pretrained, languages: LanguagePair, prompt: str | None) -> None:
        self._prompt = build_prompt(model, languages, prompt)
        self._tokenizer = model.tokenizer
        self._limit = model.token_limit
        self._start = model.network.generation_config.decoder_start_token_id

    def encode(self, pairs: Sequence[Pair]) -> list[Encoded]:
        targets = [target for _, target in pairs]
        ids = self._tokenizer(text_target=targets, add_special_tokens=False, verbose=False)
        end = self._tokenizer.eos_token_id
        rows = [
            (self._prompt.encode(Source(source)), [*self._prompt.forced, *target, end])
            for (source, _), target in zip(pairs, ids["input_ids"], strict=True)
        ]
        # Cutting a long pair short would teach the model to stop in mid-sentence.
        fitting = [row for row in rows if max(map(len, row)) <= self._limit]
        if not fitting:
            raise InputError(f"every pair is past the model's limit of {self._limit} tokens")
        if len(fitting) < len(rows):
            _LOG.warning("left out %d pairs past %d tokens", len(rows) - len(fitting), self._limit)
        return fitting

    def batch(self, rows: Sequence[Encoded]) -> dict[str, torch.Tensor]:
        sources, targets = zip(*rows, strict=True)
        filler = self._tokenizer.pad_token_id
        return {
            "input_ids": _padded(sources, filler),
            "attention_mask": _padded([[1] * len(source) for source in sources], 0),
            "decoder_input_ids": _padded([[self._start, *ids[:-1]] for ids in targets], filler),
            "labels": _padded(targets, PADDING),
        }


def _padded(rows: Sequence[list[int]], filler: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [filler] * (width - len(row)) for row in rows])
