"""A run on disk: `run.json`, `segments.jsonl` and `summary.json`."""

import dataclasses
import json
import logging
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from ga_mt.errors import GaMtError, InputError, first_line
from ga_mt.formats.layout import Layout, json_line, shared_layout
from ga_mt.formats.output import RUN_FILES, has_content, is_stream, naming_write_errors, write_whole
from ga_mt.inference.timing import Seconds
from ga_mt.journal import read_journal
from ga_mt.metrics.base import Traits
from ga_mt.runner.manifest import (
    FORMAT_VERSION,
    Manifest,
    Shard,
    changes,
    own_indices,
    shares_first_pass,
)
from ga_mt.runner.migration import as_if_run_today, migrate_manifest, migrate_record
from ga_mt.runner.records import RESULT_COMMANDS, STAMP, fault_of, run_id, stamped
from ga_mt.segment import Record, Result

_LOG = logging.getLogger("ga_mt")

JOURNAL = "first_pass.jsonl"
"""It holds the first pass's records until that is done."""
_OUTPUT, _INPUTS = ".output", ".inputs"
_MANIFEST_KEYS = ("command", "languages", "segments", "shard", "settings", "inputs", "models")


def _write_json(path: Path, contents: dict[str, Any]) -> None:
    write_whole(path, [json.dumps(contents, indent=2, ensure_ascii=False), "\n"])


def folder_of(run: str | Path) -> Path:
    """A run may be named by its folder, or by the output file beside that."""
    beside = Path(f"{run}.run")
    return beside if beside.is_dir() and not Path(run).is_dir() else Path(run)


def runs_beside(path: Path) -> Iterator[tuple[Path, Manifest]]:
    """Yield the other run folders that can be read in the same directory."""
    with suppress(OSError):
        for other in sorted(set(path.resolve().parent.iterdir()) - {path.resolve()}):
            with suppress(InputError):
                yield other, RunFolder(other).manifest()


def hold(lock: Path, user: str) -> AbstractContextManager[object]:
    """Make the lock's folder, and keep any other `user` out of it until the context ends."""
    with naming_write_errors(lock.parent):
        lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            return filelock.FileLock(lock).acquire(blocking=False)
        except filelock.Timeout:
            raise InputError(f"{lock.parent}: another {user} is using this folder") from None


class RunFolder:
    """Only each record's place in the file is held in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.seconds = Seconds()
        """The time of each stage in the call that holds the folder. It is never saved."""
        self._records = path / "segments.jsonl"
        self._offsets: dict[int, int] = {}
        self._failed: set[int] = set()
        self._end = 0
        self.is_in_order = True
        """Whether the file has each segment once, and in the source's order."""
        self._id: str | None = None

    @classmethod
    def read(cls, path: Path) -> "RunFolder":
        folder = cls(path)
        folder._scan()
        return folder

    @classmethod
    def read_so_far(cls, path: Path) -> tuple["RunFolder", str]:
        """Return also how much is done, if that is not all. The folder is then a temporary copy,
        since the run may go on and rewrite its own."""
        count = len(own_indices(manifest := cls(path).manifest()))
        if (path / "summary.json").exists() or manifest["command"] not in RESULT_COMMANDS:
            (folder := cls.read(path)).check_whole()
            return folder, ""
        if not cls(path).has_records():
            raise InputError(f"{path}: this run has not finished any segment yet")
        folder = cls(Path(tempfile.mkdtemp(prefix="ga-mt-")))
        weakref.finalize(folder, shutil.rmtree, folder.path)
        for name in ("run.json", "segments.jsonl"):
            shutil.copyfile(path / name, folder.path / name)
        folder._scan(path / "segments.jsonl")
        done = f"{folder.record_count:,} of {count:,} segments are done"
        _LOG.warning("%s is unfinished: %s", path, done)
        return folder, done

    @classmethod
    @contextmanager
    def claim(
        cls, path: Path | None, manifest: Manifest, *, overwrite: bool
    ) -> Iterator["RunFolder"]:
        """Hold the folder for one run, keeping the records of an earlier try at the same run."""
        if path and manifest.get("replaceable"):
            is_kept = cls(path).has_records() and not cls(path).manifest().get("replaceable")
            if is_kept or path.is_file():
                _LOG.info("%s holds another run, so this one cannot be resumed", path)
                path = None
        with ExitStack() as stack:
            path = path or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ga-mt-")))
            if path.exists() and not path.is_dir():
                raise InputError(f"{path}: a run folder cannot be made here, since this is a file")
            stack.enter_context(hold(path / ".lock", "run"))
            (folder := cls(path))._start(manifest, overwrite)
            yield folder

    def has_records(self) -> bool:
        """A try that finished no segment, say for want of a model, has nothing to protect."""
        return has_content(self._records)

    def _start(self, manifest: Manifest, overwrite: bool) -> None:
        manifest = manifest | {"id": run_id(manifest)}
        # Reading the manifest refuses a folder in which files of these names are the user's own.
        is_used = not overwrite and any(has_content(self.path / name) for name in RUN_FILES)
        earlier = self.manifest() if is_used else {}
        if earlier and self.has_records():
            changed = changes(earlier, manifest)
            # A finished run keeps its results, whatever this release would make of them.
            is_older = changed and not changes(as_if_run_today(earlier), manifest)
            if not changed or (is_older and self.read(self.path)._is_finished()):
                self._scan()
                manifest = earlier
            elif not earlier.get("replaceable"):
                raise self._refusal(changed)
        is_same = earlier and not self._offsets and shares_first_pass(earlier, manifest)
        if is_same and "first_pass" in earlier:
            manifest = {"first_pass": earlier["first_pass"]} | manifest
        with naming_write_errors(self.path), self._records.open("ab") as file:
            if not is_same:
                (self.path / JOURNAL).unlink(missing_ok=True)
            file.truncate(self._end)
            (self.path / "summary.json").unlink(missing_ok=True)
        _write_json(self.path / "run.json", manifest)
        self._id = manifest.get("id")

    def _is_finished(self) -> bool:
        return all(map(self.has_finished, own_indices(self.manifest())))

    def check_whole(self) -> None:
        indices = own_indices(self.manifest())
        if lacking := [index for index in indices if index not in self._offsets]:
            raise InputError(
                f"{self._records} lacks {len(lacking)} of {len(indices)} records, first that of "
                f"segment {lacking[0] + 1}; repeat the run's command to redo them"
            )

    def _refusal(self, changed: list[str]) -> InputError:
        return InputError(
            f"{self.path} holds a different run: {'; '.join(changed)}. "
            "Choose another output or --run-dir, or start afresh with --overwrite"
        )

    def manifest(self) -> Manifest:
        path = self.path / "run.json"
        try:
            manifest: Manifest = json.loads(path.read_bytes())
            if (version := int(manifest["format_version"])) > FORMAT_VERSION:
                raise InputError(f"{path} has format {version}, which needs a newer ga-mt")
            if lacking := [key for key in _MANIFEST_KEYS if key not in manifest]:
                raise InputError(f'{path} is damaged: it has no "{lacking[0]}"')
            return migrate_manifest(manifest)
        except OSError as error:
            cause = f"{path}: {error.strerror}"
            raise InputError(f"{self.path} is not a run folder: {cause}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged ({first_line(error)})") from error

    def _scan(self, shown: Path | None = None) -> None:
        """Find the whole records. A torn last one is passed over, and its segment redone."""
        manifest = self.manifest()
        indices, self._id = set(own_indices(manifest)), manifest.get("id")
        for number, (record, line) in enumerate(read_journal(self._records), 1):
            if fault := fault_of(record, manifest, indices):
                place = f"{shown or self._records}, line {number}"
                raise InputError(f"{place}: {fault}; delete the line to redo it")
            if line.endswith(b"\n"):
                self._note(record, len(line))

    def _note(self, record: Record, size: int) -> None:
        """A later record of a segment replaces an earlier one."""
        self.is_in_order &= record["index"] > next(reversed(self._offsets), -1)
        self._offsets[record["index"]] = self._end
        self._end += size
        (self._failed.add if record.get("failed") else self._failed.discard)(record["index"])

    @property
    def record_count(self) -> int:
        return len(self._offsets)

    def has_finished(self, index: int) -> bool:
        return index in self._offsets and index not in self._failed

    def append(self, record: Record) -> None:
        line = f"{json_line(stamped(record, self._id))}\n".encode()
        with naming_write_errors(self._records), self._records.open("ab") as file:
            file.write(line)
        self._note(record, len(line))

    def records(self) -> Iterator[Record]:
        """In the source's order."""
        if not self._offsets:
            return
        manifest = self.manifest()
        holds_results = manifest.get("command") in RESULT_COMMANDS
        with self._records.open("rb") as file:
            for index in sorted(self._offsets):
                file.seek(self._offsets[index])
                record = json.loads(file.readline())
                record.pop(STAMP, None)
                yield migrate_record(record, manifest) if holds_results else record

    def complete_records(self) -> list[Record]:
        """For a job that has no fallback, and so no result while any segment has failed."""
        self.rewrite(self.records())
        self.raise_if_failed()
        return list(self.records())

    def results(self) -> Iterator[Result]:
        return (Result(**record) for record in self.records())

    def rewrite(self, records: Iterable[Record]) -> None:
        write_whole(self._records, (f"{json_line(stamped(r, self._id))}\n" for r in records))
        self._offsets, self._end, self.is_in_order = {}, 0, True
        self._scan()

    def raise_if_failed(self) -> None:
        if self._failed:
            first = next(record for record in self.records() if record.get("failed"))
            raise GaMtError(
                f"{len(self._failed)} of {self.record_count} segments failed and are marked in the "
                f"run folder; the same command tries them again. Segment {first['index'] + 1}: "
                f"{first['failed']}"
            )

    def layout(self) -> Layout:
        """A shard alone cannot fill the layout that it keeps for `ga-mt merge`."""
        is_whole = Shard.parse(self.manifest()["shard"]).count == 1
        return shared_layout([self.path] if is_whole else [], self.record_count)

    def output(self) -> Path:
        """Where the run's output was written, though it may be gone by now."""
        return next(self._noted(_OUTPUT), Path(str(self.path.resolve()).removesuffix(".run")))

    def inputs(self) -> list[Path]:
        """The files that the run's command read."""
        return list(self._noted(_INPUTS))

    def own_files(self) -> list[Path]:
        """What no report or export of this run may replace."""
        return [self.path, self.output(), *self.inputs()]

    def note_output(self, path: Path | None) -> None:
        if path and not is_stream(path) and path.resolve() != self.output().resolve():
            self._note_paths(_OUTPUT, [path])

    def note_inputs(self, names: Iterable[str | Path]) -> None:
        """A name that is no file is left out, since a command's argument may be a key."""
        self._note_paths(_INPUTS, filter(os.path.exists, map(os.path.expanduser, names)))

    def _note_paths(self, note: str, paths: Iterable[str | Path]) -> None:
        relative = {os.path.relpath(Path(path).resolve(), self.path.resolve()) for path in paths}
        (self.path / note).write_bytes(os.fsencode("\0".join(sorted(relative))))

    def _noted(self, note: str) -> Iterator[Path]:
        if has_content(path := self.path / note):
            yield from map(self.path.joinpath, os.fsdecode(path.read_bytes()).split("\0"))

    def write_summary(self, summary: dict[str, Any]) -> None:
        _write_json(self.path / "summary.json", summary)

    def record_metrics(self, traits: Mapping[str, Traits]) -> None:
        """Keep what the loaded metrics declare, so that reading the run needs no model."""
        declared = {name: dataclasses.asdict(value) for name, value in traits.items()}
        for name, before in self.manifest().get("metrics", {}).items():
            if declared.get(name, before) != before:
                raise self._refusal([f"metric {name} declared {before}, now {declared[name]}"])
        self.add_to_manifest(metrics=declared)

    def add_to_manifest(self, **entries: Any) -> None:
        _write_json(self.path / "run.json", self.manifest() | entries)
