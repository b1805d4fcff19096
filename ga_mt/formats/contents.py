"""What the readers of all formats share: their context, their limits and their result."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from ga_mt.errors import InputError
from ga_mt.formats.layout import Layout
from ga_mt.languages import Language
from ga_mt.segment import Candidate

_LOG = logging.getLogger("ga_mt")
_SHOWN_FOR_A_FILE = 5
# Far above real use. `text.decoding` limits the size of the file itself.
_MOST_CHARACTERS, _MOST_CANDIDATES = 100_000, 20_000

Item = TypeVar("Item")
Rows = Sequence[tuple[Candidate, ...]]
"""The candidates of each segment."""
Locate = Callable[[str | None, int | None], str]
"""Names a place for a message. It takes a system (None for the source) and a segment's index (None
for the whole file)."""


class Notices:
    """What the user should know about how the files were read.

    They are held back until every file is read, so that a refusal is the only line printed.
    """

    def __init__(self) -> None:
        self._messages: list[tuple[int, str]] = []
        self._warnings: Counter[str] = Counter()

    def tell(self, message: str) -> None:
        self._messages.append((logging.INFO, message))

    def warn(self, place: str, message: str) -> None:
        self._warnings[file := place.partition(", line ")[0]] += 1
        if self._warnings[file] <= _SHOWN_FOR_A_FILE:
            self._messages.append((logging.WARNING, f"{place}: {message}"))

    def log(self) -> None:
        for level, message in dict.fromkeys(self._messages):
            _LOG.log(level, "%s", message)
        for file, count in self._warnings.items():
            if count > _SHOWN_FOR_A_FILE:
                _LOG.warning("%s: %d more warnings", file, count - _SHOWN_FOR_A_FILE)


@dataclass(frozen=True)
class ReadContext:
    """What a reader needs to know besides the file's lines."""

    source: Language | None
    target: Language | None
    """Either language is None, and so may be any, if only the other side is wanted."""
    notices: Notices = field(default_factory=Notices)
    keeps_spaces: bool = False
    """Whether a plain line keeps the spaces and tabs around it."""
    system_name: str | None = None
    """Set when the output will take this file's shape."""
    lead: "Contents | None" = None
    """The file that this one is to be lined up with."""
    name: str = ""
    """The file, as messages call it."""
    origin: str = ""
    """The system's name, where the file gives none."""

    def expected_languages(self, has_source: bool) -> tuple[Language | None, Language | None]:
        """In a file of translations alone, a sole language is theirs."""
        return (self.source, self.target) if has_source or self.target else (None, self.source)

    def at(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def in_id_order(self, items: Mapping[int, Item], first: int = 0) -> list[Item]:
        if missing := set(range(first, first + len(items))).difference(items):
            rule = f"ids must run from {first} to {max(items)}"
            raise InputError(f"{self.name}: id {min(missing)} is missing; {rule}")
        return [items[number] for number in sorted(items)]


@dataclass(frozen=True, slots=True)
class SegmentEntry:
    """What one file holds for one segment."""

    source: str | None = None
    candidates: tuple[Candidate, ...] = ()
    references: tuple[str, ...] = ()
    document: str | None = None
    id: str = ""
    """The segment's name within its document."""
    terms: tuple[object, str] | None = None
    """Its "terms" as they stand, and their place. Only a translation reads and checks them."""
    domain: str = ""
    instructions: str | None = None

    @property
    def is_blank(self) -> bool:
        texts = (self.source or "", *(c.text for c in self.candidates), *self.references)
        return not any(text.strip() for text in texts)


@dataclass(frozen=True)
class Contents:
    name: str
    format: str
    entries: Sequence[SegmentEntry]
    layout: Layout = field(default_factory=Layout)
    whole: Mapping[str, bool] = field(default_factory=dict)
    """For each of WMT's JSON documents, whether it is a single segment and not paragraphs."""
    checksum: str = ""
    """Of the file's lines, if it was read lazily."""

    @property
    def has_sources(self) -> bool:
        return any(entry.source is not None for entry in self.entries)

    @property
    def has_candidates(self) -> bool:
        return any(entry.candidates for entry in self.entries)

    @property
    def has_references(self) -> bool:
        return any(entry.references for entry in self.entries)

    @property
    def filled(self) -> int:
        """The number of entries, less the blank ones at the end."""
        count = len(self.entries)
        while count and self.entries[count - 1].is_blank:
            count -= 1
        return count

    def describe(self, index: int) -> str:
        own = self.entries[index]
        return f"document {own.document!r}, segment {own.id}" if own.id else f"segment {index + 1}"

    def check_candidate_count(self, index: int, count: int) -> None:
        if count > _MOST_CANDIDATES:
            limit = f"the limit of {_MOST_CANDIDATES:,} candidates"
            raise InputError(f"{self.name}, {self.describe(index)}: more than {limit}")


def within_length(text: str, place: str) -> str:
    if len(text) > _MOST_CHARACTERS:
        limit = f"the limit of {_MOST_CHARACTERS:,}"
        raise InputError(f"{place}: a segment of {len(text):,} characters, over {limit}")
    return text


@lru_cache
def language_of(tag: str | None) -> Language | None:
    """None for a tag that names no language, such as the `iv` in WMT22's Livonian file."""
    with suppress(InputError, ValueError):
        return Language.parse(tag) if tag and 1 < len(tag) < 20 else None
    return None


def stem_of(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem
