"""Serve a neural metric over ga-mt's JSON lines. This file imports only the standard library."""

import argparse
import json
import os
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

Sample = Mapping[str, str]


class Row(NamedTuple):
    ids: list[int]
    truncated: bool
    second_text_at: int = 0
    texts: Sample | None = None
    """For a library that tokenises a batch itself."""


class Scorer(Protocol):
    declaration: dict[str, Any]

    def encode(self, sample: Sample) -> Row: ...

    def score(self, rows: list[Row]) -> list[float]: ...


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def shared_options(
    description: str | None, model: str, *, cuts: bool = True
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--model", default=model, help="hub name or folder (default: %(default)s)")
    add("--device", help="such as cpu or cuda:1 (default: cuda if there is one)")
    if cuts:
        add("--max-length", type=positive, help="token limit (default: the one used in training)")
    add("--batch-tokens", type=positive, default=4096, help="padding included (default: 4096)")
    return parser


def batches_by_length(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Positions, longest first, so that little of a batch is padding."""
    order = sorted(range(len(lengths)), key=lambda at: -lengths[at])
    while order:
        size = max(1, tokens // max(1, lengths[order[0]]))
        yield order[:size]
        order = order[size:]


def answer(scorer: Scorer, samples: Sequence[Sample], batch_tokens: int) -> dict[str, Any]:
    rows = [scorer.encode(sample) for sample in samples]
    scores: dict[int, float] = {}
    for batch in batches_by_length([len(row.ids) for row in rows], batch_tokens):
        scores.update(zip(batch, scorer.score([rows[at] for at in batch]), strict=True))
    return {
        "scores": [scores[at] for at in range(len(samples))],
        "truncated": [row.truncated for row in rows],
    }


def _explain(error: BaseException) -> str:
    """Libraries wrap a refusal or a missing file in general advice, so add the first cause."""
    root = error
    while root.__cause__ is not None:
        root = root.__cause__
    said = f"{type(error).__name__}: {error}"
    return said if str(root) in said else f"{said} (caused by {type(root).__name__}: {root})"


def serve(load: Callable[[argparse.Namespace], Scorer], options: argparse.Namespace) -> int:
    """Answer until the input ends. Returns the exit status."""
    # Whatever a library prints, even from C, must land on standard error.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    doing = f"cannot load {options.model}"
    try:
        scorer = load(options)
        print(json.dumps(scorer.declaration), file=replies)
        doing = "cannot score"
        for line in sys.stdin.buffer:
            samples = json.loads(line)["samples"]
            print(json.dumps(answer(scorer, samples, options.batch_tokens)), file=replies)
    except Exception as error:
        traceback.print_exc()
        print(json.dumps({"error": f"{doing}: {_explain(error)}"}), file=replies)
        return 1
    return 0
