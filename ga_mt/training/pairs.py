"""Parallel text, from a folder's files to padded batches."""

import logging
from collections.abc import Sequence
from pathlib import Path

import torch

from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.models.compute import Compute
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
        self._filler = model.tokenizer.pad_token_id
        self._limit = model.token_limit
        self._start = model.network.generation_config.decoder_start_token_id

    def encode(self, pairs: Sequence[Pair]) -> list[Encoded]:
        prompt = self._prompt
        rows = [
            (prompt.encode(Source(s)), [*prompt.forced, *prompt.encode_translation(t), prompt.end])
            for s, t in pairs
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
        pad = Compute("cpu").pad  # The trainer moves each batch to its device.
        ids, mask = pad(sources, self._filler)
        shifted = [[self._start, *target[:-1]] for target in targets]
        inputs = {"input_ids": ids, "attention_mask": mask, "labels": pad(targets, PADDING)[0]}
        return inputs | {"decoder_input_ids": pad(shifted, self._filler)[0]}
