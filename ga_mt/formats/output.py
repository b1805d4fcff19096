"""Write a file whole or not at all."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ga_mt.errors import GaMtError, InputError

RUN_FILES = ("run.json", "segments.jsonl", "summary.json", "layout.json", ".lock")
_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
_results: BinaryIO | None = None


@contextmanager
def naming_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise GaMtError(f"cannot write {path}: {error.strerror}") from error


def is_stream(path: Path | None) -> bool:
    """Standard output, a device or a pipe: nothing that can be renamed or have a run folder."""
    if path is None or str(path) == "-" or path.parts[:2] == ("/", "proc"):
        return True
    if path.parent in (Path("/dev"), Path("/dev/fd")):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


def check_destination(path: Path | None, inputs: Sequence[str | Path] = ()) -> None:
    """Fail now if the result could not be written later, or would replace an input."""
    if path is None or is_stream(path):
        return
    if path.is_dir():
        raise InputError(f"{path}: the output must be a file, and this is a folder")
    if path.exists() and any(_is_or_holds(Path(given), path) for given in inputs):
        raise InputError(f"{path}: the output would overwrite an input")
    real = path.resolve()
    if real.name in RUN_FILES and all(real.with_name(name).exists() for name in RUN_FILES[:2]):
        raise InputError(f"{path}: the output would overwrite a file of a run folder")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{path}: cannot write in {parent}")


def _is_or_holds(given: Path, path: Path) -> bool:
    """All files of a model's folder are inputs. A run's folder may also hold the user's own."""
    with suppress(OSError):
        if str(given) == "-":
            return os.path.samestat(os.fstat(0), path.stat())
        if (given := given.expanduser()).is_dir() and not (given / "run.json").exists():
            return given.resolve() in (path.parent.resolve() / path.name).parents
        return path.samefile(given)
    return False


def reserve_standard_output() -> None:
    """From now on, all that a plug-in or a library prints there goes to standard error."""
    global _results
    _results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)


def write_whole(path: Path | None, pieces: Iterable[str]) -> None:
    if path is None or str(path) in _STANDARD_OUTPUT:
        with naming_write_errors(Path("standard output")):
            sys.stdout.flush()
            results = _results or sys.stdout.buffer
            results.writelines(piece.encode() for piece in pieces)
            results.flush()
        return
    with naming_write_errors(path):
        if is_stream(path):
            with path.open("ab") as stream:
                stream.writelines(piece.encode() for piece in pieces)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.partial")
        try:
            with partial.open("wb") as file:
                file.writelines(piece.encode() for piece in pieces)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
