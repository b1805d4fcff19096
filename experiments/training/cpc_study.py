"""Contrastive predictive coding against plain fine-tuning.

google-t5/t5-small is fine-tuned on Multi30k en-de by `ga-mt train`, with the same
steps, seed and batches of 64, at InfoNCE weights of 0, 0.1 and 1 (offsets 1, 2 and 4; last layer).
Each model translates the 1,000 lines of test2016 with a beam of 5. LV, CV and Gini are of word
surprisals under HuggingFaceTB/SmolLM2-135M; lower is more uniform. Brackets are 95% intervals of
the difference from the baseline, by a paired bootstrap over lines. They leave out the variation
between seeds, of which one was run.

For the second table, fresh matrices are fitted to each finished model for a third of the steps. A
state must then pick the original model's state k tokens later from all those of its test batch.
Its intervals are from a bootstrap over batches.
"""

from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

import ga_mt
from experiments.language_models import Floats
from experiments.reporting import table, write_results
from experiments.training.arms import ARMS, CODES, PROBED_OFFSETS, run_arm
from ga_mt.analysis.significance import RESAMPLES
from ga_mt.information.documents import lexical_tokens, mtld, type_token_ratio
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import load_string_metric
from ga_mt.training.pairs import read_pairs

Statistic = Callable[[NDArray[np.int64]], float]
"""A figure for the lines at these positions."""


def statistics_of(texts: Sequence[str], references: Sequence[str]) -> dict[str, Statistic]:
    def corpus_score(name: str) -> Statistic:
        metric = load_string_metric(name.lower(), LanguagePair.parse("en-de"))
        pairs = zip(texts, references, strict=True)
        counts = np.vstack([metric.statistics([text], [reference]) for text, reference in pairs])
        return lambda lines: metric.corpus_score(counts[lines].sum(axis=0))

    def mean(name: str) -> Statistic:
        values = np.array([row[name.lower()] for row in measures], dtype=float)
        return lambda lines: float(np.nanmean(values[lines]))

    def tokens(lines: NDArray[np.int64]) -> list[str]:
        # Each line once: one that is drawn twice would count as a poorer vocabulary. That leaves
        # a sample of 63% of the lines, whose spread is about that of the bootstrap.
        return [word for at in np.unique(lines) for word in words[at]]

    measures = [record["measures"] for record in ga_mt.surprisal(texts, "de").records]
    words = [lexical_tokens([text]) for text in texts]
    return {
        **{name: corpus_score(name) for name in ("BLEU", "chrF")},
        **{name: mean(name) for name in ("LV", "CV", "Gini")},
        "types per 100 tokens": lambda lines: 100 * (type_token_ratio(tokens(lines)) or 0),
        "MTLD": lambda lines: mtld(tokens(lines)) or 0,
    }


def compared(by_arm: Mapping[str, Statistic], size: int, digits: int) -> list[str]:
    """A cell for each arm: its figure and, after the first, the interval of its difference."""
    draws = np.random.default_rng(0).integers(size, size=(RESAMPLES, size))
    resampled = [np.array(list(map(statistic, draws))) for statistic in by_arm.values()]
    cells = [f"{statistic(np.arange(size)):.{digits}f}" for statistic in by_arm.values()]
    for at in range(1, len(cells)):
        low, high = np.percentile(resampled[at] - resampled[0], [2.5, 97.5])
        cells[at] += f" [{low:+.{digits}f}, {high:+.{digits}f}]"
    return cells


def prediction_table(tallies: Mapping[str, Floats]) -> str:
    def per_state(counts: Floats, column: int, scale: int) -> Statistic:
        return lambda batches: scale * counts[batches, column].sum() / counts[batches, 0].sum()

    rows = []
    for name, column, scale in (("right picks, %", 1, 100), ("InfoNCE, nats", 2, 1)):
        for at, offset in enumerate(PROBED_OFFSETS):
            sizes = tallies["baseline"][:, at, 0]
            chance = (len(sizes) if column == 1 else sizes @ np.log(sizes)) * scale / sizes.sum()
            by_arm = {arm: per_state(tallies[arm][:, at], column, scale) for arm in ARMS}
            rows.append((name, offset, chance, *compared(by_arm, len(sizes), 2)))
    return table(["", "k", "chance", *ARMS], rows)


def measure(arguments: Namespace) -> None:
    data = arguments.data / "multi30k"
    references = [target for _, target in read_pairs(data, "test2016", CODES)]
    arms = {name: run_arm(name, arguments.steps, data, arguments.work) for name in ARMS}
    texts = {**{name: arm["outputs"] for name, arm in arms.items()}, "human": references}
    found = {name: statistics_of(lines, references) for name, lines in texts.items()}
    rows = []
    for figure in found["baseline"]:
        names = ARMS if figure in ("BLEU", "chrF") else texts
        digits = 3 if figure in ("CV", "Gini") else 2
        cells = compared({name: found[name][figure] for name in names}, len(references), digits)
        rows.append([figure, *cells, ""][: len(texts) + 1])
    minutes = ", ".join(f"{arm['seconds'] / 60:.1f}" for arm in arms.values())
    write_results(
        __file__,
        __doc__,
        table(["", *texts], rows),
        prediction_table({name: np.array(arm["prediction"]) for name, arm in arms.items()}),
        f"The {arguments.steps:,} steps took {minutes} minutes on {arms['baseline']['device']}.",
    )
