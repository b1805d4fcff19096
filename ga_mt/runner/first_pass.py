"""Make a job's first pass once: for a run that is resumed, and for all the shards of a run."""

import json
import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Any

import filelock

from ga_mt.errors import InputError
from ga_mt.formats.output import naming_write_errors
from ga_mt.inference.client import ReplyCache
from ga_mt.journal import append_record, records_with
from ga_mt.runner.executors import Executor
from ga_mt.runner.job import Job, SegmentWork
from ga_mt.runner.manifest import Manifest, changes, shares_first_pass
from ga_mt.runner.progress import WarningLog, with_progress
from ga_mt.runner.run_folder import JOURNAL, RunFolder, runs_beside
from ga_mt.segment import Record

_LOG = logging.getLogger("ga_mt")


def run_first_pass(
    job: Job[Any], segments: Sequence[Any], executor: Executor, shown: bool, *journals: Path
) -> Any:
    """The models' replies stay in the executor's caches, so that no later pass asks for them again.
    Records that the journals hold are not made again, and new ones go into the first journal."""
    if (first_pass := job.first_pass()) is None:
        return None
    traits = {spec.name: executor.loaded.traits(spec) for spec in job.metrics}
    job.check_metrics(traits)
    saved: dict[tuple[int, int], Record] = {}
    for journal in journals:
        with suppress(OSError):  # Another shard's folder may be closed to this one.
            saved |= {(r["round"], r["index"]): r for r in records_with("round", journal)}
    rounds, warnings, resumed = count(), WarningLog(), len(saved)

    def ask(work: SegmentWork[Any], chosen: Sequence[Any]) -> list[Record]:
        number = next(rounds)
        waiting = [segment for segment in chosen if (number, segment.index) not in saved]
        waiting.sort(key=lambda segment: segment.index)
        for segment in waiting if job.models or not all(s.is_string for s in job.metrics) else ():
            executor.caches.setdefault(segment.index, ReplyCache())
        # A judge's rounds cannot be foreseen, so they come on top.
        total = (bar.total or 0) + (0 if work.planned else len(waiting))
        bar.total = max(total, min(len(segments), work.planned) - resumed, bar.n + len(waiting))
        bar.refresh()
        for record in executor.run(work, waiting) if waiting else ():
            # It is read back, so that a fresh record and a saved one are alike.
            record = json.loads(json.dumps(record | {"round": number}))
            saved[number, record["index"]] = record
            warnings.add(record["index"], record.get("warnings", ()))
            if journals and not record.get("warnings"):
                with naming_write_errors(journals[0]):
                    append_record(journals[0], record)
            bar.update()
        return [saved.pop((number, segment.index)) for segment in chosen]

    with with_progress(None, 0, 0, shown, job.unit, "first pass") as bar:
        learnt = first_pass(segments, ask, traits)
    warnings.close()
    return learnt


def save_first_pass(folder: RunFolder, make: Callable[..., Any], *, looks_beside: bool) -> None:
    """Shards whose folders lie side by side take turns, so only one of them does the work.
    `make` runs the first pass with the given journals."""
    manifest, journals = folder.manifest(), [folder.path / JOURNAL]
    with _turn(folder.path, manifest) if looks_beside else nullcontext():
        for path, other in runs_beside(folder.path) if looks_beside else ():
            if shares_first_pass(other, manifest):
                if "first_pass" in other:
                    _LOG.info("took the first pass from %s", path)
                    learnt = other["first_pass"]
                    break
                journals.append(path / JOURNAL)
        else:
            learnt = make(*journals)
        folder.add_to_manifest(first_pass=learnt)
    journals[0].unlink(missing_ok=True)


def _turn(path: Path, manifest: Manifest) -> AbstractContextManager[object]:
    lock = filelock.FileLock(path.resolve().with_name(f".first-pass-{manifest.get('id')}.lock"))
    # A shard that cannot write beside its folder goes ahead on its own.
    with suppress(OSError):
        with suppress(filelock.Timeout):
            return lock.acquire(blocking=False)
        _LOG.info("waiting for another shard to finish the first pass")
        return lock.acquire(poll_interval=0.5)
    return nullcontext()


def borrowed_first_pass(path: Path, manifest: Manifest, *, is_needed: bool) -> Manifest:
    """Return the manifest's entries for taking the first pass of the run in `path`. Its segments
    may be others, but its systems and what scored them must be the same."""
    other = RunFolder(path).manifest()
    scoring = {n: manifest["settings"][n] for n in ("trust", "system_judge", "model")}
    compared = {key: manifest[key] for key in ("command", "languages", "models")}
    ours = compared | {"shard": other["shard"], "inputs": {}, "settings": scoring}
    different = changes(other, ours)
    known = other.get("systems", ())
    different += [f"it has no system {n}" for n in manifest.get("systems", ()) if n not in known]
    if other["ga_mt_version"] != manifest["ga_mt_version"]:
        different.append(f"release {other['ga_mt_version']} made it")
    if is_needed and "first_pass" not in other and not different:
        different.append("it is not finished")
    if different:
        raise InputError(f"the first pass of {path} does not fit this run: {'; '.join(different)}")
    taken = {"first_pass": other["first_pass"]} if is_needed else {}
    return {"first_pass_from": str(path), **taken}
