"""Take a job through a test set, into a run folder."""

import copy
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ga_mt.inference.client import ReplyCache
from ga_mt.inference.stages import fetch_models
from ga_mt.runner.executors import Executor, open_executor
from ga_mt.runner.job import AnySegment, Job
from ga_mt.runner.manifest import FORMAT_VERSION, Manifest, Shard
from ga_mt.runner.progress import WarningLog, with_progress
from ga_mt.runner.run_folder import RunFolder
from ga_mt.runner.schedule import Caches
from ga_mt.segment import Record
from ga_mt.settings import Settings
from ga_mt.version import VERSION

_LOG = logging.getLogger("ga_mt")


@dataclass(frozen=True)
class RunOptions:
    run_dir: Path | None = None
    """With none, the records last only as long as the run."""
    overwrite: bool = False
    progress: bool = False
    shard: Shard = field(default_factory=Shard)
    replaceable: bool = False
    """The user did not ask for the folder, so it must never be the reason for a refusal."""
    on_record: Callable[[Record], object] | None = None
    """It is called in this process with each new record, once that is saved."""


def describe_run(job: Job[AnySegment], segments: Sequence[AnySegment]) -> Manifest:
    return {
        "format_version": FORMAT_VERSION,
        "ga_mt_version": VERSION,
        "command": job.command,
        "languages": str(job.languages),
        "segments": len(segments),
        "settings": job.settings.model_dump(mode="json"),
        **job.describe(segments),
        "models": fetch_models(job.models, job.metrics),
    }


def with_replies_in(path: Path, settings: Settings) -> Settings:
    """Unless the user has named a file for a server's replies."""
    return settings.model_copy(update={"replies": settings.replies or str(path.absolute())})


@contextmanager
def run_job(
    job: Job[AnySegment], segments: Sequence[AnySegment], options: RunOptions
) -> Iterator[RunFolder]:
    """Do the segments that the folder lacks, and hold it while the caller reads the records.
    No model is loaded if it lacks none."""
    mine = options.shard.indices(len(segments))
    manifest: Manifest = describe_run(job, segments) | {"shard": str(options.shard)}
    if options.replaceable:
        manifest["replaceable"] = True
    with RunFolder.claim(options.run_dir, manifest, overwrite=options.overwrite) as folder:
        waiting = [segments[index] for index in mine if not folder.has_finished(index)]
        done = len(mine) - len(waiting)
        if done:
            _LOG.info("%s already holds %d of %d %ss", folder.path, done, len(mine), job.unit)
        if waiting:
            job = copy.copy(job)
            job.settings = with_replies_in(folder.path / "replies.jsonl", job.settings)
            with open_executor(job, manifest["models"]) as executor:
                folder.record_metrics({s.name: executor.loaded.traits(s) for s in job.metrics})
                caches: Caches = {}
                if "first_pass" not in folder.manifest() and job.first_pass():
                    learnt = run_first_pass(job, segments, executor, caches, options.progress)
                    folder.add_to_manifest(first_pass=learnt)
                # Read back, so that a fresh run and a resumed one see the same value.
                job.first_pass_result = folder.manifest().get("first_pass")
                records, warnings = executor.run(job, waiting, caches), WarningLog()
                for record in with_progress(records, len(mine), done, options.progress, job.unit):
                    folder.append(record)
                    if options.on_record:
                        options.on_record(record)
                    warnings.add(record["index"], record.get("warnings", ()))
                warnings.close()
        yield folder


def run_first_pass(
    job: Job[Any], segments: Sequence[Any], executor: Executor, caches: Caches, progress: bool
) -> Any:
    """The models' replies go into `caches`, so that the next pass need not ask for them again."""
    if (first_pass := job.first_pass()) is None:
        return None
    job.check_metrics({spec.name: executor.loaded.traits(spec) for spec in job.metrics})
    chosen = first_pass.choose(segments)
    for segment in chosen if job.models or not all(s.is_string for s in job.metrics) else ():
        caches.setdefault(segment.index, ReplyCache())
    found = executor.run(first_pass, chosen, caches)
    shown = with_progress(found, len(chosen), 0, progress, job.unit)
    records, warnings = sorted(shown, key=lambda record: record["index"]), WarningLog()
    for record in records:
        warnings.add(record["index"], record.get("warnings", ()))
    warnings.close()
    return first_pass.combine(records)
