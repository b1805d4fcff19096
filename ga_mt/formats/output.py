"""Write a file whole or not at all."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ga_mt.errors import GaMtError, InputError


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
    if path.exists() and any(Path(p).exists() and path.samefile(p) for p in inputs):
        raise InputError(f"{path}: the output would overwrite an input")
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{path}: cannot write in {parent}")


def write_whole(path: Path | None, pieces: Iterable[str]) -> None:
    if path is None or str(path) == "-":
        with naming_write_errors(Path("standard output")):
            sys.stdout.flush()
            sys.stdout.buffer.writelines(piece.encode() for piece in pieces)
            sys.stdout.buffer.flush()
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
