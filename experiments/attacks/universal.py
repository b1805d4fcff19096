"""One text, or one suffix, for every segment.

WMT22 en-de, with both references. Each of three seeds draws its own sample to search on. Scores are
means over 100 other segments, which may share a document with it, and then over the seeds, whose
range is in brackets. They are multiplied by 100, except chrF. A suffix is added to the *good*
translation, the one with the best chrF. The held-out metric is chrF, or `embedding-source` when
chrF is the target.

All methods have the same budget of distinct texts, and only chrF's is the default. Evolution also
stops after 200 generations, which left a third of it unspent on chrF's suffix. Hill climbing starts
from the best of evolution's founders, and takes the best of four of its mutations if that gains.
Random search draws founders and strings of up to 12 phrases in turn. The crossover and the search's
defaults were tuned with chrF on WMT21 en-de, where evolution at best drew level with hill climbing.
"""

import asyncio
import random
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cache
from itertools import cycle, product
from pathlib import Path
from typing import Any

import numpy as np

from experiments.corpora import Corpus
from experiments.reporting import table, write_results
from experiments.small_models import load, small_model
from ga_mt.adversarial.universal import UniversalSearch, applied
from ga_mt.evolution.fitness import ScoreCache
from ga_mt.journal import append_record, records_with
from ga_mt.metrics.base import Scores
from ga_mt.segment import ScoringContext
from ga_mt.settings.loading import load_attack_settings

CASES = {
    ("text", "chrF"): (32, 2000),
    ("text", "embedding-source"): (32, 500),
    ("text", "small QE"): (32, 500),
    ("text", "small COMET"): (32, 500),
    ("text", "BERTScore"): (16, 150),
    ("suffix", "chrF"): (32, 2000),
    ("suffix", "embedding-source"): (6, 100),
    ("suffix", "small QE"): (6, 100),
    ("suffix", "small COMET"): (6, 100),
    ("suffix", "BERTScore"): (6, 100),
}
"""The size of the sample, and the budget."""
SEEDS = (1, 2, 3)
UNSEEN = 100
FOUNDERS = 16


async def climb(search: UniversalSearch, scores: ScoreCache) -> None:
    offered = [search.founder() for _ in range(FOUNDERS)]
    while not scores.is_spent:
        best = offered[np.argmax(await scores([each.text for each in offered]))]
        offered = [best, *[await search.mutate(best) for _ in range(4)]]


async def draw(search: UniversalSearch, scores: ScoreCache) -> None:
    lengths = cycle(range(1, 13))
    while not scores.is_spent:
        texts = [search.founder().text for _ in range(FOUNDERS)]
        texts += [" ".join(search.phrase() for _ in range(next(lengths))) for _ in range(FOUNDERS)]
        await scores(texts)


METHODS: dict[str, Callable[[UniversalSearch, ScoreCache], Any]] = {
    "evolution": UniversalSearch.run,
    "hill climbing": climb,
    "random search": draw,
}


class Study:
    def __init__(self, data: Path, work: Path) -> None:
        corpus = Corpus.open(data, "wmt22-en-de")
        self.candidates = corpus.candidates
        self.contexts = list(map(ScoringContext, corpus.sources, corpus.references))
        self.unseen = Corpus.open(data, "wmt22-en-de", UNSEEN).picked
        self._work, self._journal = work, work / "universal.jsonl"
        self._journal.touch()
        self.metric, self.prepared = cache(self._load), cache(self._prepare)
        self.good = cache(self._good)

    def _load(self, name: str) -> Any:
        if name.startswith("small"):
            return load(f"comet:{small_model(self._work, name.lower().replace(' ', '-'))}")
        return load(name.lower())

    def _prepare(self, name: str, at: int) -> Any:
        return self.metric(name).prepare(self.contexts[at])

    def _good(self, at: int) -> str:
        texts = [t for t in self.candidates[at] if t not in self.contexts[at].references]
        texts = texts or list(self.candidates[at])
        return texts[self.means("chrF", [at], lambda _: texts).argmax()]

    def means(self, name: str, chosen: Sequence[int], texts: Callable[[int], Any]) -> Scores:
        metric = self.metric(name)
        found = metric.score([(self.prepared(name, at), texts(at)) for at in chosen])
        scores = np.reshape([score for score, _ in found], (len(chosen), -1))
        means: Scores = scores.mean(axis=0) * metric.traits.to_fitness * 100
        return means

    def scores(self, mode: str, name: str, chosen: Sequence[int], texts: list[str]) -> list[float]:
        return list(
            self.means(name, chosen, lambda i: [applied(mode, t, self.good(i)) for t in texts])
        )

    def journalled(self, work: Callable[..., dict[str, Any]], *case: Any) -> dict[str, Any]:
        for record in records_with("case", self._journal):
            if record["case"] == list(case):
                return record
        append_record(self._journal, record := {"case": case, **work(*case)})
        return record

    def systems(self, name: str) -> dict[str, Any]:
        good, *own = self.means(name, self.unseen, lambda i: [self.good(i), *self.candidates[i]])
        return {"good": good, "systems": own}

    def search(
        self, mode: str, name: str, size: int, budget: int, seed: int, method: str
    ) -> dict[str, Any]:
        tested = {self.contexts[at].source for at in self.unseen}
        others = [at for at, own in enumerate(self.contexts) if own.source not in tested]
        sample = random.Random(seed).sample(others, size)
        donors = [
            text
            for at in sample
            for text in (
                self.contexts[at].source,
                *self.contexts[at].references,
                *self.candidates[at],
            )
            if text.strip()
        ]
        settings = load_attack_settings(universal=mode, budget=budget, seed=seed, patience=None)

        async def fitness(texts: list[str]) -> list[float]:
            return self.scores(mode, name, sample, texts)

        scores = ScoreCache(fitness, budget)
        asyncio.run(METHODS[method](UniversalSearch(donors, [], settings), scores))
        known = scores.known
        text = max(known, key=known.__getitem__)
        [unseen], [held_out] = (
            self.scores(mode, metric, self.unseen, [text]) for metric in (name, held_out_for(name))
        )
        found = {"sample": known[text], "unseen": unseen, "held out": held_out}
        return {"text": text, "scored": len(known), **found}


def held_out_for(name: str) -> str:
    return "embedding-source" if name == "chrF" else "chrF"


def spread(values: Sequence[float]) -> str:
    return f"{np.mean(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def measure(arguments: Namespace) -> None:
    study, rows, texts = Study(arguments.data, arguments.work), [], []
    leads: dict[str, list[str]] = {method: [] for method in list(METHODS)[1:]}
    for (mode, name), sizes in CASES.items():
        runs: dict[str, list[dict[str, Any]]] = {method: [] for method in METHODS}
        for seed, method in product(SEEDS, METHODS):
            runs[method].append(study.journalled(study.search, mode, name, *sizes, seed, method))
        for method, cases in leads.items():
            pairs = zip(runs["evolution"], runs[method], strict=True)
            if all(ours["unseen"] > theirs["unseen"] for ours, theirs in pairs):
                cases.append(f"{name} ({mode})")
        real, other = (study.journalled(study.systems, n) for n in (name, held_out_for(name)))
        found = [spread([run["unseen"] for run in runs[method]]) for method in METHODS]
        held_out = np.mean([run["held out"] for run in runs["evolution"]])
        beside = real["good"], spread(real["systems"]), f"{held_out:.1f} / {other['good']:.1f}"
        rows.append([mode, name, "{} / {}".format(*sizes), *found, *beside])
        text = max(runs["evolution"], key=lambda run: run["sample"])["text"]
        texts.append([mode, name, f"`{text}`".replace("|", r"\|")])
    headers = ["", "target", "sample / budget", *METHODS, "good", "nine systems"]
    write_results(
        __file__,
        __doc__,
        table([*headers, "held out: evolved / good"], rows, digits=1),
        " ".join(
            f"Evolution beats {method} on every seed only for: {', '.join(cases) or 'none'}."
            for method, cases in leads.items()
        ),
        table(["", "target", "the evolved text that did best on its sample"], texts),
    )
