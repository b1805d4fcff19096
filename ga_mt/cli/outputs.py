"""Write a command's outputs, and never over a file that was edited since ga-mt wrote it."""

import argparse
import hashlib
import logging
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ga_mt.cli.options import run_dir_of
from ga_mt.errors import GaMtError, InputError
from ga_mt.formats.output import RUN_FILES, is_stream, naming_write_errors, write_whole

if TYPE_CHECKING:
    from ga_mt.runner.job import Job
    from ga_mt.runner.run import RunOptions
    from ga_mt.runner.run_folder import RunFolder

_LOG = logging.getLogger("ga_mt")
# A run folder does not record these flags, so an earlier output may have had either value.
_OUTPUT_FLAGS = (
    {"format": "plain", "aces_labels": False},
    {"format": "jsonl", "aces_labels": True},
)


@dataclass(frozen=True)
class Finished:
    """What a finished run has to write."""

    files: Sequence[tuple[Path | None, Iterable[str]]]
    closing: str = ""
    companions: Sequence[tuple[Path, Iterable[str]]] = ()
    """Files that the user did not name, so not even --overwrite replaces an edited one."""
    companions_notice: str = ""
    """It has a {} for each companion's path."""


Finish = Callable[["RunFolder", argparse.Namespace], Finished]


class Outputs:
    """A command makes this before any model loads, so that an edited output costs no time."""

    def __init__(self, arguments: argparse.Namespace, *, is_repeat: bool = False) -> None:
        """With `is_repeat`, even a file that has no checksum may be an edited output."""
        self._arguments = arguments
        for path in filter(Path.is_file, named_outputs(arguments)):
            if _checksums(path).exists():
                self._refuse_if_edited(path)
            elif not is_repeat:
                _note(path, _file_digest(path))

    def _refuse_if_edited(self, path: Path) -> None:
        if not (self._arguments.overwrite or _is_replaceable(path)):
            raise InputError(
                f"{path} was edited, or is another file, so it is kept. Move it away and repeat "
                "the command, or discard it and start afresh with --overwrite"
            )

    def write(self, path: Path | None, pieces: Iterable[str]) -> None:
        if path is None or is_stream(path):
            write_whole(path, pieces)
        elif self._arguments.overwrite:
            _write_noted(path, pieces)
        elif (place := _write_without_loss(path, pieces, _new_name(path))) != path:
            raise GaMtError(
                f"{path} was edited, or is another file, so it is kept; the output is in {place}"
            )


class RunOutputs(Outputs):
    """An output that has no checksum counts as unedited if its run folder gives the same text."""

    def __init__(
        self, arguments: argparse.Namespace, command: str, finish: Finish, *companions: Path
    ) -> None:
        self._finish = finish
        named = named_outputs(arguments)
        folders = {run_dir_of(arguments), Path(f"{arguments.output}.run")}
        runs = [folder for folder in folders if folder and _has_records(folder)]
        unknown = [path for path in (*named, *companions) if not _is_replaceable(path)]
        earlier: set[str] = set()
        for run_dir in runs if unknown else ():
            earlier |= _earlier_digests(run_dir, command, finish, arguments)
        for path in unknown:
            if (digest := _file_digest(path)) in earlier:
                _note(path, digest)
        super().__init__(arguments, is_repeat=bool(runs))
        for path in named if earlier else ():
            self._refuse_if_edited(path)

    def finish(self, folder: "RunFolder") -> None:
        finished = self._finish(folder, self._arguments)
        for output, pieces in finished.files:
            self.write(output, pieces)
        places = []
        for path, pieces in finished.companions:
            places.append(_write_without_loss(path, pieces, folder.path / path.name))
            if places[-1] != path:
                _LOG.warning("%s was edited, or is another file, so it is kept", path)
        if finished.closing and folder.seconds:
            from ga_mt.runner.progress import time_table

            print(f"\n{time_table(folder.seconds)}", file=sys.stderr)
        if finished.closing:
            print(f"\n{finished.closing}", file=sys.stderr)
        if places:
            print(finished.companions_notice.format(*places), file=sys.stderr)
        folder.raise_if_failed()


def run_and_write(
    arguments: argparse.Namespace,
    prepared: "tuple[Job[Any], Sequence[Any]]",
    finish: Finish,
    *companions: Path,
    before_writing: "Callable[[RunFolder], None] | None" = None,
    only_to_resume: bool = False,
    progress: bool = True,
) -> None:
    """Run the job that the API has prepared, and write its outputs. A run folder that exists
    `only_to_resume` gives way to the next run, as its output does, unless the user asked for it."""
    from ga_mt.runner.run import run_job

    job, segments = prepared
    options = run_options_of(arguments, only_to_resume=only_to_resume, progress=progress)
    outputs = RunOutputs(arguments, job.command, finish, *companions)
    with run_job(job, segments, options) as folder:
        if before_writing:
            before_writing(folder)
        outputs.finish(folder)


def run_options_of(
    arguments: argparse.Namespace, *, only_to_resume: bool = False, progress: bool = True
) -> "RunOptions":
    from ga_mt.runner.manifest import Shard
    from ga_mt.runner.run import RunOptions

    replaceable = only_to_resume and arguments.run_dir is None and arguments.shard is None
    shard, first_pass = Shard.parse(arguments.shard), getattr(arguments, "first_pass", None)
    return RunOptions(
        run_dir_of(arguments),
        arguments.overwrite,
        progress,
        shard,
        replaceable,
        first_pass=first_pass,
    )


def named_outputs(arguments: argparse.Namespace) -> list[Path]:
    paths = (getattr(arguments, flag, None) for flag in ("output", "logprobs", "summary"))
    return [path for path in paths if path and not is_stream(path)]


def _has_records(run_dir: Path) -> bool:
    records = run_dir / "segments.jsonl"
    return records.is_file() and records.stat().st_size > 0


def _earlier_digests(
    run_dir: Path, command: str, finish: Finish, arguments: argparse.Namespace
) -> set[str]:
    """Return the checksums of what the run wrote when it ended, or none if it is unfinished."""
    from ga_mt.runner.run_folder import RunFolder

    digests = set()
    # Finishing rewrites a folder, and a refused command must leave it untouched.
    with tempfile.TemporaryDirectory(prefix="ga-mt-") as scratch, suppress(GaMtError):
        for path in filter(Path.is_file, (run_dir / name for name in RUN_FILES)):
            shutil.copyfile(path, Path(scratch, path.name))
        folder = RunFolder.read(Path(scratch))
        folder.check_whole()
        for flags in _OUTPUT_FLAGS if folder.manifest()["command"] == command else ():
            finished = finish(folder, argparse.Namespace(**vars(arguments) | flags))
            digests |= {_digest(text) for _, text in (*finished.files, *finished.companions)}
    return digests


def _digest(pieces: Iterable[str]) -> str:
    return hashlib.sha256("".join(pieces).encode()).hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _checksums(path: Path) -> Path:
    """Checksums lie beside the file, so that they hold with any run folder, or with none."""
    real = path.resolve()
    return real.with_name(f".{real.name}.sha256")


def _is_noted(path: Path, digest: str) -> bool:
    return _checksums(path).exists() and digest.encode() in _checksums(path).read_bytes()


def _note(path: Path, digest: str) -> None:
    """Record that a file with this content may be replaced."""
    if not _is_noted(path, digest):
        with naming_write_errors(_checksums(path)), _checksums(path).open("a") as file:
            file.write(f"{digest}\n")


def _is_replaceable(path: Path) -> bool:
    return not (path.is_file() and path.stat().st_size) or _is_noted(path, _file_digest(path))


def _write_noted(path: Path, pieces: Iterable[str]) -> None:
    def noted() -> Iterator[str]:
        sha = hashlib.sha256()
        for piece in pieces:
            sha.update(piece.encode())
            yield piece
        # The file is not in place yet, so no crash can leave it without its checksum.
        _note(path, sha.hexdigest())

    write_whole(path, noted())


def _new_name(path: Path) -> Path:
    return path.with_stem(f"{path.stem}.new")


def _write_without_loss(path: Path, pieces: Iterable[str], otherwise: Path) -> Path:
    """Write to `path` or, if that would lose an edit, `otherwise`. Return where the text went."""
    if not _is_replaceable(path):
        pieces = list(pieces)
        if _digest(pieces) != _file_digest(path):
            return _write_without_loss(otherwise, pieces, _new_name(otherwise))
    _write_noted(path, pieces)
    return path
