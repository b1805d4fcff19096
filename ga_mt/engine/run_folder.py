"""A run on disk: `run.json`, `segments.jsonl` and `summary.json`."""

import dataclasses
import json
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from ga_mt.engine.manifest import FORMAT_VERSION, Manifest, changes
from ga_mt.errors import InputError, first_line
from ga_mt.formats.output import naming_write_errors, write_whole
from ga_mt.metrics.base import Traits
from ga_mt.segment import Result

_FIELDS = [field.name for field in dataclasses.fields(Result)]


def _line(result: Result) -> str:
    record = {name: getattr(result, name) for name in _FIELDS}
    text = json.dumps(record, ensure_ascii=False)
    # JSON allows these raw, but many readers take them for the end of a line.
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text + "\n"


def _write_json(path: Path, contents: dict[str, Any]) -> None:
    write_whole(path, [json.dumps(contents, indent=2, ensure_ascii=False), "\n"])


class RunFolder:
    """Only each record's place in the file is held in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._records = path / "segments.jsonl"
        self._offsets: dict[int, int] = {}
        self._failed: set[int] = set()
        self._end = 0

    @classmethod
    def read(cls, path: Path) -> "RunFolder":
        folder = cls(path)
        folder.manifest()
        folder._scan()
        return folder

    @classmethod
    @contextmanager
    def claim(
        cls, path: Path | None, manifest: Manifest, *, overwrite: bool
    ) -> Iterator["RunFolder"]:
        """Hold the folder for one run, keeping the records of an earlier try at the same run."""
        if path is None:
            with (
                tempfile.TemporaryDirectory(prefix="ga-mt-") as scratch,
                cls.claim(Path(scratch), manifest, overwrite=overwrite) as folder,
            ):
                yield folder
            return
        folder = cls(path)
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: a run folder cannot be made here, since this is a file")
        with naming_write_errors(path):
            path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(path / ".lock")
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                raise InputError(f"{path}: another run is using this folder") from None
        try:
            folder._start(manifest, overwrite)
            yield folder
        finally:
            lock.release()

    def _start(self, manifest: Manifest, overwrite: bool) -> None:
        # A try that finished no segment, say for want of a model, has nothing to protect.
        if not overwrite and self._records.exists() and self._records.stat().st_size:
            if changed := changes(self.manifest(), manifest):
                raise self._refusal(changed)
            self._scan()
            manifest = self.manifest()
        with naming_write_errors(self.path), self._records.open("ab") as file:
            file.truncate(self._end)
            (self.path / "summary.json").unlink(missing_ok=True)
        _write_json(self.path / "run.json", manifest)

    def _refusal(self, changed: list[str]) -> InputError:
        return InputError(
            f"{self.path} holds a different run: {'; '.join(changed)}. "
            "Choose another --run-dir, or start afresh with --overwrite"
        )

    def manifest(self) -> Manifest:
        path = self.path / "run.json"
        try:
            manifest: Manifest = json.loads(path.read_bytes())
            version = int(manifest["format_version"])
        except OSError as error:
            raise InputError(
                f"{self.path} is not a run folder: {path}: {error.strerror}"
            ) from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged ({first_line(error)})") from error
        if version > FORMAT_VERSION:
            raise InputError(f"{path} has format {version}, which needs a newer ga-mt")
        return manifest

    def _scan(self) -> None:
        """Find the whole records. A torn last one is passed over, and its segment redone."""
        if not self._records.exists():
            return
        with self._records.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    result = Result(**json.loads(line))
                except (ValueError, TypeError) as error:
                    if file.read().strip(b"\0 \n"):
                        place = f"{self._records}, line {number}"
                        raise InputError(f"{place}: damaged; delete the line to redo it") from error
                    return
                if line.endswith(b"\n"):
                    self._note(result, len(line))

    def _note(self, result: Result, size: int) -> None:
        """A later record of a segment replaces an earlier one."""
        self._offsets[result.index] = self._end
        self._end += size
        (self._failed.add if result.failed else self._failed.discard)(result.index)

    @property
    def record_count(self) -> int:
        return len(self._offsets)

    def has_finished(self, index: int) -> bool:
        return index in self._offsets and index not in self._failed

    def append(self, result: Result) -> None:
        line = _line(result).encode()
        with naming_write_errors(self._records), self._records.open("ab") as file:
            file.write(line)
        self._note(result, len(line))

    def results(self) -> Iterator[Result]:
        """In the source's order."""
        if self._offsets:
            with self._records.open("rb") as file:
                for index in sorted(self._offsets):
                    file.seek(self._offsets[index])
                    yield Result(**json.loads(file.readline()))

    def rewrite(self, results: Iterable[Result]) -> None:
        write_whole(self._records, map(_line, results))
        self._offsets, self._end = {}, 0
        self._scan()

    def write_summary(self, summary: dict[str, Any]) -> None:
        _write_json(self.path / "summary.json", summary)

    def record_metrics(self, traits: Mapping[str, Traits]) -> None:
        """Keep what the loaded metrics declare, so that reading the run needs no model."""
        declared = {name: dataclasses.asdict(value) for name, value in traits.items()}
        manifest = self.manifest()
        for name, before in manifest.get("metrics", {}).items():
            if declared.get(name, before) != before:
                raise self._refusal([f"metric {name} declared {before}, now {declared[name]}"])
        _write_json(self.path / "run.json", {**manifest, "metrics": declared})
