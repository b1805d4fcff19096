"""COMET-MBR against `predict()` and mbrs.

The first table scores 32 distinct candidates against themselves, for two WMT21 en-de segments, with
the small COMET model (a 12-layer MiniLM). `predict()` is timed once, and the others at their best
of seven. mbrs must be installed (`pip install mbrs`).

The second times the head alone at COMET-22's size (1,024 wide; layers of 3,072 and 1,024), with
random weights, on 32 x 32 pairs. `estimate()` gets all the pairs in one call. The two take
turns, and each has its best of 25.
"""

import random
import time
from argparse import Namespace
from types import SimpleNamespace
from typing import Any
from unittest import mock

import comet
import numpy as np
import torch
from comet.models import RegressionMetric
from comet.modules import FeedForward
from mbrs.metrics import MetricCOMET

from experiments.corpora import Corpus, crosses
from experiments.measuring import best_time
from experiments.reporting import table, write_results
from experiments.small_models import load, small_model
from ga_mt.metrics.comet import SplitHead
from ga_mt.segment import ScoringContext

SIZE = 32


def whole_models(folder: str, pools: dict[str, list[str]]) -> list[tuple[str, float, float, str]]:
    checkpoint = f"{folder}/checkpoints/model.ckpt"
    library, metric = comet.load_from_checkpoint(checkpoint), load(f"comet:{folder}")
    # mbrs takes only hub names.
    with mock.patch("mbrs.metrics.comet.download_model", return_value=checkpoint):
        peer = MetricCOMET(MetricCOMET.Config(cpu=True))
    samples = [
        {"src": s, "mt": a, "ref": b} for s, pool in pools.items() for a in pool for b in pool
    ]
    start = time.perf_counter()
    scores = library.predict(samples, batch_size=SIZE, gpus=0, progress_bar=False).scores
    slowest = time.perf_counter() - start
    expected = np.reshape(scores, (len(pools), SIZE, SIZE)).mean(axis=2)

    def with_mbrs() -> Any:
        with torch.inference_mode():
            return [peer.expected_scores(pool, pool, s).numpy() for s, pool in pools.items()]

    def with_ours() -> Any:
        return [metric.bind(ScoringContext.pseudo(s, pool))(pool) for s, pool in pools.items()]

    rows = [("`predict()`", slowest / len(pools), 1.0, "")]
    for name, work in [("mbrs", with_mbrs), ("ga-mt", with_ours)]:
        seconds = best_time(work, 7)
        gap = np.abs(np.array(work()) - expected).max()
        rows.append((name, seconds / len(pools), slowest / seconds, f"{gap:.0e}"))
    return rows


@torch.inference_mode()
def heads() -> list[tuple[str, float, float, str]]:
    estimator = FeedForward(6 * 1024, hidden_sizes=[3072, 1024]).eval()
    head = SplitHead(estimator, has_reference=True)
    source, texts, references = torch.randn(1 + 2 * SIZE, 1024).split([1, SIZE, SIZE])
    pairs = source.repeat(SIZE**2, 1), texts.repeat_interleave(SIZE, 0), references.repeat(SIZE, 1)

    def theirs() -> Any:
        return RegressionMetric.estimate(SimpleNamespace(estimator=estimator), *pairs).score

    def ours() -> Any:
        return head.bind(source, references)(texts).flatten()

    turns = [(best_time(theirs, 1), best_time(ours, 1)) for _ in range(25)]
    slow, fast = map(min, zip(*turns, strict=True))
    gap = f"{(theirs() - ours()).abs().max():.0e}"
    return [("`estimate()`", slow, 1.0, ""), ("ga-mt", fast, slow / fast, gap)]


def measure(arguments: Namespace) -> None:
    corpus = Corpus.open(arguments.data, "wmt21-en-de", 2)
    pools = {
        source: list(dict.fromkeys([*pool, *crosses(pool, 500, random.Random(0))]))[:SIZE]
        for source, pool in zip(corpus.sources, corpus.candidates, strict=True)
    }
    headers = ["", "seconds per segment", "times as fast", "largest difference"]
    rows = whole_models(small_model(arguments.work, "small-comet"), pools)
    write_results(__file__, __doc__, table(headers, rows, 3), table(headers, heads(), 3))
