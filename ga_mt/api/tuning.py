"""Tune on one part of a development set, and measure the gain on the rest."""

import logging
import random
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE, paired_gain
from ga_mt.api import DEFAULT_HOLD_OUT, DEFAULT_OBJECTIVE, DEFAULT_TRIALS
from ga_mt.api.arguments import checked_names, checked_settings, input_from
from ga_mt.api.translation import prepare_translation
from ga_mt.errors import InputError
from ga_mt.formats.inputs import Input
from ga_mt.jobs.translate import TranslationJob
from ga_mt.metrics.registry import check_names_differ, parse_metrics
from ga_mt.plugins import NameOrFunction
from ga_mt.runner.executors import open_executor
from ga_mt.runner.manifest import Manifest, digest
from ga_mt.runner.progress import with_progress
from ga_mt.runner.run import describe_run, with_replies_in
from ga_mt.segment import Candidate, Segment
from ga_mt.settings import MACHINE_SETTINGS, Settings
from ga_mt.tuning.objective import TuningObjective, system_strengths
from ga_mt.tuning.outcome import Tuning, compare
from ga_mt.tuning.trials import SearchSpace, Trials

_LOG = logging.getLogger("ga_mt")
_FEWEST_SEGMENTS = 4
_LONGEST_BLOCK = 10


def tune(
    sources: Iterable[str],
    languages: str,
    *,
    references: Iterable[Iterable[str]],
    candidates: Iterable[Iterable[str | Candidate]] | None = None,
    pseudo_references: Iterable[Iterable[str]] | None = None,
    documents: Iterable[str] | None = None,
    settings: Settings | None = None,
    trials: int = DEFAULT_TRIALS,
    hold_out: float = DEFAULT_HOLD_OUT,
    objective: Iterable[NameOrFunction] = DEFAULT_OBJECTIVE,
    fixed: Iterable[str] = (),
    journal: str | Path | None = None,
    progress: bool = False,
) -> Tuning:
    """Find the settings that do best on a development set, as `ga-mt tune` does.

    Args:
        sources: The development set's sources.
        languages: The pair, such as "en-de".
        references: For each source, human translations to tune towards.
        candidates: For each source, translations to start from. By default a model makes them.
            To have systems weighed, give each as a `Candidate` whose `origin` names its system.
        pseudo_references: For each source, what the fitness compares with.
        documents: For each source, its document's id.
        settings: Where tuning starts; by default the `light` preset.
        trials: How many settings to try.
        hold_out: The share of the set that only measures the gain.
        objective: The metrics whose mean is maximised, after scaling each to 0-1.
        fixed: Names of settings to leave as they are. With "fitness" among them, chrF and BLEU
            are not added to the metrics that are weighed.
        journal: A file in which to keep the trials, so that the same call resumes them.
        progress: Show a progress bar.
    """
    fixed = checked_names("fixed", fixed)
    if unknown := [name for name in fixed if name not in Settings.model_fields]:
        raise InputError(f"fixed must be a list of settings' names, and {unknown[0]!r} is none")
    if not (objective := checked_names("objective", objective)):
        raise InputError("objective must be a list of names or functions")
    given = input_from(sources, candidates, pseudo_references, references, None, documents)
    how = checked_settings(settings), trials, hold_out, objective, fixed, journal, progress
    return run_tuning(given, languages, *how)


def split(
    segments: Sequence[Segment], share: float, seed: int
) -> tuple[list[Segment], list[Segment]]:
    """Return the tuning and the held-out part. Documents stay whole, and where that would be far
    from the share, or there are none, a few neighbours stay together."""
    size = max(1, min(_LONGEST_BLOCK, len(segments) // 50))
    lengths, room = Counter(s.document for s in segments), min(share, 1 - share) * len(segments)
    blocks = [
        s.document if s.document and lengths[s.document] <= room else at // size
        for at, s in enumerate(segments)
    ]
    sizes, held, missing = Counter(blocks), set[str | int](), share * len(segments)
    for block in random.Random(seed).sample(list(sizes), len(sizes))[:-1]:
        if not held or sizes[block] <= 2 * missing:
            held.add(block)
            missing -= sizes[block]
    parts: tuple[list[Segment], list[Segment]] = [], []
    for block, segment in zip(blocks, segments, strict=True):
        parts[block in held].append(segment)
    return parts


def run_tuning(
    given: Input,
    languages: str,
    settings: Settings,
    trials: int,
    hold_out: float,
    objective: Sequence[NameOrFunction],
    fixed: Collection[str],
    journal: str | Path | None,
    progress: bool = False,
) -> Tuning:
    if trials < 1:
        raise InputError(f"--trials must be at least 1, not {trials}")
    if not 0 < hold_out < 1:
        raise InputError(f"--hold-out must be between 0 and 1, not {hold_out}")
    job, segments = prepare_translation(given, languages, settings)
    job = _for_trials(job, objective, () if "fitness" in fixed else ("chrf", "bleu"))
    start, segments = job.settings, _with_references(segments)
    seen, unseen = split(segments, hold_out, start.seed)
    weights = {spec.name: weight for spec, weight in job.fitness.items()}
    has_floor = not all(spec.is_string for spec in job.fitness)
    space = SearchSpace(start, weights, system_strengths(job, seen), fixed, has_floor=has_floor)
    manifest = describe_run(job, segments)
    name = _study_name(manifest, [*space.ranges], hold_out, [s.name for s in job.held_out])
    study = Trials(space, Path(journal) if journal else None, name, start.seed)
    done, count = study.finished, max(study.finished, trials)
    if done:
        _LOG.info("%s already holds %d of %d trials", journal, done, count)

    kept = with_replies_in(Path(f"{journal}.replies"), start) if journal else start
    with open_executor(replace(job, settings=kept), manifest["models"]) as executor:
        judge = TuningObjective(job, executor, segments)
        for _ in with_progress(study.run(judge, seen, count), count, done, progress, unit="trial"):
            pass
        outcome = _judge(judge, start, study.best, seen, unseen)
    # Without a model, n only says how this set's files are laid out.
    portable = outcome.settings.model_copy(update={} if job.sampler else {"n": None})
    return replace(outcome, settings=portable)


def _for_trials(
    job: TranslationJob, objective: Sequence[NameOrFunction], more: Sequence[str]
) -> TranslationJob:
    """Put the `more` metrics that a trial may weigh in the fitness, and hold the objective out."""
    # A held-out metric or a veto that entered the fitness would make the file unusable.
    taken = {*job.fitness, *job.held_out, job.veto}
    extra = {s: 0.0 for s in parse_metrics(more, job.settings, job.languages) if s not in taken}
    held_out = parse_metrics(objective, job.settings, job.languages)
    job = replace(job, fitness={**job.fitness, **extra}, held_out=held_out, language_model=None)
    check_names_differ(job.metrics)
    return job


def _with_references(segments: Sequence[Segment]) -> list[Segment]:
    cleaned = (replace(s, references=tuple(filter(str.strip, s.references))) for s in segments)
    usable = [segment for segment in cleaned if segment.references and segment.source.strip()]
    if len(usable) < _FEWEST_SEGMENTS:
        raise InputError(
            f"tuning needs at least {_FEWEST_SEGMENTS} segments with a human reference, and "
            f"hundreds to mean much, but {len(usable)} have one; give references with -r"
        )
    if lacking := len(segments) - len(usable):
        _LOG.warning("left out %d segments with no source or reference", lacking)
    return usable


def _study_name(manifest: Manifest, *choices: object) -> str:
    """Trials count only towards a search on the same data, from the same start."""
    settings = {k: v for k, v in manifest["settings"].items() if k not in MACHINE_SETTINGS}
    described = {key: value for key, value in manifest.items() if key != "dictionary_coverage"}
    return digest([[described | {"settings": settings}, *choices]])


def _judge(
    objective: TuningObjective,
    start: Settings,
    tuned: Settings,
    seen: Sequence[Segment],
    unseen: Sequence[Segment],
) -> Tuning:
    """The held-out part has no say in the choice, since its gain would then be overestimated."""
    before, after = objective.statistics(start, seen), objective.statistics(tuned, seen)
    if objective.value(after.sum(axis=0)) <= objective.value(before.sum(axis=0)):
        tuned, after = start, before
    held_before = objective.statistics(start, unseen)
    held_after = held_before if tuned is start else objective.statistics(tuned, unseen)
    test = paired_gain(held_before, held_after, objective.value)
    if tuned is start:
        verdict = "No trial beat the starting settings, so the file holds those."
    elif test["gain"] <= 0:
        verdict = "The tuned settings did no better on the held-out part; keep the starting ones."
    elif test["interval"][0] <= 0 or len(unseen) < FEWEST_FOR_SIGNIFICANCE:
        verdict = "The gain on the held-out part may be chance; more segments would tell."
    else:
        verdict = "The gain holds on the held-out part."
    comparisons = compare(objective, "tuning", before, after)
    comparisons += compare(objective, "held out", held_before, held_after)
    return Tuning(tuned, comparisons, verdict)
