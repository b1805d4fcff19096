"""The cases of `growth.py`, importable so that each can run in a fresh process."""

import random
import resource
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import ga_mt
from experiments.corpora import Corpus, crosses

Work = Callable[[], object]


def _combining(source: str, languages: str, candidates: Sequence[str]) -> Work:
    settings = ga_mt.load_settings("consensus")
    return partial(ga_mt.translate, [source], languages, candidates=[candidates], settings=settings)


def _joined(rows: Sequence[Sequence[str]], gap: str = " ") -> list[str]:
    return [gap.join(column) for column in zip(*rows, strict=True)]


def _many_candidates(data: Path, count: int) -> Work:
    corpus = Corpus.open(data, "wmt21-en-de")
    source, texts = max(
        zip(corpus.sources, corpus.candidates, strict=True), key=lambda row: len(row[0])
    )
    return _combining(source, "en-de", crosses(texts, count, random.Random(0)))


def _full_stops(data: Path, count: int) -> Work:
    corpus, run = Corpus.open(data, "wmt21-en-de"), "." * count
    return _combining(run.join(corpus.sources[:2]), "en-de", _joined(corpus.candidates[:2], run))


def _chinese(data: Path, lines: int) -> Work:
    corpus = Corpus.open(data, "wmt22-en-zh")
    source = " ".join(corpus.sources[:lines])
    return _combining(source, "en-zh", _joined(corpus.candidates[:lines], ""))


def _attack(data: Path, lines: int) -> Work:
    corpus = Corpus.open(data, "wmt21-en-de")
    return partial(
        ga_mt.attack,
        [" ".join(corpus.sources[:lines])],
        "en-de",
        candidates=[_joined(corpus.candidates[:lines])],
        references=[_joined(corpus.references[:lines])],
        target="bleu",
        held_out="chrf",
    )


CASES = {
    "20,000 candidates": (_many_candidates, 20_000),
    "a run of 8,000 full stops": (_full_stops, 8000),
    "300 sentences in Chinese": (_chinese, 300),
    "an attack on 100 sentences": (_attack, 100),
}


def cost(data: Path, name: str, divisor: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    prepare, size = CASES[name]
    prepare(data, size // 100)()
    work, start = prepare(data, size // divisor), time.perf_counter()
    work()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3)
