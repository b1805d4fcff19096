"""A dictionary's look-up table in SQLite, and the cache that keeps a large one between runs."""

import hashlib
import logging
import os
import sqlite3
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import platformdirs

from ga_mt.errors import GaMtError

SMALLEST_CACHED_BYTES = 100_000
_log = logging.getLogger(__name__)
Built = TypeVar("Built")


def _encode(text: str) -> bytes:
    # Text is stored as bytes, since SQLite's text type rejects half of a surrogate pair.
    return text.encode(errors="surrogatepass")


class Index:
    """Keys, each with a list of values. A value may not hold a tab."""

    def __init__(self, database: sqlite3.Connection, path: Path | None = None) -> None:
        self.database, self._path = database, path

    @classmethod
    def of(cls, table: Mapping[str, Collection[str]]) -> "Index":
        rows = sorted((_encode(k), _encode("\t".join(v))) for k, v in table.items() if v)
        with sqlite3.connect(":memory:", check_same_thread=False) as database:
            database.execute("CREATE TABLE entries (key PRIMARY KEY, value) WITHOUT ROWID")
            database.executemany("INSERT INTO entries VALUES (?, ?)", rows)
        return cls(database)

    def get(self, key: str) -> list[str]:
        row = self._first_row("SELECT value FROM entries WHERE key = ?", key)
        return row[0].decode(errors="surrogatepass").split("\t") if row else []

    def has_prefix(self, prefix: str) -> bool:
        row = self._first_row("SELECT key FROM entries WHERE key >= ? ORDER BY key LIMIT 1", prefix)
        return row is not None and row[0].startswith(_encode(prefix))

    def _first_row(self, query: str, key: str) -> tuple[bytes] | None:
        try:
            row: tuple[bytes] | None = self.database.execute(query, [_encode(key)]).fetchone()
        except sqlite3.DatabaseError as error:
            raise GaMtError(f"{self._path}: {error}; delete this cache file") from error
        return row


def _fingerprint(files: Sequence[Path]) -> bytes:
    """Hash the files, and the code and rules that index them, which an upgrade may change."""
    import simplemma

    digest = hashlib.sha256(simplemma.__version__.encode())
    package = Path(__file__).parents[1]
    patterns = ("dictionaries/*.py", "text/*.py", "languages/data/*.toml")
    for path in (*files, *sorted(path for pattern in patterns for path in package.glob(pattern))):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.digest()


def cached_index(files: Sequence[Path], purpose: str, build: Callable[[], Built]) -> Index | Built:
    """Return what `build` makes of the files. If they are large, an index is kept for later runs.

    The cache has one file for each path and purpose, so a changed dictionary leaves no old copy.
    """
    fingerprint = None
    # The reader reports a file that cannot be read; a pipe has no size and is not read twice.
    with suppress(OSError):
        if sum(path.stat().st_size for path in files) >= SMALLEST_CACHED_BYTES:
            fingerprint = _fingerprint(files)
    if fingerprint is None:
        return build()
    name = hashlib.sha256(os.fsencode(f"{files[0].resolve()} {purpose}")).hexdigest()
    root = Path(os.environ.get("GA_MT_CACHE") or platformdirs.user_cache_dir("ga-mt"))
    path = root.expanduser().absolute() / "dictionaries" / f"{name[:32]}.sqlite"
    with suppress(sqlite3.DatabaseError):  # The file may be missing or cut short.
        # A file is replaced and never changed, so it needs none of the locks that NFS may lack.
        uri = f"{path.as_uri()}?mode=ro&immutable=1"
        database = sqlite3.connect(uri, uri=True, check_same_thread=False)
        if database.execute("SELECT * FROM fingerprint").fetchone() == (fingerprint,):
            return Index(database, path)
        database.close()
    if isinstance(built := build(), Index):
        built.database.execute("CREATE TABLE fingerprint AS SELECT ?", [fingerprint])
        _save(built.database, path)
    return built


def _save(database: sqlite3.Connection, path: Path) -> None:
    # Jobs that build at once write the same bytes, and each rename is whole.
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            (draft := Path(folder, path.name)).write_bytes(database.serialize())
            draft.replace(path)
    except OSError as error:
        _log.warning(
            f"cannot keep a dictionary's index in {path.parent} ({error.strerror}), so every run "
            "builds it again; set GA_MT_CACHE to a folder that can be written"
        )
