"""A file of JSON lines that grows by a record at a time. A kill or a full disk may tear a line."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any


def read_journal(path: Path) -> Iterator[tuple[Any, bytes]]:
    """Yield each line after its record, which is None if it is torn. A torn end is left out."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            try:
                record = json.loads(line)
            except ValueError:
                record, after = None, file.tell()
                if not any(rest.strip(b"\0 \n") for rest in file):
                    return
                file.seek(after)
            yield record, line


def records_with(key: str, path: Path) -> Iterator[dict[str, Any]]:
    """Yield the whole records that have this key. The work of a torn one is simply done again."""
    return (r for r, _ in read_journal(path) if isinstance(r, dict) and key in r)


def append_record(path: Path, record: Mapping[str, Any]) -> int:
    """Several processes may share the file, so a torn line is ended and not cut off.
    Return where the record starts."""
    with path.open("a+b") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        start = "" if file.read(1) in (b"", b"\n") else "\n"
        size = file.write(f"{start}{json.dumps(record)}\n".encode()) - len(start)
        file.flush()
        return file.tell() - size
