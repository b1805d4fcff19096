"""Write a file whole, as its ending says, and never over content that ga-mt did not write."""

import difflib
import hashlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ga_mt.errors import GaMtError, InputError
from ga_mt.status import status
from ga_mt.text.parquet import write_parquet

RUN_FILES = ("run.json", "segments.jsonl", "summary.json", "layout.json", ".lock")
_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
_FORMATS = {".md": "markdown", ".tex": "latex", ".htm": "html", ".ndjson": "jsonl"} | {
    f".{name}": name
    for names in (
        "csv html json jsonl toml tsv xml",
        # JSON Lines can be written as Parquet. The others are always refused.
        "7z arrow docx feather npy odt parquet pdf pkl png svg tar tgz tmx xlf xliff xls xlsx zip",
    )
    for name in names.split()
}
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


def format_named(path: Path | None) -> str | None:
    """Return the format that the ending promises. Others, such as .txt and .de, promise none."""
    name = Path(path.name.lower() if path else "")
    return _FORMATS.get((Path(name.stem) if name.suffix in COMPRESSIONS else name).suffix)


def check_ending(path: Path | None, format: str, *alike: str) -> None:
    suffix = path.suffix.lower() if path else ""
    if format == "jsonl" and suffix == ".parquet":
        return
    # A short ending, such as .gz, .cs or .text, is meant, however close it is to a format's.
    close = difflib.get_close_matches(suffix, _FORMATS, 1, 0.85) if len(suffix) > 5 else []
    if close and suffix not in _FORMATS:
        raise InputError(f"{path}: no format ends in {suffix}; did you mean {close[0]}?")
    if (named := format_named(path)) not in (None, format, *alike):
        ending = {own: ending for ending, own in _FORMATS.items()}.get(format, ".txt")
        raise InputError(f"{path}: this output is {format}, not {named}; end its name in {ending}")


def check_replaceable(path: Path | None, run: Path | None = None, *, overwrite: bool) -> None:
    if path and not (overwrite or is_stream(path) or is_replaceable(path, run)):
        raise InputError(
            f"{path} was edited or is not from ga-mt, and the output would overwrite it. "
            "Move it away, choose another name, or discard it with --overwrite"
        )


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
            status.begin("")
            sys.stdout.flush()
            results = _results or sys.stdout.buffer
            results.writelines(piece.encode() for piece in pieces)
            results.flush()
    elif is_stream(path):
        with naming_write_errors(path), path.open("ab") as stream:
            stream.writelines(piece.encode() for piece in pieces)
    else:
        with naming_write_errors(path), _drafted(path, pieces) as draft:
            draft.replace(path.resolve())


@contextmanager
def _drafted(path: Path, pieces: Iterable[str]) -> Iterator[Path]:
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.partial")
    try:
        with draft.open("wb") as file:
            if (ending := path.suffix.lower()) in COMPRESSIONS:
                from xopen import xopen  # It is slow to import.

                with xopen(file, "wb", threads=0, format=ending[1:]) as packed:
                    packed.writelines(piece.encode() for piece in pieces)
            elif ending == ".parquet":
                write_parquet(file, (piece.encode() for piece in pieces))
            else:
                file.writelines(piece.encode() for piece in pieces)
            file.flush()
            os.fsync(file.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def write_output(
    path: Path, pieces: Iterable[str], run: Path | None = None, *, overwrite: bool = False
) -> Path:
    """Write to `path` or, if that would lose content, to a new name. Return where the text went."""
    if is_stream(path):
        write_whole(path, pieces)
        return path
    with naming_write_errors(path), _drafted(path, pieces) as draft:
        while not (overwrite or is_replaceable(path, run) or _digest(path) == _digest(draft)):
            path = path.with_stem(f"{path.stem}.new")
        # The file is not in place yet, so no crash can leave it without its checksum.
        note_as_ours(path, draft, run)
        shutil.move(draft, path.resolve())
    return path


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()


def checksums_of(path: Path, run: Path | None = None) -> list[Path]:
    """Where a file's checksums may be, the best place first: in the folder of the `run` that writes
    it, in the folder that is named after it, or beside it."""
    real = path.resolve()
    runs = [folder for folder in (run, Path(f"{path}.run")) if folder and folder.is_dir()]
    return [*(folder / ".sha256" for folder in runs), real.with_name(f".{real.name}.sha256")]


def note_as_ours(path: Path, draft: Path | None = None, run: Path | None = None) -> None:
    line = _digest(draft or path) + b"\n"
    with checksums_of(path, run)[0].open("a+b") as file:
        file.seek(0)
        if line not in file.read():
            file.write(line)


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def is_replaceable(path: Path, run: Path | None = None) -> bool:
    noted = b"".join(own.read_bytes() for own in checksums_of(path, run) if own.exists())
    return not has_content(path) or _digest(path) in noted
