"""Attack a metric, and see whether other metrics fall for the same pairs."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from pathlib import Path
from statistics import fmean
from typing import Any

from ga_mt.adversarial.error_making import names_in
from ga_mt.analysis.attack_summary import finish_attack
from ga_mt.analysis.challenge_set import aces_row
from ga_mt.api.arguments import checked_names, input_from, listed, run_options
from ga_mt.api.scoring import score
from ga_mt.api.translation import FinishedRun
from ga_mt.errors import InputError
from ga_mt.formats.aces import COLUMNS, Text, read_aces, texts_of
from ga_mt.formats.inputs import Input
from ga_mt.formats.score_checks import check_given_scores
from ga_mt.formats.wmt_challenge import Place, WmtSet
from ga_mt.jobs.attack import AttackJob
from ga_mt.jobs.error_pairs import ErrorPairJob
from ga_mt.jobs.free_pairs import FreePairJob
from ga_mt.jobs.universal import UniversalJob
from ga_mt.languages import LanguagePair
from ga_mt.plugins import NameOrFunction
from ga_mt.runner.run import run_job
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Candidate, Result, Segment
from ga_mt.settings import Settings
from ga_mt.settings.attack import AttackSettings
from ga_mt.settings.loading import load_attack_settings


@dataclass(frozen=True)
class Attack(FinishedRun):
    @property
    def successes(self) -> list[Result]:
        """In each, `reranked` is the good translation and `output` the adversarial one."""
        return [result for result in self.results if result.attack.get("success")]


@dataclass(frozen=True)
class Challenge:
    rows: list[dict[str, Any]]
    """The pairs in ACES's columns, with two more for each metric; or a foreign folder's scores."""
    accuracy: dict[str, dict[str, dict[str, float]]]
    """By metric and kind of error: `pairs`, `accuracy` and `tau`. A set with the column `random`
    also has "random: KIND" for the pairs that no metric chose, and "chosen: KIND" for the rest."""
    means: dict[str, dict[str, float]] = dataclasses.field(default_factory=dict)
    """By metric and system, for a folder that has no key and therefore no pairs."""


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
        **settings: Further settings, named like the flags, such as `pairs` and `universal`.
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
    searching = UniversalJob if settings.universal else FreePairJob
    kind = searching if settings.pairs == "free" else ErrorPairJob
    job, segments = kind.from_settings(LanguagePair.parse(languages), settings), given.segments
    if not job.sampler and not any(segment.candidates for segment in segments):
        raise InputError("an attack needs translations to start from; give --candidates or --model")
    if job.trust and not job.trust.metrics:
        check_given_scores(segments, job.trust.sign, given.locate)
    job.names = names_in(segments, job.languages)
    job.require_references([spec.name for spec in job.metrics if spec.known_needs[1]], segments)
    if settings.checker:
        from ga_mt.models.loading import is_masked, read_config

        if not is_masked(read_config(checker := settings.substitute(str(settings.checker)))):
            raise InputError(f"--pairs {settings.pairs} needs a masked --checker, unlike {checker}")
    if not (settings.wordlist or settings.dictionary):
        return job, segments
    from ga_mt.dictionaries.lookup import Lexicon

    lexicon = Lexicon(job.languages, len(segments), settings.model_copy(update={"glossary": ()}))
    found = [dataclasses.replace(s, matches=lexicon.matches(s.index, s.source)) for s in segments]
    return dataclasses.replace(job, wordlist=lexicon.wordlist), found


def challenge(
    pairs: str | Path | Attack | Iterable[Mapping[str, Any]],
    languages: str | None = None,
    metrics: Iterable[NameOrFunction] = (),
    *,
    scores: Iterable[str | Path] = (),
    settings: Settings | None = None,
    progress: bool = False,
) -> Challenge:
    """Score a challenge set by kind of error, as `ga-mt challenge` does.

    Args:
        pairs: A TSV file in ACES's layout, its rows, what `attack` returned, or a folder for WMT.
        languages: The pair, such as "en-de". A folder names its own.
        metrics: The metrics to test.
        scores: The files that WMT returned for the folder, each named after its metric.
        settings: Only those that say how models run are read.
        progress: Show a progress bar.
    """
    metrics, files = checked_names("metrics", metrics), listed("scores", scores, "files")
    rows: list[dict[str, Any]]
    texts: dict[Any, Text]
    if isinstance(pairs, str | Path) and (Path(pairs).is_dir() or str(pairs).endswith(".src.txt")):
        sent = WmtSet(Path(pairs))
        rows, texts, languages = sent.pairs, sent.texts, languages or sent.languages
    elif files or not languages:
        raise InputError("a set of pairs needs -l and -m; --scores is for a folder in WMT's layout")
    else:
        rows = _rows_of(pairs)
        texts = {text: text for row in rows for text in texts_of(row)}
    values = {Path(file).name.partition(".tsv")[0]: sent.returned(file) for file in files}
    if len(values) < len(files) or not (values or metrics) or any(m in [*values] for m in metrics):
        raise InputError("give at least one metric (-m) or file of --scores, and name each once")
    if metrics:
        sources, translations, human = ([text[at] for text in texts.values()] for at in range(3))
        given: dict[str, Any] = {"sources": sources, "settings": settings, "progress": progress}
        references = [[text] if text.strip() else [] for text in human]
        found = score(translations, languages, metrics, references=references, **given)
        for name, own in found.items():
            signed = (value if own.higher_is_better else -value for value in own.segments)
            values[name] = dict(zip(texts, signed, strict=True))
    if not rows:
        return _by_system(list(texts), values)
    places = {text: place for place, text in texts.items()}
    for (name, scored), row in product(values.items(), rows):
        row[f"{name}-good"], row[f"{name}-bad"] = (scored[places[text]] for text in texts_of(row))
    return Challenge(rows, {name: _accuracy_by_kind(rows, name) for name in values})


def _by_system(places: list[Place], values: dict[str, dict[Place, float]]) -> Challenge:
    rows = [
        {"system_id": at[0], "segment_id": at[1]} | {name: own[at] for name, own in values.items()}
        for at in places
    ]
    systems = {system: list(own) for system, own in groupby(places, lambda place: place[0])}
    means = {n: {s: fmean(values[n][at] for at in systems[s]) for s in systems} for n in values}
    return Challenge(rows, {}, means)


def _rows_of(pairs: str | Path | Attack | Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    if isinstance(pairs, str | Path):
        return read_aces(str(pairs))
    if isinstance(pairs, Attack):
        return list(map(aces_row, pairs.successes))
    pairs = listed("pairs", pairs, "dicts")
    for number, row in enumerate(pairs, 1):
        own = {"reference": "", **row} if isinstance(row, Mapping) else {}
        if missing := [name for name in COLUMNS if not isinstance(own.get(name), str)]:
            raise InputError(f"pair {number} has no {missing[0]!r}")
    return list(map(dict, pairs))


def _accuracy_by_kind(rows: Sequence[dict[str, Any]], metric: str) -> dict[str, dict[str, float]]:
    """How often the metric prefers the good translation. A tie counts against it, as in ACES."""
    right = defaultdict[tuple[str, bool, str], list[bool]](list)
    for row in rows:
        # Several of our kinds share one of ACES's labels, and a balanced set counts each apart.
        kinds = {"": row["phenomena"]}
        if group := {"1": "random: ", "0": "chosen: "}.get(str(row.get("random")).strip()):
            kinds[group] = row.get("kind", row["phenomena"])
        for prefix, kind in {*kinds.items(), *product(kinds, ["all"])}:
            right[prefix, kind == "all", kind].append(row[f"{metric}-good"] > row[f"{metric}-bad"])
    return {
        f"{prefix}{kind}": {"pairs": len(own), "accuracy": fmean(own), "tau": 2 * fmean(own) - 1}
        for (prefix, _, kind), own in sorted(right.items())
    }
