"""What the readers of all formats share: their context and their result."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from ga_mt.errors import InputError
from ga_mt.formats.layout import Layout
from ga_mt.languages import Language, LanguagePair
from ga_mt.segment import Candidate

_LOG = logging.getLogger("ga_mt")
_SHOWN_FOR_A_FILE = 5


Rows = Sequence[tuple[Candidate, ...]]
"""The candidates of each segment."""
Locate = Callable[[str | None, int | None], str]
"""Names a place for a message. It takes a system (None for the source) and a segment's index (None
for the whole file)."""


def by_segment(system: str | None, index: int | None) -> str:
    """Name a place in texts that came from no file."""
    name = "the source" if system is None else f"system {system}" if system else "the candidates"
    return name if index is None else f"{name}, segment {index + 1}"


class Notices:
    """What the user should know about how the files were read.

    They are held back until every file is read, so that a refusal is the only line printed.
    """

    def __init__(self) -> None:
        self._messages: list[tuple[int, str]] = []
        self._warnings: Counter[str] = Counter()

    def tell(self, message: str) -> None:
        self._messages.append((logging.INFO, message))

    def warn(self, file: str, message: str) -> None:
        self._warnings[file] += 1
        if self._warnings[file] <= _SHOWN_FOR_A_FILE:
            self._messages.append((logging.WARNING, f"{file}: {message}"))

    def log(self) -> None:
        for level, message in dict.fromkeys(self._messages):
            _LOG.log(level, "%s", message)
        for file, count in self._warnings.items():
            if count > _SHOWN_FOR_A_FILE:
                _LOG.warning("%s: %d more warnings", file, count - _SHOWN_FOR_A_FILE)


@dataclass(frozen=True)
class OneLanguage:
    """Stands for the pair when only one side of a file is wanted."""

    language: Language
    is_target: bool
    """If False, it is the source's language wherever the file has a source."""

    def __str__(self) -> str:
        return f"in {self.language.code}"


@dataclass(frozen=True)
class ReadContext:
    """What a reader needs to know besides the file's lines."""

    name: str
    """The file, as messages call it."""
    languages: LanguagePair | OneLanguage
    notices: Notices
    system_name: str | None = None
    """Set when the output will take this file's shape."""
    distinct_name: str | None = None
    """Set when another file of candidates has this one's stem."""
    keeps_spaces: bool = False
    """Whether a plain line keeps the spaces and tabs around it."""
    whole: Mapping[str, bool] = field(default_factory=dict)
    """For each document of the file that this one joins, whether it is a single segment."""

    def expected_languages(self, has_source: bool) -> tuple[Language | None, Language | None]:
        """The source's and the target's. None accepts any language."""
        if isinstance(self.languages, LanguagePair):
            return self.languages.source, self.languages.target
        if has_source and not self.languages.is_target:
            return self.languages.language, None
        return None, self.languages.language

    @cached_property
    def origin(self) -> str:
        """The system's name, where the file gives none."""
        return self.distinct_name or stem_of(self.name)

    def at(self, line: int) -> str:
        return f"{self.name}, line {line}"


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
        entry = self.entries[index]
        if not entry.id:
            return f"segment {index + 1}"
        return f"document {entry.document!r}, segment {entry.id}"


def check_no_id_missing(ids: Collection[int], name: str) -> None:
    if missing := set(range(len(ids))).difference(ids):
        raise InputError(f"{name}: id {min(missing)} is missing; ids must run from 0 to {max(ids)}")


def language_of(tag: object) -> Language | None:
    """None for a tag that names no language, such as the `iv` in WMT22's Livonian file."""
    return _parse_tag(tag) if isinstance(tag, str) and 1 < len(tag) < 20 else None


@lru_cache
def _parse_tag(tag: str) -> Language | None:
    try:
        return Language.parse(tag)
    except (InputError, ValueError):
        return None


def stem_of(name: str) -> str:
    return Path(name.removesuffix(".gz")).stem
