"""Attack a metric, and see whether other metrics fall for the same pairs."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ga_mt.adversarial.good_translation import names_in
from ga_mt.analysis.attack_summary import finish_attack
from ga_mt.analysis.challenge_set import aces_row
from ga_mt.api.arguments import input_from, listed, run_options
from ga_mt.api.scoring import score
from ga_mt.api.translation import FinishedRun
from ga_mt.errors import InputError
from ga_mt.formats.aces import COLUMNS, read_aces, score_columns
from ga_mt.formats.inputs import Input
from ga_mt.jobs.attack import AttackJob
from ga_mt.jobs.error_pairs import ErrorPairJob
from ga_mt.languages import LanguagePair
from ga_mt.plugins import NameOrFunction
from ga_mt.runner.run import run_job
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Candidate, Result, Segment
from ga_mt.settings import AttackSettings, Settings, load_attack_settings

_ALL_KINDS = "all"


@dataclass(frozen=True)
class Attack(FinishedRun):
    @property
    def successes(self) -> list[Result]:
        """In each, `reranked` is the good translation and `output` the adversarial one."""
        return [result for result in self.results if result.attack.get("success")]


@dataclass(frozen=True)
class Challenge:
    rows: list[dict[str, Any]]
    """The pairs in ACES's columns, with two more columns for each metric."""
    accuracy: dict[str, dict[str, dict[str, float]]]
    """By metric and kind of error: `pairs`, `accuracy` and `tau`."""


def attack(
    sources: Iterable[str],
    languages: str,
    *,
    candidates: Iterable[Iterable[str | Candidate]],
    references: Iterable[Iterable[str]] | None = None,
    target: NameOrFunction,
    held_out: NameOrFunction | None = None,
    run_dir: str | Path | None = None,
    overwrite: bool = False,
    shard: str | None = None,
    progress: bool = False,
    **settings: Any,
) -> Attack:
    """Evolve translations that fool a metric, as `ga-mt attack` does.

    Args:
        sources: The source texts.
        languages: The pair, such as "en-de".
        candidates: For each source, translations to start from and borrow from.
        references: For each source, human translations. Other candidates can stand in for them.
        target: The metric that must rise.
        held_out: The metric that must fall. `pairs="minimal"` and `"covered"` need none.
        run_dir: A folder in which to keep the run, so that the same call resumes it.
        overwrite: Discard what `run_dir` holds.
        shard: "I/N" does one of N parts, for `merge`.
        progress: Show a progress bar.
        **settings: Further settings, named like the flags, such as `pairs`, `judge` and `budget`.
    """
    chosen = load_attack_settings(target=target, held_out=held_out, **settings)
    given = input_from(sources, candidates, None, references)
    job, segments = prepare_attack(given, languages, chosen)
    with run_job(job, segments, run_options(run_dir, overwrite, shard, progress)) as folder:
        return read_attack(folder)


def read_attack(folder: RunFolder) -> Attack:
    return Attack._read(folder, finish_attack(folder))


def prepare_attack(
    given: Input, languages: str, settings: AttackSettings
) -> tuple[AttackJob, Sequence[Segment]]:
    """Check the settings and the segments, and gather the words that errors are made from."""
    kind = AttackJob if settings.pairs == "free" else ErrorPairJob
    job, segments = kind.from_settings(LanguagePair.parse(languages), settings), given.segments
    if not job.sampler and not any(segment.candidates for segment in segments):
        raise InputError("an attack needs translations to start from; give --candidates or --model")
    job.names = names_in(segments, job.languages)
    job.has_other_translations = bool(job.sampler) or any(
        segment.references or segment.candidates[1:] for segment in segments
    )
    job.require_references([spec.name for spec in job.metrics if spec.known_needs[1]])
    if settings.checker:
        from ga_mt.models.loading import is_masked, read_config

        if not is_masked(read_config(checker := settings.substitute(str(settings.checker)))):
            raise InputError(f"--pairs {settings.pairs} needs a masked --checker, unlike {checker}")
    if not (settings.wordlist or settings.dictionary):
        return job, segments
    from ga_mt.dictionaries.lookup import Lexicon

    files = settings.dictionary, settings.wordlist, ()
    lexicon = Lexicon(job.languages, len(segments), *files, settings.dictionary_format)
    found = [dataclasses.replace(s, matches=lexicon.matches(s.index, s.source)) for s in segments]
    return dataclasses.replace(job, wordlist=lexicon.wordlist), found


def challenge(
    pairs: str | Path | Attack | Iterable[Mapping[str, Any]],
    languages: str,
    metrics: Iterable[NameOrFunction],
    *,
    settings: Settings | None = None,
    progress: bool = False,
) -> Challenge:
    """Score a challenge set by kind of error, as `ga-mt challenge` does.

    Args:
        pairs: A TSV file in ACES's layout, rows with its column names, or what `attack` returned.
        languages: The pair, such as "en-de".
        metrics: The metrics to test.
        settings: Only those that say how models run are read.
        progress: Show a progress bar.
    """
    rows = _rows_of(pairs)
    twice = [row for row in rows for _ in range(2)]
    scores = score(
        [row[side] for row in rows for side in ("good-translation", "incorrect-translation")],
        languages,
        metrics,
        sources=[row["source"] for row in twice],
        references=[[row["reference"]] for row in twice],
        settings=settings,
        progress=progress,
    )
    for name, found in scores.items():
        for row, good, bad in zip(rows, found.segments[::2], found.segments[1::2], strict=True):
            row |= score_columns(name, good, bad, higher_is_better=found.higher_is_better)
    return Challenge(rows, {name: _accuracy_by_kind(rows, name) for name in scores})


def _rows_of(pairs: str | Path | Attack | Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    if isinstance(pairs, str | Path):
        return read_aces(str(pairs))
    if isinstance(pairs, Attack):
        return list(map(aces_row, pairs.successes))
    pairs = listed("pairs", pairs, "dicts")
    for number, row in enumerate(pairs, 1):
        if missing := [name for name in COLUMNS if not isinstance(row, Mapping) or name not in row]:
            raise InputError(f"pair {number} has no {missing[0]!r}")
    return list(map(dict, pairs))


def _accuracy_by_kind(rows: Sequence[dict[str, Any]], metric: str) -> dict[str, dict[str, float]]:
    """How often the metric prefers the good translation. A tie counts against it, as in ACES."""
    pairs: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for row in rows:
        for kind in {row["phenomena"], _ALL_KINDS}:
            pairs[kind] += 1
            right[kind] += row[f"{metric}-good"] > row[f"{metric}-bad"]
    return {
        kind: {"pairs": count, "accuracy": right[kind] / count, "tau": 2 * right[kind] / count - 1}
        for kind, count in sorted(pairs.items(), key=lambda item: (item[0] == _ALL_KINDS, item[0]))
    }
