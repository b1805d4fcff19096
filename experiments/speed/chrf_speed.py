"""chrF against fastchrf.

1,000 texts against 20 references: the 20 WMT21 en-de systems' translations of a segment, and
random crosses of them. Ten segments; the best of three runs each. Our time includes preparing the
references. fastchrf uses every core, and ours uses one.
"""

import random
from argparse import Namespace

import fastchrf
import numpy as np

from experiments.corpora import Corpus, crosses
from experiments.measuring import best_time
from experiments.reporting import table, write_results
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import load_string_metric
from ga_mt.segment import ScoringContext

TEXTS = 1000


def compare(pool: tuple[str, ...], texts: list[str]) -> tuple[float, float, float]:
    metric = load_string_metric("chrf", LanguagePair.parse("en-de"))

    def ours() -> object:
        return metric.bind(ScoringContext.pseudo("", pool))(texts)

    def theirs() -> object:
        return np.mean(fastchrf.pairwise_chrf([texts], [list(pool)])[0], axis=1)

    gap = np.abs(np.asarray(ours()) - np.asarray(theirs())).max()
    return best_time(ours), best_time(theirs), float(gap)


def measure(arguments: Namespace) -> None:
    pools = Corpus.open(arguments.data, "wmt21-en-de", 10).candidates
    generator = random.Random(0)
    runs = np.array([compare(pool, crosses(pool, TEXTS, generator)) for pool in pools])
    ours, theirs = (runs[:, :2].mean(axis=0) / TEXTS * 1e6).tolist()
    rows = [("fastchrf.pairwise_chrf", theirs, 1.0), ("ga-mt", ours, theirs / ours)]
    write_results(
        __file__,
        __doc__,
        table(["", "µs per text", "times as fast"], rows, 1),
        f"The largest difference between the two is {runs[:, 2].max():.0e}.",
    )
