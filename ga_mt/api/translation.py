"""Translate a test set."""

import dataclasses
import logging
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ga_mt.api.arguments import check_texts, per_segment
from ga_mt.api.progress import WarningLog, with_progress
from ga_mt.dictionaries.lexicon import Lexicon
from ga_mt.engine.local_pool import LocalPool
from ga_mt.engine.manifest import describe_run
from ga_mt.engine.pipeline import TranslationPipeline
from ga_mt.engine.plan import Plan
from ga_mt.engine.references import check_probabilities
from ga_mt.engine.run_folder import RunFolder
from ga_mt.evaluation.summary import finish_run
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate, Result, Task
from ga_mt.settings import Settings, load_settings

_LOG = logging.getLogger("ga_mt")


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
    with run_translation(plan, tasks, run_dir, overwrite, progress) as (folder, summary):
        return Translation(list(folder.results()), summary)


@contextmanager
def run_translation(
    plan: Plan, tasks: Sequence[Task], run_dir: str | Path | None, overwrite: bool, progress: bool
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
    with ExitStack() as stack:
        path = Path(run_dir or stack.enter_context(tempfile.TemporaryDirectory(prefix="ga-mt-")))
        folder = stack.enter_context(RunFolder.claim(path, manifest, overwrite=overwrite))
        waiting = [task for task in tasks if task.index not in folder]
        done = len(tasks) - len(waiting)
        if done:
            _LOG.info("%s already holds %d of %d segments", path, done, len(tasks))
        if waiting:
            pool = LocalPool(plan)
            folder.record_metrics(pool.panel.traits)
            results = pool.run(TranslationPipeline(plan, pool.panel, lexicon.wordlist), waiting)
            warnings = WarningLog()
            for result in with_progress(results, len(tasks), done, progress):
                folder.append(result)
                warnings.add(result.index, result.warnings)
            warnings.close()
        yield folder, finish_run(folder)
