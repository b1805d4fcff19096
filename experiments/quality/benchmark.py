"""Combining systems: ga-mt against its peers.

Every method gets the same candidates, the outputs of a WMT test set's systems, and none sees the
human references. ga-mt runs the `consensus` preset, with its defaults.
BLEU and chrF are corpus scores against all the references. Brackets hold the gain over plain
reranking, with the 95% interval of a paired bootstrap. Better and worse count segments by sentence
chrF against plain reranking. Evaluations are texts scored for a segment; time and memory are the
whole process's.

Plain reranking is MBR by the mean of chrF and BLEU, with a sacrebleu call for each pair. mbrs (`pip
install mbrs`) takes one metric, and runs its compiled chrF. Span fusion follows QE-fusion, with a
beam of 5 and the preset's chrF and BLEU in place of QE. The best single system is picked with
hindsight. Only ga-mt's rows, the paper's operators among them, have `local_quotes`; a later table
has ga-mt without it.
"""

from argparse import Namespace
from pathlib import Path

from matplotlib.figure import Figure

from experiments.corpora import Corpus
from experiments.judging import Judge
from experiments.quality.benchmark_runs import Run, Runs
from experiments.reporting import table, write_results

SETS = ("wmt22-en-de", "wmt22-cs-en", "wmt24-en-cs")
PAPER = "--operators paper --population {} --generations {}"


def methods(runs: Runs, judge: Judge) -> str:
    corpus = runs.corpus
    found = {
        "plain reranking": runs.peer("plain_rerank"),
        "mbrs reranking": runs.peer("mbrs_rerank"),
        "ga-mt reranking (`--generations 0`)": runs.ours("--generations 0"),
        "span fusion": runs.peer("fusion", 5),
        "the paper's operators (50 × 12)": runs.ours(PAPER.format(50, 12)),
        "**ga-mt**": runs.ours(),
    }
    best = max(corpus.system_files, key=lambda path: judge.gains(corpus.column(path)))
    rows = [[f"best system ({best.stem})", *judge.cells(corpus.column(best)), "", "", ""]]
    for name, run in found.items():
        costs = run.evaluations, run.cost.seconds, run.cost.peak_megabytes
        rows.append([name, *judge.cells(run.outputs), *(f"{cost:,.0f}" for cost in costs)])
    headers = ["", *Judge.HEADERS, "evaluations", "seconds", "peak MB"]
    return table(headers, rows)


def across_sets(every: dict[str, tuple[Runs, Judge]], flags: str = "") -> str:
    outputs = {name: runs.ours(flags).outputs for name, (runs, _) in every.items()}
    rows = [[name, *judge.cells(outputs[name])] for name, (_, judge) in every.items()]
    gains = [judge.gains(outputs[name]) for name, (_, judge) in every.items()]
    tallies = [judge.tally(outputs[name]) for name, (_, judge) in every.items()]
    better, worse = map(sum, zip(*tallies, strict=True))
    means = [f"{sum(column) / len(column):+.2f}" for column in zip(*gains, strict=True)]
    return table(
        [f"ga-mt {flags}", *Judge.HEADERS], [*rows, ["all", *means, f"{better / worse:.2f} to 1"]]
    )


def contributions(runs: Runs, judge: Judge) -> str:
    found = {
        "nothing": runs.ours(),
        "every generation after the first": runs.ours("--generations 1"),
        "crossover": runs.ours("--crossover-rate 0"),
        "`local_quotes`": runs.ours("--no-local-quotes"),
        "`least_gain`": runs.ours("--least-gain 0"),
        "guards": runs.ours("--no-guards"),
    }
    rows = [[n, *judge.cells(run.outputs), f"{run.evaluations:.0f}"] for n, run in found.items()]
    return table(["left out", *Judge.HEADERS, "evaluations"], rows)


def plot(runs: Runs, judge: Judge, path: Path) -> None:
    reranking = runs.ours("--generations 0")
    lines: dict[str, list[Run]] = {
        "ga-mt": [reranking, runs.ours("--budget 12"), runs.ours()],
        "the paper's operators": [
            reranking,
            *(runs.ours(PAPER.format(*size)) for size in ((20, 5), (50, 12))),
        ],
        "span fusion, beams of 1 and 5": [runs.peer("fusion", width) for width in (1, 5)],
    }
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for at, (axis, metric) in enumerate(zip(figure.subplots(1, 2), ("BLEU", "chrF"), strict=True)):
        for label, points in lines.items():
            gains = [judge.gains(run.outputs)[at] for run in points]
            axis.plot([run.evaluations for run in points], gains, marker="o", label=label)
        axis.axhline(0, color="grey", linewidth=0.8)
        axis.set(xscale="log", xlabel="evaluations", ylabel=f"{metric} over plain reranking")
    axis.legend()
    figure.savefig(path, dpi=90)


def measure(arguments: Namespace) -> None:
    every = {}
    for name in SETS:
        runs = Runs(Corpus.open(arguments.data, name), arguments.work)
        every[name] = runs, Judge(runs.corpus, runs.peer("plain_rerank").outputs)
    first = every[SETS[0]]
    plot(*first, Path(__file__).with_name("evaluations.png"))
    write_results(
        __file__,
        __doc__,
        "### WMT22 en-de: 2,037 segments, 9 systems",
        methods(*first),
        "![Quality against evaluations](evaluations.png)",
        "### Three test sets",
        across_sets(every),
        across_sets(every, "--no-local-quotes"),
        "### What each part contributes, on WMT22 en-de",
        contributions(*first),
    )
