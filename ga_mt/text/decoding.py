"""The one place where a user's file becomes text."""

from pathlib import Path

from ga_mt.errors import InputError


def read_text(path: str | Path) -> str:
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8; convert the file with iconv") from error


def read_lines(path: str | Path) -> list[str]:
    """Only a line feed ends a line: a lone carriage return or U+2028 is part of its segment."""
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []
