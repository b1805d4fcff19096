"""The one place where a user's file becomes text."""

import json
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from ga_mt.errors import InputError, first_line
from ga_mt.text import parquet

MAX_FILE_BYTES = 2**30
"""After decompression."""


def display_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_bytes(path: str | Path) -> bytes:
    """The contents of a file or pipe, decompressed if need be. `-` is standard input."""
    from xopen import xopen  # Slow to import, and a cached dictionary needs none of it.

    name = display_name(path)
    try:
        with xopen(str(path), "rb", threads=0) as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if data.startswith(parquet.MAGIC):
            data = b"".join(parquet.as_json_lines(data))
    except Exception as error:  # Each decompressor has error types of its own.
        cause = getattr(error, "strerror", None) or f"cannot be read ({first_line(error)})"
        raise InputError(f"{name}: {cause}") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{name}: more than the limit of {MAX_FILE_BYTES:,} bytes of text")
    return data


def read_lines(path: str | Path, encoding: str | None = None) -> list[str]:
    """Only a line feed ends a line: a lone carriage return or U+2028 is part of its segment."""
    data = read_bytes(path)
    encoding = encoding or json.detect_encoding(data)

    def refusal(text_before: str, cause: str) -> InputError:
        line = text_before.count("\n") + 1
        return InputError(f"{display_name(path)}, line {line}: {cause}")

    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        name = encoding.upper().removesuffix("-SIG")
        cause = f"not {name} (byte 0x{error.object[error.start]:02X}); convert it, as with iconv"
        raise refusal(error.object[: error.start].decode(encoding, "replace"), cause) from error
    if "\0" in text:
        raise refusal(text.partition("\0")[0], "a NUL byte; save the file as UTF-8 text")
    # DOS tools end a file with Ctrl-Z, and files joined with cat have a byte-order mark inside.
    lines = [line.rstrip("\r").lstrip("\ufeff") for line in text.removesuffix("\x1a").split("\n")]
    if len(lines) == 1 and "\r" in lines[0]:
        raise refusal("", "carriage returns but no line feed; convert them with tr '\\r' '\\n'")
    return lines if lines[-1] else lines[:-1]


def read_text(path: str | Path) -> str:
    """The file's lines, each ended by a line feed."""
    return "\n".join([*read_lines(path), ""])


def check_read_once(paths: Iterable[str | Path]) -> None:
    """Refuse a pipe that is named twice, since its second reader would find it empty."""
    seen: set[object] = set()
    for path in paths:
        identities: set[object] = {"-"} if str(path) == "-" else set()
        try:
            status = os.fstat(0) if str(path) == "-" else Path(path).stat()
            if stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode):
                identities.add((status.st_dev, status.st_ino))
        except OSError:
            pass  # Reading it will say why.
        if identities & seen:
            raise InputError(f"{display_name(path)} is given twice, but can be read only once")
        seen |= identities
