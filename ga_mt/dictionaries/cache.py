"""Keep the index of a large file on disk."""

import hashlib
import logging
import os
import uuid
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

from ga_mt.dictionaries.index import Index

SMALLEST_CACHED_BYTES = 100_000
_log = logging.getLogger(__name__)


def cache_folder() -> Path:
    root = os.environ.get("GA_MT_CACHE") or platformdirs.user_cache_dir("ga-mt")
    return Path(root).expanduser() / "dictionaries"


def _fingerprint(files: Sequence[Path]) -> bytes:
    """Of the files, and of the code that indexes them, which an upgrade may change."""
    import simplemma

    digest = hashlib.sha256(simplemma.__version__.encode())
    package = Path(__file__).parent
    for path in (*files, *sorted(package.glob("*.py")), package.parent / "text" / "words.py"):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.digest()


class CachedIndex:
    """The place of one index: a fingerprint, a checksum and the index itself.

    There is one place for each path and purpose, so a changed file leaves no old copy behind.
    """

    def __init__(self, files: Sequence[Path], purpose: str) -> None:
        self._place: Path | None = None
        # The reader reports a file that cannot be read; a pipe has no size and is not read twice.
        with suppress(OSError):
            if sum(path.stat().st_size for path in files) >= SMALLEST_CACHED_BYTES:
                self._fingerprint = _fingerprint(files)
                name = hashlib.sha256(os.fsencode(f"{files[0].resolve()} {purpose}")).hexdigest()
                self._place = cache_folder() / f"{name[:32]}.table"

    def _seal(self, data: bytes) -> bytes:
        return self._fingerprint + zlib.crc32(data).to_bytes(4)

    def load(self) -> Index | None:
        """None if the index is missing, out of date or damaged."""
        if self._place is None:
            return None
        try:
            with self._place.open("rb", buffering=0) as file:
                seal, data = file.read(len(self._seal(b""))), file.read()
        except OSError:
            return None
        return Index(data) if seal == self._seal(data) else None

    def save(self, index: Index) -> Index:
        if self._place is None:
            return index
        # Jobs that build at once write the same bytes, and each rename is whole.
        draft = self._place.with_suffix(f".{uuid.uuid4().hex}.draft")
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(self._seal(index.data) + index.data)
            draft.replace(self._place)
        except OSError as error:
            _log.warning(
                "cannot keep a dictionary's index in %s (%s), so every run builds it again; "
                "set GA_MT_CACHE to a folder that can be written",
                draft.parent,
                error.strerror,
            )
        finally:
            with suppress(OSError):
                draft.unlink()
        return index
