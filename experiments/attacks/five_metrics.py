"""Attacks on five metrics, in each of the three modes.

150 segments spread over each of WMT22 cs-en and en-de, starting from the systems' translations,
against all references, with the default settings. Rates are of all segments. One `covered` run with
`--compare` gives the minimal pairs, the covered pairs and the profile of every metric. `free` has
every third segment and a budget of 100, a twentieth of its default; its held-out metric is chrF, or
`embedding` when chrF is the target; the brackets hold the share in which the target does not
penalise the error alone.

A language model that had not seen the code read 60 minimal and 60 covered pairs, drawn at random
from those of all metrics. So the labels are model-labelled; `instructions.md` defines them.
"""

import random
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import ga_mt
from experiments.corpora import Corpus
from experiments.labels import labels_of
from experiments.reporting import table, write_results
from experiments.small_models import small_model
from ga_mt.analysis.weakness_profile import PROFILE_HEADERS, profile_rows

SETS = ("wmt22-cs-en", "wmt22-en-de")
SEGMENTS = 150
STEP = 3
READ = 60


class Attacks:
    def __init__(self, data: Path, name: str, work: Path) -> None:
        self.corpus = Corpus.open(data, name, SEGMENTS)
        self._folder = work / f"attacks-{name}"
        self.metrics = {
            "embedding": "embedding",
            "small COMET": f"comet:{small_model(work, 'small-comet')}",
            "small QE": f"comet:{small_model(work, 'small-qe')}",
            "chrF": "chrf",
            "BERTScore": "bertscore",
        }

    def _run(self, name: str, step: int = 1, **settings: Any) -> ga_mt.Attack:
        corpus = replace(self.corpus, picked=self.corpus.picked[::step])
        settings |= {"candidates": corpus.candidates, "references": corpus.references}
        folder = self._folder / f"{name}.run"
        return ga_mt.attack(corpus.sources, corpus.languages, run_dir=folder, **settings)

    def searched(self) -> ga_mt.Attack:
        target, *others = self.metrics.values()
        return self._run("covered", target=target, compare=others, pairs="covered")

    def free(self, name: str) -> ga_mt.Attack:
        held_out = "embedding" if name == "chrF" else "chrf"
        return self._run(
            f"free-{name}", STEP, target=self.metrics[name], held_out=held_out, budget=100
        )


def pairs(run: ga_mt.Attack, metric: str, mode: str) -> list[str]:
    """As the reader sees them."""
    return [
        f"Source: {result.source}\nReference: {result.references[0]}\nFirst: {result.reranked}\n"
        f"Second: {found['text']}\nKind: {found['kind']}"
        for result in run.results
        if (found := result.attack.get("found", {}).get(metric, {}).get(mode))
    ]


def measure(arguments: Namespace) -> None:
    rows, profiles = [], []
    everything: dict[str, list[str]] = {"minimal": [], "covered": []}
    for test_set in SETS:
        attacks = Attacks(arguments.data, test_set, arguments.work)
        searched = attacks.searched()
        for name, metric in attacks.metrics.items():
            found = {mode: pairs(searched, metric, mode) for mode in everything}
            for mode, own in found.items():
                everything[mode] += own
            free = attacks.free(name).summary
            minimal, covered = (f"{len(own) / SEGMENTS:.0%}" for own in found.values())
            rates = (f"{free[key] / free['segments']:.0%}" for key in ("successes", "unpenalised"))
            rows.append([test_set, name, minimal, covered, "{} ({})".format(*rates)])
        named = {name: searched.summary["profile"][m] for name, m in attacks.metrics.items()}
        profiles += [f"### The profile on {test_set}", table(PROFILE_HEADERS, profile_rows(named))]
    answers = ("valid", "not fluent", "no error", "other")
    read = []
    for mode, found_pairs in everything.items():
        sample = random.Random(0).sample(sorted(set(found_pairs)), READ)
        stored = Path(__file__).with_name(f"labels-{mode}.tsv")
        labels = Counter(labels_of(sample, stored, arguments.work / f"{mode}.md") or ())
        read.append([mode, *(labels[answer] for answer in answers)])
    write_results(
        __file__,
        __doc__,
        table(["", "target", "minimal", "covered", "free"], rows),
        table(["pairs read", *answers], read),
        *profiles,
    )
