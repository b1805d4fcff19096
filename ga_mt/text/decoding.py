"""The one place where a user's file becomes text."""

import codecs
import hashlib
import json
import os
import stat
import tempfile
import threading
import weakref
from bisect import bisect
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

from ga_mt.errors import InputError, first_line
from ga_mt.text import parquet
from ga_mt.text.sequences import Lazy

MAX_FILE_BYTES = 2**30
"""After decompression, for a file that is held in memory."""
_MAX_STORED_BYTES = 2**35
_CHUNK_BYTES = 2**15


def display_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def _chunks(path: str | Path, limit: int) -> Iterator[bytes]:
    from xopen import xopen  # Slow to import, and a cached dictionary needs none of it.

    name, size = display_name(path), 0
    try:
        with xopen(str(path), "rb", threads=0) as file:
            first = file.read(_CHUNK_BYTES)
            chunks: Iterable[bytes] = chain([first], iter(partial(file.read, _CHUNK_BYTES), b""))
            if first.startswith(parquet.MAGIC):
                chunks = parquet.as_json_lines(first + file.read(limit))
            for chunk in chunks:
                if (size := size + len(chunk)) > limit:
                    break
                yield chunk
    except Exception as error:  # Each decompressor has error types of its own.
        cause = getattr(error, "strerror", None) or f"cannot be read ({first_line(error)})"
        raise InputError(f"{name}: {cause}") from error
    check_size(path, size, limit)


def check_size(path: str | Path, size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise InputError(f"{display_name(path)}: more than the limit of {limit:,} bytes of text")


def read_bytes(path: str | Path) -> bytes:
    """The contents of a file or pipe, decompressed if need be. `-` is standard input."""
    return b"".join(_chunks(path, MAX_FILE_BYTES))


def _blocks(path: str | Path, limit: int, encoding: str | None = None) -> Iterator[list[str]]:
    """Only a line feed ends a line: a lone carriage return or U+2028 is part of its segment."""
    first = next(chunks := _chunks(path, limit), b"")
    encoding = encoding or json.detect_encoding(first)
    decoder, count, unended = codecs.getincrementaldecoder(encoding)(), 0, ""

    def refusal(text_before: str, cause: str) -> InputError:
        line = count + text_before.count("\n") + 1
        return InputError(f"{display_name(path)}, line {line}: {cause}")

    for chunk in chain([first], chunks, [b""]):
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            name, byte = encoding.upper().removesuffix("-SIG"), error.object[error.start]
            decoder.setstate((b"", decoder.getstate()[1]))
            cause = f"not {name} (byte 0x{byte:02X}); convert it, as with iconv"
            raise refusal(decoder.decode(error.object[: error.start]), cause) from error
        if "\0" in text:
            raise refusal(text.partition("\0")[0], "a NUL byte; save the file as UTF-8 text")
        unended += text
        check_size(path, len(unended))
        if "\n" in text:
            *lines, unended = unended.split("\n")
            count += len(lines)
            # Files joined with cat have a byte-order mark inside.
            yield [line.rstrip("\r").lstrip("\ufeff") for line in lines]
    # DOS tools end a file with Ctrl-Z.
    if last := unended.removesuffix("\x1a").rstrip("\r").lstrip("\ufeff"):
        if not count and "\r" in last:
            raise refusal("", "carriage returns but no line feed; convert them with tr '\\r' '\\n'")
        yield [last]


def read_lines(path: str | Path, encoding: str | None = None) -> list[str]:
    return list(chain.from_iterable(_blocks(path, MAX_FILE_BYTES, encoding)))


class StoredLines(Lazy[str]):
    """A file's lines, in a temporary copy, since the file may be a pipe or change during a run."""

    def __init__(self, path: str | Path) -> None:
        file, sha = tempfile.TemporaryFile(), hashlib.sha256()  # noqa: SIM115
        weakref.finalize(self, file.close)
        firsts, offsets = [0], [0]
        self.longest = 0, 0
        """The longest line's length and position."""
        for lines in _blocks(path, _MAX_STORED_BYTES):
            sha.update(data := "\n".join([*lines, ""]).encode())
            line = max(lines, key=len)
            self.longest = max(self.longest, (len(line), firsts[-1] + lines.index(line)))
            firsts.append(firsts[-1] + len(lines))
            offsets.append(offsets[-1] + file.write(data))
        self.size, self.checksum = offsets[-1], sha.hexdigest()
        lock = threading.Lock()  # A pool of processes pickles its segments on another thread.

        @lru_cache(4)
        def block(number: int) -> list[str]:
            with lock:
                file.seek(offsets[number])
                return file.read(offsets[number + 1] - offsets[number]).decode().split("\n")

        super().__init__(firsts[-1], lambda at: block(n := bisect(firsts, at) - 1)[at - firsts[n]])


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
