"""What the `uniformity` and `typicality` terms gain and cost.

20 segments of WMT22 en-de from its 9 systems, with the consensus fitness plus one term, a floor of
0.05 and at most 25 evaluations. The gap is the term's own measure, in standard deviations: from the
source's CV under SmolLM2-135M, or from t5-small's H, estimated from 8 samples. The change in corpus
chrF is against the same search without the term, with a paired bootstrap's 95% interval. The sample
is small, and the intervals show it.
"""

from argparse import Namespace
from typing import Any

import numpy as np

import ga_mt
from experiments.corpora import Corpus
from experiments.judging import Judge
from experiments.reporting import table, write_results
from experiments.samples import MODEL
from experiments.small_models import load
from ga_mt.segment import ScoringContext

TERMS = {"uniformity": (0.01, 0.03, 0.1), f"typicality:{MODEL}": (0.01, 0.03, 0.1)}
SHARED: dict[str, Any] = {"floor": 0.05, "budget": 25, "entropy_samples": 8}


def measure(arguments: Namespace) -> None:
    corpus = Corpus.open(arguments.data, "wmt22-en-de", 20)

    def search(name: str, term: dict[str, float]) -> list[str]:
        return ga_mt.translate(
            corpus.sources,
            corpus.languages,
            candidates=corpus.candidates,
            settings=ga_mt.load_settings(
                "consensus", fitness={"chrf": 0.5, "bleu": 0.5} | term, **SHARED
            ),
            run_dir=arguments.work / f"terms-{name}.run",
            progress=True,
        ).outputs

    plain, rows = search("none", {}), []
    judge = Judge(corpus, plain)
    for term, weights in TERMS.items():
        ga_mt.free_models()  # Each term has a model of its own.
        family = term.partition(":")[0]
        runs = [plain, *(search(f"{family}-{weight}", {term: weight}) for weight in weights)]
        # One segment with all its outputs at once, since preparing a source is the costly part.
        metric = load(term, **SHARED)
        by_source = zip(corpus.sources, zip(*runs, strict=True), strict=True)
        gaps = -np.mean(
            [metric.bind(ScoringContext(source))(texts) for source, texts in by_source], axis=0
        )
        rows.append((family, "0", gaps[0], "", ""))
        for weight, outputs, gap in zip(weights, runs[1:], gaps[1:], strict=True):
            _, test = judge.tests(outputs)
            change = "{:+.2f} [{:+.2f}, {:+.2f}]".format(test["gain"], *test["interval"])
            rows.append((family, str(weight), gap, f"{1 - gap / gaps[0]:.0%}", change))
    write_results(__file__, __doc__, table(["term", "weight", "gap", "closed", "chrF"], rows))
