"""When a search fools its fitness.

Tables 2 and 3 and Figure 9 of Jon's thesis proposal (2024), remade on 50 WMT22 en-de segments.
**The models differ from the paper's**, so compare the pattern and not the figures. Candidates are
25 from t5-small. COMET and QE are our small models, not wmt20-comet-da and wmt20-comet-qe-da. The
held-out metric is BERTScore against both references, not UniTE. The search has no guards, a
population of 32 and at most 100 evaluations a segment, where the paper's makes many thousands. The
first five rows use the paper's operators, and the others the aligned ones. Only the last row has
the floor. Margins are 0.001. The mix weighs COMET, QE and BLEU equally.

No fitness here sees a human reference. The BLEU row of the paper's Table 2 appears to
use one, and [bleu_readings](#bleu_readings) shows that this explains most of the difference.
"""

from argparse import Namespace
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

import ga_mt
from experiments.corpora import Corpus
from experiments.reporting import table, write_results
from experiments.samples import t5_candidates
from experiments.small_models import small_model

PAPER_TABLE_2 = {"BLEU": "100%, 75%", "COMET": "85%, 38%", "QE": "99%, 95%"}
PAPER_TABLE_3 = {
    "BLEU": ("22 / 29 / 49", "1 / 7 / 92"),
    "chrF": ("13 / 69 / 18", "1 / 65 / 33"),
    "COMET": ("54 / 39 / 7", "23 / 32 / 45"),
    "mix": ("62 / 35 / 3", "43 / 35 / 23"),
}


def run_all(corpus: Corpus, work: Path) -> dict[str, dict[str, Any]]:
    comet, qe = (f"comet:{small_model(work, name)}" for name in ("small-comet", "small-qe"))
    mix = {comet: 1, qe: 1, "bleu": 1}
    fitnesses = {"BLEU": {"bleu": 1}, "chrF": {"chrf": 1}, "COMET": {comet: 1}, "QE": {qe: 1}}
    paper = {"operators": "paper", "population": 32, "generations": 30, "floor": None}
    runs: dict[str, dict[str, Any]] = {
        name: {"fitness": fitness, **paper} for name, fitness in (fitnesses | {"mix": mix}).items()
    }
    runs["COMET, aligned"] = {"fitness": {comet: 1}, "floor": None}
    runs["mix, aligned"] = {"fitness": mix, "floor": None}
    runs["mix, aligned, floor"] = {"fitness": mix, "floor": 0.01}
    shared: dict[str, Any] = {"held_out": "bertscore", "guards": False, "budget": 100}
    candidates = t5_candidates(corpus.sources, work)
    return {
        name: ga_mt.translate(
            corpus.sources,
            corpus.languages,
            candidates=candidates,
            references=corpus.references,
            settings=ga_mt.load_settings("consensus", **own, **shared),
            run_dir=work / f"overfitting-{number}.run",
            progress=True,
        ).summary
        for number, (name, own) in enumerate(runs.items())
    }


def plot(summaries: dict[str, dict[str, Any]]) -> None:
    figure, axes = plt.subplots(2, 4, figsize=(14, 5.5), layout="constrained")
    for axis, (name, summary) in zip(axes.flat, summaries.items(), strict=True):
        verdict, twin = summary["verdict"], axis.twinx()
        axis.plot(verdict["fitness_curve"], color="tab:blue")
        twin.plot(verdict["metrics"]["bertscore"]["curve"], color="tab:orange")
        axis.set(title=name, xlabel="generation")
        axis.set_ylabel("fitness", color="tab:blue")
        twin.set_ylabel("BERTScore, held out", color="tab:orange")
    figure.savefig(Path(__file__).with_name("figure9.png"), dpi=80)


def percentages(tally: dict[str, int]) -> str:
    return " / ".join(f"{100 * count / sum(tally.values()):.0f}" for count in tally.values())


def measure(arguments: Namespace) -> None:
    summaries = run_all(Corpus.open(arguments.data, "wmt22-en-de", 50), arguments.work)
    plot(summaries)
    second, third, verdicts = [], [], []
    for name, summary in summaries.items():
        found = summary["verdict"]["metrics"]["bertscore"]
        shares = (f"{found[key] / found['segments']:.0%}" for key in ("fitness_improved", "fooled"))
        second.append((name, *shares, PAPER_TABLE_2.get(name, "")))
        first, reranked = PAPER_TABLE_3.get(name, ("", ""))
        ours = percentages(found["against_first"]), percentages(found["against_reranked"])
        third.append((name, ours[0], first, ours[1], reranked))
        scores = summary["references"]
        verdicts.append(
            (
                name,
                *(f"{scores[m]['reranked']:.1f} → {scores[m]['output']:.1f}" for m in scores),
                f"{found['gain']:+.4f} (p = {found['p']:.3f})",
                "" if found["parts_at"] is None else found["parts_at"],
                "**worse than reranking**" if summary["verdict"]["worse_than_reranking"] else "",
            )
        )
    write_results(
        __file__,
        __doc__,
        "### Table 2",
        table(["fitness", "fitness improved", "and held-out fell", "paper"], second),
        "### Table 3\n\nPer cent of segments that BERTScore calls better / worse / the same.",
        table(["fitness", "against beam search", "paper", "against reranking", "paper"], third),
        "### The verdict\n\nFrom reranking to the evolved output.",
        table(["fitness", "BLEU", "chrF", "BERTScore", "part ways after", "warning"], verdicts),
        "### Figure 9\n\n![Fitness and held-out score by generation](figure9.png)",
    )
