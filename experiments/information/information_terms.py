"""What the `uniformity` and `typicality` terms gain and cost.

Segments of WMT22 en-de with 8 to 13 source words, from its 9 systems: 100 for `uniformity`, and
every second one of those for `typicality`, which samples for each. The fitness is 0.5 chrF and 0.5
BLEU against the candidates, plus one term, with the guards, no floor and at most 40 evaluations.
The gap is the term's own measure, in standard deviations: from the source's CV under SmolLM2-135M,
or from t5-small's H, estimated from 8 samples. A segment's candidates differ little in
`typicality`, so its weights are ten times as high.

Each weighted sum is a run of its own. One more run, with `selection="nsga2"` and the lowest weight,
gives each segment's Pareto front. The curve takes from every front the point that a weight prefers,
for weights from 0 to 100, and so reads no reference. The change in corpus chrF is by both human
references, against the search without the term, with a paired bootstrap's 95% interval. The row in
bold is read off that curve afterwards, so it is no prediction for other data.

A model read 20 texts, spread evenly over those that the uniform end changes, beside their source
and the plain output. It knew which text was which, so the labels are not blind. "Damaged" means an
error of grammar or meaning that the plain output does not have.

A weak model's samples are poor translations, which limits `typicality`. In a separate trial on 20
segments, with 8 samples each, t5-small had an H of 95 bits and a σ of 71, and the consensus output
had 21 bits. Of the 180 candidates, 178 lay below H, so the term rewards whatever the model finds
less likely. The most typical candidates closed 26% of that gap.

**For 0.5 chrF, about 30% of the gap in `uniformity` closes**, though the cost is uncertain by 0.9
chrF either way. The weighted sums lie near the same curve, so the front saves runs but finds no
more. On segments so short it is mostly a choice among the candidates, and half of the gap stays
at any price. The human reference is no nearer to the source than the plain output is. At the
uniform end, the damage is mostly a weaker system's own error, such as "Registerkarten" for a bag's
tabs, a word left in English, or a comma that makes Scholz the Polish prime minister.

**`typicality` needs a weight near 1, and the candidates limit it to about 28%.** Their gaps span a
third of what they do in `uniformity`. On 50 segments its cost cannot be told from zero, and its
curve crosses the line at 0.5 chrF several times, from 2% to 23%, so its row in bold says little.
"""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

import ga_mt
from experiments.corpora import Corpus
from experiments.judging import Judge
from experiments.labels import labels_of
from experiments.reporting import table, write_results
from experiments.samples import MODEL
from experiments.small_models import load
from ga_mt.metrics.base import Scores
from ga_mt.segment import Result, ScoringContext

TERMS = {"uniformity": (0.01, 0.03, 0.1), f"typicality:{MODEL}": (0.1, 0.3, 1.0)}
SEGMENTS = {"uniformity": 100, "typicality": 50}
WORDS = range(8, 14)
SHARED: dict[str, Any] = {"floor": None, "budget": 40, "entropy_samples": 8, "ray": "off"}
TRADE_OFFS = (0.0, *np.geomspace(0.001, 100, 101))
CHRF_TO_SPEND = 0.5
TEXTS_TO_READ = 20
LABELS = ("better", "same", "worse style", "damaged")


class Term:
    """A built-in metric whose scores are kept in a file, so that the searches share model calls."""

    higher_is_better, scale, needs = True, 1, ("source",)

    def __init__(self, name: str, path: Path) -> None:
        self._path = path
        path.touch()
        rows = map(json.loads, path.read_bytes().splitlines())
        self._known = {(source, text): score for source, text, score in rows}
        metric = cache(lambda: load(name, **SHARED))
        self._scorer = cache(lambda source: metric().bind(ScoringContext(source)))

    def __call__(self, samples: list[dict[str, str]]) -> list[float]:
        pairs = [(sample["source"], sample["translation"]) for sample in samples]
        lacking: dict[str, list[str]] = {}
        for source, text in dict.fromkeys(pair for pair in pairs if pair not in self._known):
            lacking.setdefault(source, []).append(text)
        for source, texts in lacking.items():
            scores = self._scorer(source)(texts).tolist()
            with self._path.open("a") as file:
                for text, score in zip(texts, scores, strict=True):
                    self._known[source, text] = score
                    print(json.dumps([source, text, score]), file=file)
        return [self._known[pair] for pair in pairs]

    def gaps(self, sources: Sequence[str], texts: Sequence[str]) -> Scores:
        pairs = zip(sources, texts, strict=True)
        scores = self([{"source": source, "translation": text} for source, text in pairs])
        return np.array([-score for score in scores])


def short_segments(data: Path, count: int) -> Corpus:
    whole = Corpus.open(data, "wmt22-en-de")
    short = [at for at, source in enumerate(whole.sources) if len(source.split()) in WORDS]
    picked = tuple(short[at * len(short) // count] for at in range(count))
    return Corpus(whole.folder, whole.languages, picked)


def search(corpus: Corpus, run_dir: Path, term: dict[Any, float], **own: Any) -> ga_mt.Translation:
    fitness = {"chrf": 0.5, "bleu": 0.5} | term
    return ga_mt.translate(
        corpus.sources,
        corpus.languages,
        candidates=corpus.candidates,
        settings=ga_mt.load_settings("consensus", fitness=fitness, **SHARED, **own),
        run_dir=run_dir,
        progress=True,
    )


def chosen(results: Sequence[Result], trade_off: float) -> list[str]:
    """From each front, the point that a weighted sum with this weight prefers."""

    def worth(point: dict[str, Any]) -> float:
        scores = point["scores"]
        return float((scores["chrf"] + scores["bleu"]) / 200 + trade_off * scores[Term.__name__])

    return [max(result.front, key=worth)["text"] for result in results]


def study(name: str, data: Path, work: Path, axis: Axes) -> list[str]:
    """Run one term's searches, draw its curve, and return its blocks of the results."""
    family, weights = name.partition(":")[0], TERMS[name]
    corpus = short_segments(data, SEGMENTS[family])
    sources, plain = corpus.sources, search(corpus, work / f"terms-{family}-0.run", {}).outputs
    term, judge = Term(name, work / f"{family}.jsonl"), Judge(corpus, plain)
    run_dir = work / f"terms-{family}-front.run"
    fronts = search(corpus, run_dir, {term: weights[0]}, selection="nsga2").results
    sums = [search(corpus, work / f"terms-{family}-{w}.run", {term: w}) for w in weights]
    before = term.gaps(sources, plain).mean()

    def point(outputs: Sequence[str]) -> tuple[float, float]:
        return 1 - term.gaps(sources, outputs).mean() / before, judge.gains(outputs)[1]

    def row(label: str, outputs: Sequence[str]) -> Sequence[object]:
        _, test = judge.tests(outputs)
        return (
            label,
            sum(map(str.__ne__, outputs, plain)),
            term.gaps(sources, outputs).mean(),
            f"{point(outputs)[0]:.0%}",
            "{:+.2f} [{:+.2f}, {:+.2f}]".format(test["gain"], *test["interval"]),
        )

    choices = [chosen(fronts, trade_off) for trade_off in TRADE_OFFS]
    closed, chrf = np.transpose([point(outputs) for outputs in choices])
    # The curve is noisy, so this is its last point before the loss first exceeds the limit.
    last = next((at - 1 for at, gain in enumerate(chrf) if gain < -CHRF_TO_SPEND), -1)
    human = term.gaps(sources, [references[0] for references in corpus.references]).mean()
    by_system = [term.gaps(sources, texts) for texts in zip(*corpus.candidates, strict=True)]
    best = [
        row[at] for row, at in zip(corpus.candidates, np.argmin(by_system, axis=0), strict=True)
    ]
    rows: list[Sequence[object]] = [("without the term", 0, before, "", "")]
    for weight, run in zip(weights, sums, strict=True):
        rows.append(row(f"weighted sum, {weight:g}", run.outputs))
    rows += [row(f"front, at {weight:g}", chosen(fronts, weight)) for weight in weights]
    rows += [
        row(f"**front, within {CHRF_TO_SPEND} chrF** (at {TRADE_OFFS[last]:.2g})", choices[last]),
        row("front, far end", choices[-1]),
        row("the candidate with the least gap", best),
        ("human reference A", "", human, f"{1 - human / before:.0%}", ""),
    ]

    axis.plot(100 * closed, chrf, ".-", label="one point from each front")
    shares, gains = np.transpose([point(run.outputs) for run in sums])
    axis.plot(100 * shares, gains, "o", label="weighted sums")
    axis.axhline(-CHRF_TO_SPEND, color="grey", linestyle=":")
    axis.set(title=family, xlabel="gap closed, %", ylabel="change in chrF")

    span = np.median(np.ptp(by_system, axis=0))
    sizes = (
        f"A front has {np.mean([len(r.front) for r in fronts]):.1f} points on average, out of "
        f"{np.mean([r.evaluations for r in fronts]):.1f} texts scored; "
        f"{sum(r.evaluations >= SHARED['budget'] for r in fronts)} searches spend their budget.\n"
        f"The gaps of a segment's candidates span a median of {span:.2f}."
    )
    blocks = [f"### {family}", table(["outputs", "changed", "gap", "closed", "chrF"], rows), sizes]
    if family == "uniformity":
        blocks.append(reading(corpus, plain, choices[-1], work))
    return blocks


def reading(corpus: Corpus, plain: Sequence[str], uniform: Sequence[str], work: Path) -> str:
    rows = zip(corpus.sources, corpus.candidates, plain, uniform, strict=True)
    changed = [
        (f"source:  {source}\nplain:   {before}\nuniform: {after}", after in candidates)
        for source, candidates, before, after in rows
        if before != after
    ]
    picked = [changed[at * len(changed) // TEXTS_TO_READ] for at in range(TEXTS_TO_READ)]
    items, is_candidate = zip(*picked, strict=True)
    labels = labels_of(items, Path(__file__).with_name("labels.tsv"), work / "uniform-end.txt")
    if labels is None:
        return "The texts of the far end have not been read."
    counts = Counter(zip(labels, is_candidate, strict=True))
    return table(
        ["far end against plain, model-labelled", "a system's own text", "a new text"],
        [(k, counts[k, True], counts[k, False]) for k in LABELS],
    )


def measure(arguments: Namespace) -> None:
    blocks: list[str] = []
    figure, axes = plt.subplots(1, len(TERMS), figsize=(11, 4), layout="constrained")
    for name, axis in zip(TERMS, axes, strict=True):
        blocks += study(name, arguments.data, arguments.work, axis)
    axes[0].legend()
    figure.savefig(Path(__file__).with_name("fronts.png"), dpi=80)
    write_results(__file__, __doc__, "![chrF against the gap closed](fronts.png)", *blocks)
