"""The one place where a user's file becomes text."""

import codecs
import itertools
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from ga_mt.errors import InputError

MAX_FILE_BYTES = 2**30
"""After decompression."""
MAX_LINES = 20_000_000
MAX_LINE_CHARACTERS = 50_000_000
"""One line may be a JSON record with all its candidates, or a whole XML file."""

_BLOCK = 2**20
_GZIP = b"\x1f\x8b"
_OTHER_ARCHIVES = re.compile(rb"PK\x03\x04|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh\d1AY&SY")
# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_WIDE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_XML_LEGACY_ENCODING = re.compile(
    rb"<\?xml[^>]*encoding=[\"'](iso-8859-[1-9]|iso-8859-15|latin-?1|windows-125[0-8]|koi8-[ru]"
    rb"|shift_jis|euc-jp|euc-kr|gb2312|gbk|gb18030|big5)[\"']",
    re.IGNORECASE,
)


def display_name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def read_text(path: str | Path) -> str:
    """The file's lines, each ended by a line feed."""
    return "".join(f"{line}\n" for line in stream_lines(path))


def read_lines(path: str | Path) -> list[str]:
    """Only a line feed ends a line: a lone carriage return or U+2028 is part of its segment."""
    return list(stream_lines(path))


def stream_lines(path: str | Path) -> Iterator[str]:
    """Reads the file once from its start, so that it may be a pipe. `-` is standard input."""
    name = display_name(path)
    count, unfinished = 0, ""
    for text in _decode(_unpack(_read_blocks(path), name), name):
        *lines, unfinished = (unfinished + text).split("\n")
        if len(lines[0] if lines else unfinished) > MAX_LINE_CHARACTERS:
            raise InputError(
                f"{name}, line {count + 1}: longer than the limit of "
                f"{MAX_LINE_CHARACTERS:,} characters"
            )
        count += len(lines)
        if count > MAX_LINES:
            raise InputError(f"{name}: more than the limit of {MAX_LINES:,} lines")
        yield from map(_trim, lines)
    # DOS tools end a file with Ctrl-Z.
    last = _trim(unfinished.removesuffix("\x1a"))
    if not count and "\r" in last:
        raise InputError(
            f"{name}, line 1: carriage returns but no line feed, so this may be one line or "
            "several; convert the line ends (tr '\\r' '\\n'), or end the one line with a line feed"
        )
    if last:
        yield last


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


def _trim(line: str) -> str:
    # Files joined with cat have a byte-order mark where each part began.
    return line.rstrip("\r").lstrip("\ufeff")


def _read_blocks(path: str | Path) -> Iterator[bytes]:
    if str(path) == "-" and sys.stdin is None:
        raise InputError("standard input is closed")
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file:
            while block := file.read(_BLOCK):
                yield block
                if len(block) < _BLOCK:
                    return  # A terminal would wait for a second Ctrl-D.
    except OSError as error:
        raise InputError(f"{display_name(path)}: {error.strerror or error}") from error


def _unpack(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    first = next(blocks, b"")
    if _OTHER_ARCHIVES.match(first):
        raise InputError(f"{name}: an archive or office file; only text and gzip are read")
    blocks, size = itertools.chain([first], blocks), 0
    for block in _gunzip(blocks, name) if first.startswith(_GZIP) else blocks:
        size += len(block)
        if size > MAX_FILE_BYTES:
            raise InputError(f"{name}: more than the limit of {MAX_FILE_BYTES:,} bytes of text")
        yield block


def _gunzip(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """A block at a time, so that a small file cannot fill the memory before it is refused."""
    member = zlib.decompressobj(wbits=31)
    try:
        for data in blocks:
            while data:
                if member.eof:
                    # Members may follow each other, and zeros may pad the last.
                    if not (data := data.lstrip(b"\0")):
                        break
                    member = zlib.decompressobj(wbits=31)
                yield member.decompress(data, _BLOCK)
                data = member.unused_data if member.eof else member.unconsumed_tail
    except zlib.error as error:
        raise InputError(f"{name}: damaged gzip file ({error})") from error
    if not member.eof:
        raise InputError(f"{name}: the gzip file is cut short")


def _decode(blocks: Iterator[bytes], name: str) -> Iterator[str]:
    first = next(filter(None, blocks), b"")
    encoding = _encoding_of(first[:65536])
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    for block in itertools.chain([first], filter(None, blocks), [b""]):
        try:
            text = decoder.decode(block, final=not block)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(encoding, "replace").count("\n")
            raise InputError(
                f"{name}, line {line}: not {encoding.upper()} (byte "
                f"0x{error.object[error.start]:02X}); the bytes do not tell which other encoding "
                "is meant, so convert the file, as with iconv -f WINDOWS-1252 -t UTF-8"
            ) from error
        if (at := text.find("\0")) >= 0:
            line += text.count("\n", 0, at)
            raise InputError(f"{name}, line {line}: a NUL byte; the file is binary or damaged")
        line += text.count("\n")
        yield text


def _encoding_of(start: bytes) -> str:
    for encoding in _WIDE_ENCODINGS:
        if start.startswith("\ufeff".encode(encoding)):
            return encoding
    if declared := _XML_LEGACY_ENCODING.match(start):
        return declared[1].decode()
    if b"\0" not in start or _is_utf8_with_stray_nuls(start):
        return "utf-8"
    readings = {name: text for name in _WIDE_ENCODINGS if (text := _try_decoding(start, name))}

    def plausibility(encoding: str) -> tuple[int, int]:
        # In the wrong byte order, spaces and line feeds become rare characters.
        text = readings[encoding]
        return text.count("\n") + text.count(" "), len(text.encode("ascii", "ignore"))

    fitting = [name for name in readings if "\0" not in readings[name] and any(plausibility(name))]
    return max(fitting, key=plausibility, default="utf-8")


def _is_utf8_with_stray_nuls(start: bytes) -> bool:
    """Read as UTF-8, wide text is half NULs, or full of control characters, or invalid."""
    text = _try_decoding(start, "utf-8")
    has_controls = re.search(r"[\x01-\x08\x0e-\x1f]", text)
    # In Devanagari the high byte is that of a tab.
    high_bytes = text.count("\0") + text.count("\t")
    return not has_controls and high_bytes < 0.4 * len(text)


def _try_decoding(start: bytes, encoding: str) -> str:
    try:
        return codecs.getincrementaldecoder(encoding)().decode(start)
    except UnicodeDecodeError:
        return ""
