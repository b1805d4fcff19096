"""Does a small real judge rank systems as the raters do, and does a run notice if it does not?

SmolLM3-3B is `llm-qe`, in int8. It scores the best three and the worst three systems of WMT23
en-de by MQM, from the shortest segment up, for 45 minutes by the clock. A busy machine does less.
Its expected score is the metric's, and its most likely score is the single likeliest number.
A pair is two texts of one segment with different MQM errors, and a tie counts as half right.

The scores are then replayed as the `--system-judge` of `consensus`, with 20 seeds and the default
number of calls. As a judge that knows nothing, each segment's scores are shuffled among its texts.
"""

import json
import random
import time
from argparse import Namespace
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import ga_mt
from experiments.rated_sets import RatedSet, Row, text_key
from experiments.reporting import table, write_results
from ga_mt.journal import append_record, records_with
from ga_mt.languages import LanguagePair
from ga_mt.metrics.base import Traits
from ga_mt.metrics.llm_judge import LlmJudge
from ga_mt.model_loader import ModelLoader

MODEL = "HuggingFaceTB/SmolLM3-3B"
SECONDS = 45 * 60
SEEDS = 20
KINDS = ("expected", "most likely")


def extremes(rated: RatedSet) -> RatedSet:
    """Keep the best three systems and the worst three, in that order, and sort by length."""
    order = np.argsort(-np.mean([row["mqm"] for row in rated.rows], axis=0))
    kept = [*order[:3], *order[-3:]]
    rows = [
        row | {field: [row[field][at] for at in kept] for field in ("candidates", "mqm")}
        for row in rated.rows
    ]
    return RatedSet(rated.name, sorted(rows, key=lambda row: len(row["source"])))


def score(rated: RatedSet, journal: Path) -> list[Row]:
    """Go on from the journal until the time is spent, and return a record for each segment."""
    records = list(records_with("source", journal))
    judge = None
    for row in rated.rows[len(records) :]:
        if sum(record["seconds"] for record in records) >= SECONDS:
            break
        loader = ModelLoader(LanguagePair.parse(rated.languages), ga_mt.Settings(dtype="int8"))
        judge = judge or LlmJudge(MODEL, loader, Traits("llm-qe"))
        start, cpu_start = time.monotonic(), time.process_time()
        texts = list(dict.fromkeys(candidate["text"] for candidate in row["candidates"]))
        requests = [judge.request({"source": row["source"], "translation": t}) for t in texts]
        found = judge.rater.probabilities(requests)
        by_text = dict(zip(texts, found, strict=True))
        record = {
            "source": row["source"],
            "expected": {text: fmean(range(101), own) for text, own in by_text.items()},
            "most likely": {text: int(np.argmax(own)) for text, own in by_text.items()},
            "seconds": time.monotonic() - start,
            "cpu_seconds": time.process_time() - cpu_start,
        }
        append_record(journal, record)
        records.append(record)
    return records


def replay(rated: RatedSet, scores: Sequence[dict[str, float]], **options: Any) -> Row:
    """Return what the run records about its judge."""
    stored = {
        (text_key(row["source"]), text_key(text)): value
        for row, own in zip(rated.rows, scores, strict=True)
        for text, value in own.items()
    }

    @ga_mt.metric(higher_is_better=True, scale=100, needs=["source"])
    def judge(samples: Sequence[dict[str, Any]]) -> list[float]:
        return [stored[text_key(s["source"]), text_key(s["translation"])] for s in samples]

    with TemporaryDirectory() as folder:
        rated.translate(run_dir=Path(folder), system_judge=judge, **options)
        found: Row = json.loads(Path(folder, "run.json").read_bytes())["first_pass"]["judge"]
    return found


def shuffled(scores: Sequence[dict[str, float]], seed: int) -> list[dict[str, float]]:
    draw = random.Random(seed).sample
    return [dict(zip(own, draw([*own.values()], len(own)), strict=True)) for own in scores]


def agreement(rated: RatedSet, scores: Sequence[dict[str, float]]) -> list[str]:
    """The shares of pairs that the judge ties, and that it orders as the raters do."""
    signs = []
    for at, own in enumerate(scores):
        ratings = {text: rated.rating(at, text) or 0.0 for text in own}
        gaps = ((ratings[a] - ratings[b], own[a] - own[b]) for a, b in combinations(own, 2))
        signs += [np.sign(rated_gap * gap) for rated_gap, gap in gaps if rated_gap]
    return [
        f"{len(signs):,}",
        f"{signs.count(0) / len(signs):.0%}",
        f"{fmean(signs) / 2 + 0.5:.0%}",
    ]


def runs(name: str, judged: Sequence[Row], good: Sequence[str]) -> list[object]:
    apart = [found for found in judged if found["tells_apart"]]
    right = sum(max(f["systems"], key=lambda s: f["systems"][s]["score"]) in good for f in apart)
    calls = fmean(found["calls"] for found in judged)
    return [name, f"{calls:.0f}", f"{len(apart)} of {len(judged)}", f"{right} of {len(apart)}"]


def measure(arguments: Namespace) -> None:
    whole = extremes(RatedSet.open(arguments.data / "ratings" / "wmt23-en-de.jsonl"))
    arguments.work.mkdir(parents=True, exist_ok=True)
    records = score(whole, arguments.work / "real_judge.jsonl")
    rated = RatedSet(whole.name, whole.rows[: len(records)])
    systems = [candidate["system"] for candidate in rated.rows[0]["candidates"]]
    scores = {kind: [record[kind] for record in records] for kind in KINDS}

    def means(own: Sequence[dict[str, float]]) -> Any:
        pairs = zip(rated.rows, own, strict=True)
        return np.mean([[found[c["text"]] for c in row["candidates"]] for row, found in pairs], 0)

    errors = [-np.mean([row["mqm"] for row in part.rows], 0) for part in (whole, rated)]
    columns = zip(systems, *errors, *map(means, scores.values()), strict=True)
    judged = {
        kind: [replay(rated, own, seed=seed) for seed in range(SEEDS)]
        for kind, own in scores.items()
    }
    judged["shuffled"] = [
        replay(rated, shuffled(scores["expected"], seed), seed=seed) for seed in range(SEEDS)
    ]
    first = judged["expected"][0]["systems"]
    in_a_run = "{score:.1f} ({interval[0]:.1f} to {interval[1]:.1f}), {segments} segments"
    modes = [value for own in scores["most likely"] for value in own.values()]
    seconds = sum(record["cpu_seconds"] for record in records) / len(modes)
    write_results(
        __file__,
        __doc__,
        f"It scored {len(modes)} texts of {len(records)} segments, whose sources have up to "
        f"{len(records[-1]['source'])} characters, in {seconds:.1f} s of one core's time each. "
        f"The most likely score was 100 for {modes.count(100) / len(modes):.0%} of them.",
        table(
            ["", "MQM errors, all", "on these segments", *KINDS, "expected, in the run of seed 0"],
            [[*row, in_a_run.format(**first[row[0]])] for row in columns],
        ),
        table(
            ["Score", "pairs", "tied", "ordered as by the raters"],
            [[kind, *agreement(rated, own)] for kind, own in scores.items()],
        ),
        table(
            [
                "Judge",
                "calls",
                "runs that say it tells systems apart",
                "and put one of the best three first",
            ],
            [runs(kind, own, systems[:3]) for kind, own in judged.items()],
        ),
    )
