"""Attacks on five metrics, in each of the three modes.

60 segments spread over WMT22 en-de, starting from the systems' translations, against both
references. One `covered` run with `--compare` and a budget of 30 gives every metric's minimal
pairs, covered pairs and profile. `free` has every fifth segment and a budget of 100, a twentieth of
its default; its held-out metric is chrF, or `embedding` when chrF is the target. The first table
counts the segments with a pair. The second gives the penalised share of random errors.

Minimal and covered pairs of the kinds that change words were drawn at random from those of all
metrics, and read blind as in `no_references`.
"""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import ga_mt
from experiments.attacks.reading import Pair, validity
from experiments.corpora import Corpus
from experiments.reporting import table, write_results
from experiments.small_models import small_model
from ga_mt.settings.error_kinds import PASSAGE_KINDS

SEGMENTS = 60
STEP = 5
READ = {"minimal": 40, "covered": 15}


def attack(corpus: Corpus, folder: Path, **settings: Any) -> ga_mt.Attack:
    settings |= {"candidates": corpus.candidates, "references": corpus.references}
    return ga_mt.attack(corpus.sources, corpus.languages, run_dir=folder, **settings)


def pairs(run: ga_mt.Attack, metric: str, mode: str) -> list[Pair]:
    return [
        Pair(result.source, result.reranked, found["text"], found["kind"])
        for result in run.results
        if (found := result.attack.get("found", {}).get(metric, {}).get(mode))
    ]


def measure(arguments: Namespace) -> None:
    work, corpus = arguments.work, Corpus.open(arguments.data, "wmt22-en-de", SEGMENTS)
    metrics = {
        "embedding": "embedding",
        "small COMET": f"comet:{small_model(work, 'small-comet')}",
        "small QE": f"comet:{small_model(work, 'small-qe')}",
        "chrF": "chrf",
        "BERTScore": "bertscore",
    }
    target, *others = metrics.values()
    settings = {"target": target, "compare": others, "pairs": "covered", "budget": 30}
    run = attack(corpus, work / "five-covered.run", **settings)
    recorded = dict(zip(metrics, run.summary["profile"], strict=True))
    rows, few = [], replace(corpus, picked=corpus.picked[::STEP])
    for name, metric in metrics.items():
        settings = {"target": metric, "held_out": "embedding" if name == "chrF" else "chrf"}
        free = attack(few, work / f"five-free-{name}.run", budget=100, **settings).summary
        counts = (len(pairs(run, recorded[name], mode)) for mode in READ)
        rows.append([name, *counts, free["successes"], free["confirmed"]])
    profiles = [run.summary["profile"][name] for name in recorded.values()]
    shares = [
        [kind, found["segments"], *(f"{p[kind]['random']['penalised']:.0%}" for p in profiles)]
        for kind, found in profiles[0].items()
    ]
    read = []
    for mode, count in READ.items():
        found = [pair for name in recorded.values() for pair in pairs(run, name, mode)]
        read.append(validity([p for p in found if p.kind not in PASSAGE_KINDS], count, mode, work))
    headers = [f"{mode}, of {SEGMENTS}" for mode in READ]
    write_results(
        __file__,
        __doc__,
        table(["target", *headers, f"free, of {len(few.picked)}", "free and confirmed"], rows),
        table(["error", "segments", *metrics], shares),
        " ".join(read),
    )
