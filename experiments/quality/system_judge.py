"""A held-out judge of systems, by human ratings of the candidate that is chosen.

Published scores are replayed as plug-ins, so no QE model or LLM was run. The QE is CometKiwi (XL on
WMT22 and WMT25). Each figure is the mean of 20 seeds, with `--generations 0`. *Ratings* are the
raters' scores of 60 segments, which are then left out of every figure in their row. WMT25 en-ru has
200 paragraphs, each with 8 of 18 systems. Its *gap* runs from a random choice to the best system
present in each segment, in hindsight. The constants were set on these four sets.

The runs take the product's first pass and weights, and then the vote from stored agreements. The
column *whole* runs all of `translate` instead, with its guards and health check.
"""

import dataclasses
import json
import logging
import random
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from matplotlib.figure import Figure
from rapidfuzz import fuzz

import ga_mt
from experiments.rated_sets import RatedSet, quality_scores
from experiments.reporting import table, write_results
from ga_mt.api.arguments import input_from
from ga_mt.api.translation import prepare_translation
from ga_mt.inference.client import ModelClient
from ga_mt.jobs.translate import TranslationJob
from ga_mt.journal import append_record, records_with
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import load_string_metric
from ga_mt.runner.run import RunOptions, run_job
from ga_mt.segment import Record, ScoringContext, Segment

SEEDS, RATED = range(20), 60
QE = "CometKiwi-XL"
LLMS = ("GEMBA-ESA-CMDA", "GEMBA-ESA-GPT4.1")
CALLS = (100, 200, 400, None)
OLDER = (
    "more-ratings/wmt22-en-de.jsonl.gz",
    "ratings/wmt23-en-de.jsonl",
    "ratings/wmt23-zh-en.jsonl",
)


def nearest(text: str, texts: Iterable[str]) -> str:
    return max(texts, key=lambda other: fuzz.ratio(text, other))


class StoredVote(TranslationJob):
    command = "vote"
    agreements: ClassVar[list[Any]] = []

    async def run(self, segment: Segment, models: ModelClient) -> Record:
        candidates, learnt, factors = segment.candidates, self.first_pass_result, None
        if self.trust and "standings" in learnt:
            weigher = self._trust_pass(self.trust, learnt)
            rows, _ = await weigher.scores(segment.source, candidates, models)
            [factors], _ = weigher.weigh(candidates, rows)
        votes = np.average(self.agreements[segment.index], axis=0, weights=factors)
        return {"output": candidates[votes.argmax()].text}


@dataclasses.dataclass
class Replay:
    rated: RatedSet
    work: Path
    calls: Counter[str] = dataclasses.field(default_factory=Counter)

    @cached_property
    def texts(self) -> list[list[str]]:
        return [[c["text"] for c in row["candidates"]] for row in self.rated.rows]

    @cached_property
    def agreements(self) -> list[Any]:
        pair = LanguagePair.parse(self.rated.languages)
        metrics = [load_string_metric(name, pair) for name in ("chrf", "bleu")]
        return [
            np.array(
                [
                    sum(m.bind(ScoringContext.pseudo("", [one]))(texts) for m in metrics)
                    for one in texts
                ]
            )
            for texts in self.texts
        ]

    def metric(self, name: str, seed: int) -> Any:
        stored = defaultdict[str, dict[str, float]](dict)
        for row, texts in zip(self.rated.rows, self.texts, strict=True):
            made_up = (
                {"random": [random.Random(f"{seed}{t}").random() for t in texts]}
                if name == "random"
                else {"constant": [1.0] * len(texts)}
            )
            scores = made_up.get(name) or quality_scores(row, name)
            stored[row["source"]].update(zip(texts, scores, strict=True))

        def replayed(samples: Sequence[dict[str, Any]]) -> list[float]:
            self.calls[name] += len(samples)
            # The product may have taken a chat model's wrapper off a text.
            known = ((stored[s["source"]], s["translation"]) for s in samples)
            return [own[text if text in own else nearest(text, own)] for own, text in known]

        replayed.__name__ = replayed.__qualname__ = "estimate" if name == QE else "judge"
        return ga_mt.metric(higher_is_better=True, scale=1, needs=["source"])(replayed)

    def once(
        self, trust: str, judge: str, seed: int, calls: int | None, whole: bool
    ) -> list[float]:
        """Return the chosen, a random and the best system's mean rating, and the two calls."""
        rows, self.calls = self.rated.rows, Counter()
        human = [row.get("human") or row["mqm"] for row in rows]
        pools = self.pools
        options: dict[str, Any] = {
            "trust": self.metric(QE, seed) if trust == "QE" else trust or None
        }
        seen = (
            set(random.Random(seed).sample(range(len(rows)), RATED))
            if judge in ("ratings", "references")
            else set()
        )
        references = None
        if judge == "ratings":
            options["ratings"] = self.work / "ratings.tsv"
            lines = (
                f"{at + 1}\t{c.origin}\t{h}\n"
                for at in seen
                for c, h in zip(pools[at], human[at], strict=True)
            )
            options["ratings"].write_text("".join(lines))
        elif judge == "references":
            references = [row["references"][: at in seen] for at, row in enumerate(rows)]
        elif judge:
            options |= {"system_judge": self.metric(judge, seed), "system_judge_calls": calls}
        settings = ga_mt.load_settings(
            "consensus", generations=0, seed=seed, guards=whole, health_check=whole, **options
        )
        outputs = self.choose(settings, references)
        by_system = defaultdict(list)
        for pool, scores in zip(pools, human, strict=True):
            for candidate, score in zip(pool, scores, strict=True):
                by_system[candidate.origin].append(score)
        means = {system: np.mean(scores) for system, scores in by_system.items()}
        found: list[Any] = []
        for at in (at for at in range(len(rows)) if at not in seen):
            # A repair has no rating of its own, so it gets that of the nearest candidate.
            chosen = nearest(outputs[at], self.texts[at])
            best = np.argmax([means[candidate.origin] for candidate in pools[at]])
            found.append(
                (
                    self.rated.rating(at, chosen),
                    np.mean(human[at]),
                    human[at][best],
                    self.unpruned[at],
                )
            )
        share = self.calls[QE] / sum(len(set(texts)) for texts in self.texts)
        return [*np.mean(found, axis=0), share, self.calls[judge]]

    @cached_property
    def unpruned(self) -> list[float]:
        """The ratings of what trust chooses with every candidate scored, and with no judge."""
        settings = ga_mt.load_settings(
            "consensus", generations=0, guards=False, health_check=False, trust="given"
        )
        return [self.rated.rating(*pair) or 0.0 for pair in enumerate(self.choose(settings))]

    @cached_property
    def pools(self) -> list[list[ga_mt.Candidate]]:
        return [
            [
                ga_mt.Candidate(c["text"], c["system"], quality=q)
                for c, q in zip(row["candidates"], quality_scores(row, QE), strict=True)
            ]
            for row in self.rated.rows
        ]

    def choose(self, settings: ga_mt.Settings, references: Any = None) -> list[str]:
        sources, languages = [row["source"] for row in self.rated.rows], self.rated.languages
        if settings.guards:
            return ga_mt.translate(
                sources, languages, candidates=self.pools, settings=settings
            ).outputs
        given = input_from(sources, self.pools, None, references, None, None)
        job, segments = prepare_translation(given, languages, settings)
        StoredVote.agreements = self.agreements
        with run_job(StoredVote(**vars(job)), segments, RunOptions()) as folder:
            return [record["output"] for record in folder.records()]

    def mean(self, trust: str, judge: str, calls: int | None = None, whole: bool = False) -> Any:
        journal, found = self.work / "system_judge.jsonl", []
        known = {record["key"]: record["found"] for record in records_with("key", journal)}
        for seed in SEEDS if trust == "QE" or judge else [0]:
            key = json.dumps([self.rated.name, trust, judge, seed, calls, whole])
            if key not in known:
                known[key] = self.once(trust, judge, seed, calls, whole)
                append_record(journal, {"key": key, "found": known[key]})
            found.append(known[key])
        return np.mean(found, axis=0)


def gap(found: Sequence[float]) -> float:
    return (found[0] - found[1]) / (found[2] - found[1])


def newest(replay: Replay) -> str:
    judges, rows = (*LLMS, "ratings"), []
    for trust, judge in [("", ""), ("QE", ""), *product(("QE", ""), judges)]:
        found = replay.mean(trust, judge)
        name = " + ".join(filter(None, [trust, judge])) or "equal votes"
        whole = f"{gap(replay.mean(trust, judge, whole=True)):.0%}" if trust and judge else ""
        calls = f"{found[4]:.0%}" * bool(trust), f"{found[5]:.0f}" * (judge in LLMS)
        rows.append([name, found[0], f"{gap(found):.0%}", whole, *calls])
    _, chance, best, *_ = replay.mean("", "")
    rows = [["at random", chance, "0%"], *rows, ["best system", best, "100%"]]
    headers = ["ESA score", "gap closed", "whole", "texts that QE scored", "judge's calls"]
    return table(["WMT25 en-ru", *headers], [[*row, "", "", ""][:6] for row in rows], 1)


def older(replays: Sequence[Replay]) -> str:
    def cell(replay: Replay, judge: str) -> str:
        if judge == "MetricX-23-QE" and "22" in replay.rated.name:
            judge += "-XXL"
        if "25" in replay.rated.name and judge not in ("", "random", "constant"):
            return ""
        chosen, _, _, unpruned, share, _ = replay.mean("QE", judge)
        return f"{abs(chosen):.2f} ({chosen / unpruned - 1:+.1%}), {share:.0%}"

    judges = ("", "MetricX-23-QE", "ratings", "references", "random", "constant")
    rows = [[judge or "none", *(cell(replay, judge) for replay in replays)] for judge in judges]
    return table(["judge", *(replay.rated.name for replay in replays)], rows)


def plot(replay: Replay) -> str:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for judge, colour in zip(LLMS, ("C0", "C1"), strict=True):
        for trust, line in (("QE", "-"), ("", "--")):
            found = [replay.mean(trust, judge, calls) for calls in CALLS]
            label = judge + (" with CometKiwi" if trust else " alone")
            axes.plot(
                [f[5] for f in found],
                [100 * gap(f) for f in found],
                f"{colour}o{line}",
                label=label,
            )
    axes.set(
        xlabel="calls of the judge",
        ylabel="% of the gap closed",
        title="WMT25 en-ru",
        ylim=(0, 105),
    )
    axes.legend()
    figure.savefig(Path(__file__).with_name("judge_calls.png"), dpi=100)
    return "![The gap closed, against the judge's calls](judge_calls.png)"


def measure(arguments: Namespace) -> None:
    logging.getLogger("ga_mt").setLevel(logging.ERROR)
    arguments.work.mkdir(parents=True, exist_ok=True)
    paths = (*OLDER, "strong-systems/wmt25-en-ru.jsonl.gz")
    replays = [Replay(RatedSet.open(arguments.data / path), arguments.work) for path in paths]
    write_results(
        __file__,
        __doc__,
        newest(replays[-1]),
        plot(replays[-1]),
        "### What the judge and the pruning cost where QE is sound",
        "Each cell has the MQM errors (on WMT25, the ESA score), their change from scoring every "
        "candidate with no judge, and the share of the distinct texts that QE scored. *References* "
        "is the automatic judge: chrF on 60 segments.",
        older(replays),
    )
