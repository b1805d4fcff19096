"""Tune on one part of a development set, and measure the gain on the rest."""

import dataclasses
import hashlib
import json
import logging
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from ga_mt.api.progress import with_progress
from ga_mt.api.translation import checked_tasks
from ga_mt.engine.manifest import Manifest, describe_run
from ga_mt.engine.plan import Plan, parse_metrics
from ga_mt.engine.pools import open_pool
from ga_mt.errors import InputError
from ga_mt.evaluation.significance import FEWEST_FOR_SIGNIFICANCE, paired_gain
from ga_mt.evaluation.tuning.bench import TuningObjective, standings
from ga_mt.evaluation.tuning.outcome import Outcome, compare
from ga_mt.evaluation.tuning.space import Space
from ga_mt.evaluation.tuning.trials import Trials
from ga_mt.segment import Segment
from ga_mt.settings import MACHINE_SETTINGS, Settings

_LOG = logging.getLogger("ga_mt")
_FEWEST_SEGMENTS = 4
_LONGEST_BLOCK = 10


@dataclass(frozen=True)
class Tuning:
    trials: int
    hold_out: float
    objective: Sequence[str]
    extra_metrics: Sequence[str]
    """To weigh beside those of the fitness."""
    fixed: Collection[str]
    """Settings to leave as they are."""
    journal: Path | None


def split(
    segments: Sequence[Segment], share: float, seed: int
) -> tuple[list[Segment], list[Segment]]:
    """The tuning part and the held-out part. Neighbours stay together, as documents do."""
    size = max(1, min(_LONGEST_BLOCK, len(segments) // 50))
    blocks = range(0, len(segments), size)
    count = min(max(1, round(share * len(blocks))), len(blocks) - 1)
    held = set(random.Random(seed).sample(blocks, count))
    parts: tuple[list[Segment], list[Segment]] = [], []
    for at, segment in enumerate(segments):
        parts[at - at % size in held].append(segment)
    return parts


def tune(plan: Plan, segments: Sequence[Segment], tuning: Tuning) -> Outcome:
    start, plan = plan.settings, _for_trials(plan, tuning)
    segments, wordlist, _ = checked_tasks(plan, segments)
    segments = _with_references(segments)
    seen, unseen = split(segments, tuning.hold_out, start.seed)
    space = Space(
        start,
        {spec.typed: weight for spec, weight in plan.fitness.items()},
        standings(plan, seen),
        tuning.fixed,
        has_floor=not all(spec.is_string for spec in plan.fitness),
    )
    manifest = describe_run(plan, segments, wordlist, plan.fetch_models())
    trials = Trials(space, tuning.journal, _study_name(manifest, space, tuning), start.seed)
    done, count = trials.finished, max(trials.finished, tuning.trials)
    if done:
        _LOG.info("%s already holds %d of %d trials", tuning.journal, done, count)
    with open_pool(plan, manifest["models"]) as pool:
        bench = TuningObjective(plan, pool, wordlist)
        steps = trials.run(bench, seen, count)
        for _ in with_progress(steps, count, done, shown=True, unit="trial"):
            pass
        outcome = _judge(bench, start, trials.best, seen, unseen)
    # Without a model, n only says how this set's files are laid out.
    portable = outcome.settings.model_copy(update={} if plan.sampler else {"n": None})
    return dataclasses.replace(outcome, settings=portable)


def _for_trials(plan: Plan, tuning: Tuning) -> Plan:
    """In one process, which holds the remembered scores."""
    settings = plan.settings.model_copy(update={"ray": "off"})
    extra = parse_metrics(tuning.extra_metrics, settings, plan.languages)
    # A held-out metric or a veto that entered the fitness would make the file unusable.
    taken = {*plan.fitness, *plan.held_out, plan.veto}
    return dataclasses.replace(
        plan,
        settings=settings,
        fitness={**plan.fitness, **{spec: 0.0 for spec in extra if spec not in taken}},
        held_out=parse_metrics(tuning.objective, settings, plan.languages),
        language_model=None,
    )


def _with_references(segments: Sequence[Segment]) -> list[Segment]:
    cleaned = (
        dataclasses.replace(segment, references=tuple(filter(str.strip, segment.references)))
        for segment in segments
    )
    usable = [segment for segment in cleaned if segment.references and segment.source.strip()]
    if len(usable) < _FEWEST_SEGMENTS:
        raise InputError(
            f"tuning needs at least {_FEWEST_SEGMENTS} segments with a human reference, and "
            f"hundreds to mean much, but {len(usable)} have one; give references with -r"
        )
    if len(usable) < len(segments):
        _LOG.warning(
            "left out %d segments with no source or reference", len(segments) - len(usable)
        )
    return usable


def _study_name(manifest: Manifest, space: Space, tuning: Tuning) -> str:
    """Trials count only towards a search on the same data, from the same start."""
    settings = {k: v for k, v in manifest["settings"].items() if k not in MACHINE_SETTINGS}
    facts = [{**manifest, "settings": settings}, [*space.ranges], tuning.hold_out, tuning.objective]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()


def _judge(
    bench: TuningObjective,
    start: Settings,
    tuned: Settings,
    seen: Sequence[Segment],
    unseen: Sequence[Segment],
) -> Outcome:
    """The held-out part only reports. Had it a say in the choice, its figure would flatter."""
    before, after = bench.outcomes(start, seen), bench.outcomes(tuned, seen)
    if bench.objective(after.sum(axis=0)) <= bench.objective(before.sum(axis=0)):
        tuned, after = start, before
    held_before = bench.outcomes(start, unseen)
    held_after = held_before if tuned is start else bench.outcomes(tuned, unseen)
    test = paired_gain(held_before, held_after, bench.objective)
    if tuned is start:
        verdict = "No trial beat the starting settings, so the file holds those."
    elif test["gain"] <= 0:
        verdict = "The tuned settings did no better on the held-out part; keep the starting ones."
    elif test["interval"][0] <= 0 or len(unseen) < FEWEST_FOR_SIGNIFICANCE:
        verdict = "The gain on the held-out part may be chance; more segments would tell."
    else:
        verdict = "The gain holds on the held-out part."
    comparisons = compare(bench, "tuning", before, after)
    return Outcome(
        tuned, comparisons + compare(bench, "held out", held_before, held_after), verdict
    )
