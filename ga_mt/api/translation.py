"""Translate a test set."""

import dataclasses
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ga_mt.analysis.summary import finish_translation
from ga_mt.api.arguments import (
    checked_documents,
    checked_settings,
    listed,
    run_options,
    segments_from,
)
from ga_mt.api.finished_run import FinishedRun
from ga_mt.candidates.health import HealthCheck, looks_reversed
from ga_mt.candidates.pseudo_references import check_probabilities, check_system_weights
from ga_mt.candidates.trust import check_given_scores
from ga_mt.errors import InputError
from ga_mt.formats.jsonl import checked_terms
from ga_mt.formats.places import Locate, by_segment
from ga_mt.jobs.sample import with_context
from ga_mt.jobs.translate import TranslationJob
from ga_mt.languages import LanguagePair
from ga_mt.runner.run import run_job
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Candidate, Segment
from ga_mt.settings import Settings

_LOG = logging.getLogger("ga_mt")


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
    progress: bool = False,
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
        documents: For each source, its document's id. A chat or served model then also sees the
            sources before it.
        settings: From `load_settings`; by default the `light` preset.
        run_dir: A folder in which to keep the run, so that the same call resumes it.
        overwrite: Discard what `run_dir` holds.
        shard: "I/N" does every Nth segment, for `merge`.
        progress: Show a progress bar.
    """
    segments = segments_from(sources, candidates, pseudo_references, references)
    if terms is not None:
        terms = listed("terms", terms, "dicts, one dict for each source")
        if len(terms) != len(segments):
            raise InputError("terms must hold one dict for each source")
        segments = [
            dataclasses.replace(s, own_terms=checked_terms(own or {}, f"segment {s.index + 1}"))
            for s, own in zip(segments, terms, strict=True)
        ]
    job = TranslationJob.from_settings(
        LanguagePair.parse(languages),
        checked_settings(settings),
        has_candidates=candidates is not None,
    )
    segments = with_context(segments, checked_documents(documents), job.sampler, job.settings)
    options = run_options(run_dir, overwrite, shard, progress)
    with run_job(*prepare_translation(job, segments), options) as folder:
        return read_translation(folder)


def read_translation(folder: RunFolder) -> Translation:
    return Translation._read(folder, finish_translation(folder))


def prepare_translation(
    job: TranslationJob, segments: Sequence[Segment], locate: Locate | None = None
) -> tuple[TranslationJob, Sequence[Segment]]:
    """Check the segments, and look them up in the dictionaries, so that no actor needs a file."""
    settings = job.settings
    check_probabilities(segments, settings)
    check_system_weights(segments, settings, samples=bool(job.sampler))
    job = _with_systems(job, segments, locate or by_segment)
    if job.trust and any(segment.pseudo_references for segment in segments):
        _LOG.warning("ignored --trust, since the candidates are not the pseudo-references")
        job.trust, job.settings = None, settings.model_copy(update={"trust": None})
    if job.trust and not job.trust.metric:
        check_given_scores(segments, job.trust.sign, locate or by_segment)
    files = settings.dictionary, settings.wordlist, settings.glossary
    if not any(files) and not any(segment.own_terms for segment in segments):
        return job, segments
    from ga_mt.dictionaries.lookup import Lexicon

    lexicon = Lexicon(job.languages, len(segments), *files, settings.dictionary_format)
    segments = [
        dataclasses.replace(
            s,
            matches=lexicon.matches(s.index, s.source),
            terms=lexicon.terms(s.index, s.source, s.own_terms),
        )
        for s in segments
    ]
    job = dataclasses.replace(job, wordlist=lexicon.wordlist)
    if settings.dictionary:
        counts = [lexicon.coverage(segment.source, segment.matches) for segment in segments]
        covered, words = (sum(row[column] for row in counts) for column in (0, 1))
        job.dictionary_coverage = {"covered": covered, "words": words}
    return job, segments


def _with_systems(
    job: TranslationJob, segments: Sequence[Segment], locate: Locate
) -> TranslationJob:
    """Every shard sees the whole test set, and so comes to the same findings."""
    names = list(dict.fromkeys(c.origin for s in segments for c in s.candidates if c.origin))
    job = dataclasses.replace(job, systems=names if len(names) + bool(job.sampler) > 1 else ())
    if not job.settings.health_check:
        return job
    languages = job.languages
    if looks_reversed(segments, languages):
        _LOG.warning(
            "the source looks like %s, not %s; is -l %s the wrong way round?",
            *(languages.target.name, languages.source.name, languages),
        )
        return job
    bare = [
        dataclasses.replace(s, candidates=tuple(job.without_wrappers(s.candidates, s.source)))
        for s in segments
    ]
    job.findings = HealthCheck(bare, languages).findings(locate)
    for found in job.findings:
        _LOG.warning(
            "%s: %s%s", locate(found.system, found.first), found.problem, found.consequence
        )
    return job
