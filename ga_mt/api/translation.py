"""Translate a test set."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ga_mt.api.arguments import segments_from
from ga_mt.api.running import Job, execute
from ga_mt.engine.manifest import describe_run
from ga_mt.engine.pipeline import TranslationPipeline
from ga_mt.engine.plan import Plan
from ga_mt.engine.references import check_probabilities, check_system_weights
from ga_mt.engine.run_folder import RunFolder
from ga_mt.errors import InputError
from ga_mt.evaluation.summary import finish_run
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate, Result, Segment
from ga_mt.settings import Settings, load_settings


@dataclass(frozen=True)
class Translation:
    results: list[Result]
    summary: dict[str, Any]
    """The contents of `summary.json`."""

    @property
    def outputs(self) -> list[str]:
        return [result.output for result in self.results]


def translate(
    sources: Sequence[str],
    languages: str,
    *,
    candidates: Sequence[Sequence[str | Candidate]] | None = None,
    pseudo_references: Sequence[Sequence[str]] | None = None,
    references: Sequence[Sequence[str]] | None = None,
    settings: Settings | None = None,
    run_dir: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Translation:
    """Do what `ga-mt translate` does. `candidates[i]` holds the candidates for `sources[i]`,
    and so do the other lists."""
    if not isinstance(settings, Settings | None):
        raise InputError("settings must come from ga_mt.load_settings")
    segments = segments_from(sources, candidates, pseudo_references, references)
    plan = Plan.for_translation(
        LanguagePair.parse(languages),
        settings or load_settings(),
        has_candidates=candidates is not None,
    )
    job = Job(Path(run_dir) if run_dir else None, overwrite, progress)
    with run_translation(plan, segments, job) as (folder, summary):
        return Translation(list(folder.results()), summary)


@contextmanager
def run_translation(
    plan: Plan, segments: Sequence[Segment], job: Job
) -> Iterator[tuple[RunFolder, dict[str, Any]]]:
    """Finish a run, and hold its folder while the caller reads the results."""
    segments, wordlist, coverage = checked_tasks(plan, segments)
    manifest = describe_run(plan, segments, wordlist, plan.fetch_models())
    manifest["dictionary_coverage"] = coverage
    with execute(
        plan, segments, manifest, lambda panel: TranslationPipeline(plan, panel, wordlist), job
    ) as folder:
        yield folder, finish_run(folder)


def checked_tasks(
    plan: Plan, segments: Sequence[Segment]
) -> tuple[Sequence[Segment], Sequence[str], dict[str, int] | None]:
    """The tasks with their dictionary entries, the wordlist, and the dictionary's coverage.
    Looked up on the driver, so that no worker needs the files."""
    settings = plan.settings
    check_probabilities(segments, settings)
    check_system_weights(segments, settings, samples=bool(plan.sampler))
    files = settings.dictionary, settings.wordlist, settings.glossary
    if not any(files):
        return segments, (), None
    from ga_mt.dictionaries.lookup import Lexicon

    lexicon = Lexicon(plan.languages, len(segments), *files, settings.dictionary_format)
    segments = [
        dataclasses.replace(
            segment,
            matches=lexicon.matches(segment.index, segment.source),
            terms=lexicon.terms(segment.index, segment.source),
        )
        for segment in segments
    ]
    counts = [lexicon.coverage(segment.source, segment.matches) for segment in segments]
    coverage = {"covered": sum(row[0] for row in counts), "words": sum(row[1] for row in counts)}
    return segments, lexicon.wordlist, coverage if settings.dictionary else None
