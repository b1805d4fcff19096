"""What lower precision and fewer references do to a ranking.

COMET-MBR with the small COMET model over the 20 systems of 20 WMT21 en-de segments, on the CPU.
Each row is compared with exact fp32 scores: Kendall's tau among a segment's distinct candidates,
averaged, and how often the same candidate comes top.
"""

from argparse import Namespace
from typing import Any

import numpy as np
from scipy.stats import kendalltau

import ga_mt
from experiments.corpora import Corpus
from experiments.reporting import table, write_results
from experiments.small_models import load, small_model
from ga_mt.segment import ScoringContext

SHORTCUTS: dict[str, dict[str, Any]] = {
    "exact": {},
    "`--dtype float16`": {"dtype": "float16"},
    "`--dtype bfloat16`": {"dtype": "bfloat16"},
    "`--dtype int8`": {"dtype": "int8"},
    "`--aggregate-references`": {"aggregate_references": True},
    "`--max-references 4`": {"max_references": 4},
}


def measure(arguments: Namespace) -> None:
    corpus = Corpus.open(arguments.data, "wmt21-en-de", 20)
    contexts = list(map(ScoringContext.pseudo, corpus.sources, corpus.candidates))
    rows, exact = [], None
    for name, options in SHORTCUTS.items():
        ga_mt.free_models()  # Or a copy would stay for each precision.
        metric = load(f"comet:{small_model(arguments.work, 'small-comet')}", **options)
        limit = options.get("max_references")
        scores = [metric.bind(c.heaviest(limit, 0) if limit else c)(c.references) for c in contexts]
        exact = exact or scores
        pairs = [(a, b) for a, b in zip(exact, scores, strict=True) if len(a) > 1]
        tau = np.mean([kendalltau(a, b).statistic for a, b in pairs])
        same_top = np.mean([a.argmax() == b.argmax() for a, b in pairs])
        rows.append((name, f"{tau:.3f}", f"{same_top:.0%}"))
    write_results(__file__, __doc__, table(["", "Kendall's tau", "same top"], rows))
