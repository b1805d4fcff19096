"""One measurement, importable so that it can run in a fresh process."""

import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

import ga_mt
from ga_mt.text.decoding import read_lines


def _run(name: str, record: dict[str, Any]) -> None:
    sources, candidates = [record["source"]], [record["candidates"]]
    if name.startswith("w"):
        ga_mt.attack(
            sources,
            "en-de",
            candidates=candidates,
            references=[record["references"]],
            target="bleu",
            held_out="chrf",
        )
    else:
        pair = "en-zh" if name.startswith("zh") else "en-de"
        ga_mt.translate(
            sources, pair, candidates=candidates, settings=ga_mt.load_settings("consensus")
        )


def _part(name: str, record: dict[str, Any], divisor: int) -> dict[str, Any]:
    def cut(whole: Any) -> Any:
        if name.startswith("dots"):  # The words on both sides stay.
            return whole.replace("." * divisor, ".")
        return whole[: len(whole) // divisor]

    if name.startswith("c"):
        return record | {"candidates": cut(record["candidates"])}
    return {k: cut(v) if isinstance(v, str) else list(map(cut, v)) for k, v in record.items()}


def cost(path: Path, divisor: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    record = json.loads(read_lines(path)[0])
    _run(path.name, _part(path.name, record, 100))
    start = time.perf_counter()
    _run(path.name, _part(path.name, record, divisor))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3)
