"""Translate a test set."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ga_mt.api.arguments import check_texts, per_segment
from ga_mt.api.running import Job, execute
from ga_mt.dictionaries.lexicon import Lexicon
from ga_mt.engine.manifest import describe_run
from ga_mt.engine.pipeline import TranslationPipeline
from ga_mt.engine.plan import Plan
from ga_mt.engine.references import check_probabilities
from ga_mt.engine.run_folder import RunFolder
from ga_mt.evaluation.summary import finish_run
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate, Result, Task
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
    check_texts("sources", sources)
    rows = zip(
        sources,
        per_segment("candidates", candidates, len(sources)),
        per_segment("pseudo_references", pseudo_references, len(sources)),
        per_segment("references", references, len(sources)),
        strict=True,
    )
    tasks = [
        Task(at, source, tuple(Candidate(c) if isinstance(c, str) else c for c in offered), *rest)
        for at, (source, offered, *rest) in enumerate(rows)
    ]
    plan = Plan.for_translation(
        LanguagePair.parse(languages),
        settings or load_settings(),
        has_candidates=candidates is not None,
    )
    job = Job(Path(run_dir) if run_dir else None, overwrite, progress)
    with run_translation(plan, tasks, job) as (folder, summary):
        return Translation(list(folder.results()), summary)


@contextmanager
def run_translation(
    plan: Plan, tasks: Sequence[Task], job: Job
) -> Iterator[tuple[RunFolder, dict[str, Any]]]:
    """Finish a run, and hold its folder while the caller reads the results."""
    check_probabilities(tasks, plan.settings)
    lexicon = Lexicon(plan.settings.dictionary, plan.settings.wordlist)
    if plan.settings.dictionary:
        tasks = [
            dataclasses.replace(task, dictionary_words=tuple(lexicon.translations(task.source)))
            for task in tasks
        ]
    manifest = describe_run(plan, tasks, lexicon.wordlist, plan.fetch_models())
    with execute(
        plan, tasks, manifest, lambda panel: TranslationPipeline(plan, panel, lexicon.wordlist), job
    ) as folder:
        yield folder, finish_run(folder)
