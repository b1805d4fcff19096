"""Translate a test set, or download the models for that ahead of the run."""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ga_mt.analysis.summary import finish_translation
from ga_mt.api.arguments import checked_names, checked_settings, input_from, run_options
from ga_mt.candidates.health import HealthCheck, fingerprints, looks_reversed, saved_findings
from ga_mt.candidates.pseudo_references import check_weights
from ga_mt.formats.inputs import Input
from ga_mt.formats.score_checks import check_direction, check_given_scores
from ga_mt.jobs.roles import judge_for
from ga_mt.jobs.sample import with_context
from ga_mt.jobs.translate import TranslationJob
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import parse_metrics
from ga_mt.runner.manifest import Manifest
from ga_mt.runner.run import fetch_for, run_job
from ga_mt.runner.run_folder import RunFolder, folder_of
from ga_mt.segment import Candidate, Generation, Record, Result, Segment
from ga_mt.settings import GIVEN_TRUST, Settings
from ga_mt.status import status
from ga_mt.text.sequences import to_check

_LOG = logging.getLogger("ga_mt")


@dataclass(frozen=True)
class FinishedRun:
    """What `translate` and `attack` return. It holds all that a report needs."""

    results: list[Result]
    summary: dict[str, Any]
    """The contents of `summary.json`."""
    seconds: dict[str, float] = field(default_factory=dict, compare=False, repr=False)
    """The time of each stage in this call. It is kept out of `summary`, which is repeatable."""
    _manifest: Manifest = field(default_factory=dict, compare=False, repr=False)
    _folder: str = field(default="", compare=False, repr=False)
    """Without a `run_dir`, this folder is gone once the call has returned."""

    @classmethod
    def _read(cls, folder: RunFolder, summary: dict[str, Any]) -> Self:
        results, place = list(folder.results()), str(folder.path.absolute())
        return cls(results, summary, dict(folder.seconds), folder.manifest(), place)


@dataclass(frozen=True)
class Translation(FinishedRun):
    @property
    def outputs(self) -> list[str]:
        return [result.output for result in self.results]


def translate(
    sources: Iterable[str],
    languages: str,
    *,
    candidates: Iterable[Iterable[str | Candidate]] | None = None,
    pseudo_references: Iterable[Iterable[str]] | None = None,
    references: Iterable[Iterable[str]] | None = None,
    terms: Iterable[Mapping[str, str | Sequence[str]]] | None = None,
    documents: Iterable[str] | None = None,
    settings: Settings | None = None,
    run_dir: str | Path | None = None,
    overwrite: bool = False,
    shard: str | None = None,
    first_pass: str | Path | None = None,
    progress: bool = False,
    on_generation: Callable[[Generation], object] | None = None,
) -> Translation:
    """Evolve a translation of each source, as `ga-mt translate` does.

    Args:
        sources: The texts to translate.
        languages: The pair, such as "en-de".
        candidates: For each source, translations to start from. By default a model makes them.
            A `Candidate` can also name its system as `origin`, and hold a `quality` score.
        pseudo_references: For each source, what the fitness compares with; by default the
            candidates.
        references: For each source, human translations. They judge the result and never steer it.
        terms: For each source, its phrases and the translations that the output must have.
        documents: For each source, its document's id; a blank one is in no document. A chat or
            served model then also sees the sources before it.
        settings: From `load_settings`; by default the `light` preset.
        run_dir: A folder in which to keep the run, so that the same call resumes it.
        overwrite: Discard what `run_dir` holds.
        shard: "I/N" does one of N parts, each of whole documents, for `merge`.
        first_pass: Another run's folder, whose trust and health check this run takes over, so that
            a part of a test set gets the results that it has in the whole.
        progress: Show a progress bar.
        on_generation: Called with each `Generation` of a segment as soon as that segment is done,
            in this process, also on Ray.
    """

    def watch(record: Record) -> None:
        for number, row in enumerate(record["generations"], 1):
            if on_generation:
                on_generation(Generation(record["index"], number, **row))

    options = run_options(run_dir, overwrite, shard, progress)
    options = dataclasses.replace(options, on_record=watch, first_pass=first_pass)
    given = input_from(sources, candidates, pseudo_references, references, terms, documents)
    job, segments = prepare_translation(given, languages, checked_settings(settings), first_pass)
    with run_job(job, segments, options) as folder:
        return read_translation(folder)


def read_translation(folder: RunFolder) -> Translation:
    return Translation._read(folder, finish_translation(folder))


def prepare_translation(
    given: Input, languages: str, settings: Settings, first_pass: str | Path | None = None
) -> tuple[TranslationJob, Sequence[Segment]]:
    """Check the settings and the segments, and look the segments up in the dictionaries, so that
    no actor needs a file. No model is loaded."""
    pair = LanguagePair.parse(languages)
    job = TranslationJob.from_settings(pair, settings, has_candidates=given.has_candidates)
    segments = with_context(given.segments, given.documents, job.sampler, settings)
    names, job.checksums = given.systems, given.checksums
    check_weights(names, segments, settings, samples=bool(job.sampler))
    job.systems = names if len(names) + bool(job.sampler) > 1 else ()
    status.begin("checking the input")
    if settings.health_check and segments:
        _check_health(job, given, first_pass)
    if job.trust and any(segment.pseudo_references for segment in segments):
        flag = "--trust" if settings.trust else "the system judge"
        _LOG.warning("ignored %s, since the candidates are not the pseudo-references", flag)
        job.trust, job.settings = None, settings.model_copy(update={"trust": None})
    job.judge = judge_for(settings, job.trust, pair, segments) if job.trust else None
    if job.trust and settings.trust in GIVEN_TRUST:
        check_given_scores(segments, job.trust.sign, given.locate)
        if settings.health_check:
            check_direction(segments, job.trust.sign)
    files = settings.dictionary, settings.wordlist, settings.glossary
    if not any(files) and not any(segment.own_terms for segment in segments):
        return job, segments
    from ga_mt.dictionaries.lookup import Lexicon

    lexicon = Lexicon(job.languages, len(segments), settings)
    segments = [
        dataclasses.replace(
            s,
            matches=lexicon.matches(s.index, s.source),
            terms=lexicon.terms(s.index, s.source, s.own_terms),
        )
        for s in segments
    ]
    job = dataclasses.replace(job, wordlist=lexicon.wordlist, places_words=True)
    if settings.dictionary:
        counts = [lexicon.coverage(segment.source, segment.matches) for segment in segments]
        covered, words = (sum(row[column] for row in counts) for column in (0, 1))
        job.dictionary_coverage = {"covered": covered, "words": words}
    return job, segments


def _check_health(job: TranslationJob, given: Input, first_pass: str | Path | None) -> None:
    """Give the job its findings, which the run of the `first_pass` may have made already."""
    segments, languages = given.segments, job.languages
    sample = [segments[at] for at in to_check(len(segments), len(segments[0].candidates))]
    checked = fingerprints(sample, len(segments))
    lender = RunFolder(folder_of(first_pass)).manifest() if first_pass else {}
    if (findings := saved_findings(lender, checked)) is None:
        if looks_reversed(segments, languages):
            _LOG.warning(
                "the source looks like %s, not %s; is -l %s the wrong way round?",
                *(languages.target.name, languages.source.name, languages),
            )
            return
        bare = [
            dataclasses.replace(s, candidates=job.without_wrappers(s.candidates, s.source))
            for s in sample
        ]
        findings = HealthCheck(bare, languages).findings(given.locate)
    job.findings, job.health_checked = findings, checked
    for found in findings:
        place = given.locate(found.system, found.first)
        _LOG.warning("%s: %s%s", place, found.problem, found.consequence)


def fetch(
    languages: str, *, settings: Settings | None = None, metrics: Iterable[str] = ()
) -> dict[str, str]:
    """Bring every model that the settings name to disk, as `ga-mt fetch` does, so that a run then
    needs no network. Return each model's revision.

    Args:
        languages: The pair, such as "en-de".
        settings: From `load_settings`. A translation model is fetched only if `model` names it.
        metrics: Further metrics, such as those for `score` or `attack`.
    """
    pair, settings = LanguagePair.parse(languages), checked_settings(settings)
    job = TranslationJob.from_settings(pair, settings, has_candidates=True)
    judge = [settings.system_judge] if settings.system_judge not in (None, "auto") else []
    more = parse_metrics([*checked_names("metrics", metrics), *judge], settings, pair)
    # The input may bring terms of its own, for which the checker is needed.
    return fetch_for(dataclasses.replace(job, places_words=True), more)
