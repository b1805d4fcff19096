"""What a reader is asked for, and what it gives back, whatever the format."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from ga_mt.errors import InputError
from ga_mt.formats.layout import Layout
from ga_mt.formats.notices import Notices
from ga_mt.languages import Language, LanguagePair
from ga_mt.segment import Candidate


@dataclass(frozen=True)
class OneLanguage:
    """Stands for the pair when only one side of a file is wanted."""

    language: Language
    is_target: bool
    """If False, it is the source's language wherever the file has a source."""

    def __str__(self) -> str:
        return f"in {self.language.code}"


@dataclass(frozen=True)
class Request:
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
class Entry:
    """What one file holds for one segment."""

    source: str | None = None
    candidates: tuple[Candidate, ...] = ()
    references: tuple[str, ...] = ()
    document: str | None = None
    id: str = ""
    """The segment's name within its document."""

    @property
    def is_blank(self) -> bool:
        texts = (self.source or "", *(c.text for c in self.candidates), *self.references)
        return not any(text.strip() for text in texts)


@dataclass(frozen=True)
class Contents:
    name: str
    format: str
    entries: list[Entry]
    layout: Layout = field(default_factory=Layout)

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
        if entry.document is None:
            return f"segment {index + 1}"
        return f"document {entry.document!r}, segment {entry.id}"


def check_no_id_missing(ids: Collection[int], name: str) -> None:
    missing = next((number for number in range(len(ids)) if number not in ids), None)
    if missing is not None:
        raise InputError(f"{name}: id {missing} is missing; ids must run from 0 to {max(ids)}")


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
