"""Take a job through a test set, into a run folder."""

import copy
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ga_mt.inference.stages import fetch_models, network_names
from ga_mt.journal import records_with
from ga_mt.metrics.registry import MetricSpec, parse_metric
from ga_mt.models.hub import SERVED_REVISION
from ga_mt.models.sizes import size_of
from ga_mt.runner.executors import check_fit, open_executor
from ga_mt.runner.first_pass import borrowed_first_pass, run_first_pass, save_first_pass
from ga_mt.runner.job import AnySegment, Job
from ga_mt.runner.manifest import FORMAT_VERSION, Manifest, Shard, own_indices
from ga_mt.runner.progress import WarningLog, with_progress
from ga_mt.runner.run_folder import RunFolder, folder_of
from ga_mt.segment import Record
from ga_mt.settings import GIVEN_TRUST, Settings, plugin_texts
from ga_mt.status import status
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
    first_pass: str | Path | None = None
    """Another run, whose first pass this one takes."""


def fetch_for(job: Job[AnySegment], more: Sequence[MetricSpec] = ()) -> dict[str, str]:
    """Fetch the job's models and `more`, and return their revisions."""
    roles = {
        parse_metric(name, job.settings, job.languages): role
        for role in ("held_out", "trust", "veto", "fitness")
        for name in plugin_texts({role: getattr(job.settings, role)})
        if job.command == "translate" and name not in GIVEN_TRUST
    }
    return fetch_models(job.models, [*job.metrics, *more], roles)


def describe_run(job: Job[AnySegment], segments: Sequence[AnySegment]) -> Manifest:
    # With nothing to download the check can wait, since a finished run loads no model.
    if any(size_of(name).to_download for name in network_names(job.models, job.metrics)):
        check_fit(job)
    return {
        "format_version": FORMAT_VERSION,
        "ga_mt_version": VERSION,
        "command": job.command,
        "languages": str(job.languages),
        "segments": len(segments),
        "settings": job.settings.model_dump(mode="json"),
        **job.describe(segments),
        "models": fetch_for(job),
    }


def with_replies_in(path: Path, settings: Settings) -> Settings:
    """Unless the user has named a file for a server's replies."""
    return settings.model_copy(update={"replies": settings.replies or str(path.absolute())})


def _record_refused_fields(folder: RunFolder, settings: Settings) -> None:
    """The file of replies has them from every actor, and maybe from other runs' servers."""
    manifest = folder.manifest()
    if not settings.replies or SERVED_REVISION not in manifest["models"].values():
        return
    known, servers = manifest.get("refused_fields", []), (settings.server, settings.llm_server)
    for found in records_with("field", Path(settings.replies).expanduser()):
        is_ours = found["server"] in servers and found["model"] in manifest["models"]
        if is_ours and found not in known:
            known.append(found)
    folder.add_to_manifest(refused_fields=known)


@contextmanager
def run_job(
    job: Job[AnySegment], segments: Sequence[AnySegment], options: RunOptions
) -> Iterator[RunFolder]:
    """Do the segments that the folder lacks, and hold it while the caller reads the records.
    No model is loaded if it lacks none."""
    status.begin("preparing")
    start = time.perf_counter()
    manifest: Manifest = describe_run(job, segments) | {"shard": str(options.shard)}
    manifest["ranges"] = options.shard.ranges(segments)
    if options.first_pass:
        lender = folder_of(options.first_pass)
        manifest |= borrowed_first_pass(lender, manifest, is_needed=bool(job.first_pass()))
    if options.replaceable:
        manifest["replaceable"] = True
    with RunFolder.claim(options.run_dir, manifest, overwrite=options.overwrite) as folder:
        mine = own_indices(folder.manifest())
        waiting = [segments[index] for index in mine if not folder.has_finished(index)]
        if done := len(mine) - len(waiting):
            _LOG.info("%s already holds %d of %d %ss", folder.path, done, len(mine), job.unit)
        if waiting:
            job = copy.copy(job)
            job.settings = with_replies_in(folder.path / "replies.jsonl", job.settings)
            with open_executor(job, manifest["models"]) as executor:
                folder.seconds["loading"] = time.perf_counter() - start
                traits = {spec.name: executor.loaded.traits(spec) for spec in job.metrics}
                job.check_metrics(traits)
                folder.record_metrics(traits)
                if "first_pass" not in folder.manifest() and job.first_pass():
                    make = partial(run_first_pass, job, segments, executor, options.progress)
                    is_shard = bool(options.run_dir) and options.shard.count > 1
                    with folder.seconds.timing("first pass"):
                        save_first_pass(folder, make, looks_beside=is_shard)
                    executor.seconds.clear()
                    for index in executor.caches.keys() - {segment.index for segment in waiting}:
                        del executor.caches[index]
                # Read back, so that a fresh run and a resumed one see the same value.
                job.first_pass_result = folder.manifest().get("first_pass")
                records = executor.run(job, job.prepare(waiting, segments))
                counted = with_progress(records, len(mine), done, options.progress, job.unit)
                counted.weigh(map(job.length, waiting))
                warnings = WarningLog()
                for record in counted:
                    folder.append(record)
                    executor.caches.pop(record["index"], None)
                    if options.on_record:
                        options.on_record(record)
                    warnings.add(record["index"], record.get("warnings", ()))
                warnings.close()
                folder.seconds.add(executor.seconds)
            _record_refused_fields(folder, job.settings)
            folder.seconds["total"] = time.perf_counter() - start
        status.begin("summing up")
        yield folder
