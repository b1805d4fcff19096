"""Find the entries of one file that belong to each segment of another."""

import math
from collections.abc import Sequence
from itertools import groupby, product

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, Notices, Rows, SegmentEntry
from ga_mt.formats.plain import refuse_stacked_systems
from ga_mt.formats.wmt25 import fit_paragraphs
from ga_mt.text.sequences import Lazy

Entries = Sequence[SegmentEntry]


class Aligner:
    """Lines files up with the `lead`, which is usually the source."""

    def __init__(
        self, lead: Contents, notices: Notices, *, is_source: bool = True, is_strict: bool = False
    ) -> None:
        """With `is_strict`, a file that has another source is refused."""
        self._lead, self._notices, self._is_strict = lead, notices, is_strict
        # fairseq shows its source tokenised.
        self._knows_source = is_source and lead.format != "fairseq"
        self._most = len(lead.entries)
        self._least = lead.filled if lead.format == "plain" else self._most
        self.count = self._least
        """Blank lines at the lead's end are segments only once another file has text for them."""
        if not self.count:
            raise InputError(f"{lead.name} is empty")

    def candidates(self, file: Contents, size: int = 1) -> Rows:
        """A tuple for each entry of the lead. `size` is the file's lines for each."""
        if file.entries and not file.has_candidates:
            raise InputError(f"{file.name} holds no translations by a system")
        rows = self._rows(file, size)
        found = Lazy(len(rows), lambda at: tuple(c for e in rows[at] for c in e.candidates))
        return found if isinstance(file.entries, Lazy) else found[:]

    def references(self, file: Contents) -> list[tuple[str, ...]]:
        """The file's references or, if it has none, its other translations."""
        if file.has_references:
            return [tuple(text for e in row for text in e.references) for row in self._rows(file)]
        if file.entries and not file.has_candidates:
            raise InputError(f"{file.name} holds no references")
        return [tuple(c.text for c in row) for row in self.candidates(file)]

    def document_ids(self) -> list[str]:
        return [entry.document or "" for entry in self._lead.entries[: self.count]]

    def _rows(self, file: Contents, size: int = 1) -> Sequence[Entries]:
        if file is self._lead:
            return [[entry] for entry in file.entries]
        has_ids = file.format == self._lead.format and file.format in ("xml", "wmt25")
        rows = self._by_document(file) if has_ids else self._by_position(file, size)
        if self._knows_source and file.format not in ("plain", "fairseq"):
            self._compare_sources(file, rows)
        return rows

    def lines_per_segment(
        self, file: Contents, n: int | None, *, is_for_model: bool, may_infer: bool
    ) -> int:
        """For a plain file, which may hold one line for each segment, or `n`."""
        sizes = [1] if not n else [1, n] if is_for_model else [n, 1]
        inferred = [math.ceil(file.filled / self._least) or 1] if may_infer and not n else []
        # Blank lines at the lead's end are the last resort.
        options = *product(sizes + inferred, [self._least]), *product(sizes, [self._most])
        if not (size := next((own for own, most in options if self._used(file, own, most)), 0)):
            each = "N" if file.filled % self._least else file.filled // self._least
            hint = f"; if it has {each} lines for each source line, give -n {each}"
            hint = hint if file.filled > self._least else ""
            raise self._mismatch(file, f" or {self._least * n} (-n {n})" if n else hint)
        if size not in sizes:
            refuse_stacked_systems(file, size, self._least)
            self._notices.tell(f"{file.name}: reading {size} lines for each source line")
        return size

    def _used(self, file: Contents, size: int, most: int) -> int:
        """The segments that the file fills with `size` lines each, or 0 if that does not fit."""
        used = max(self._least, math.ceil(file.filled / size))
        return used if used <= most and used * size <= len(file.entries) else 0

    def _by_position(self, file: Contents, size: int) -> Sequence[Entries]:
        if not (used := self._used(file, size, self._most)):
            raise self._mismatch(file)
        if used > self._least:
            self.count = max(self.count, used)
            blanks = f"blank lines at the end of {self._lead.name}"
            self._notices.warn(file.name, f"it has text for {blanks}, so those count as segments")
        lines = file.entries
        return Lazy(self._most, lambda at: lines[at * size : (at + 1) * size] if at < used else ())

    def _mismatch(self, file: Contents, hint: str = "") -> InputError:
        size, count, lead = len(file.entries), self._least, self._lead.name
        if file.format in ("nbest", "fairseq"):
            problem = f"id {size} is missing" if size < count else f"its ids run to {size - 1}"
            return InputError(f"{file.name}: {problem}, and {lead} calls for 0 to {count - 1}")
        if file.format != "plain":
            return InputError(f"{file.name} has {size} segments, but {lead} calls for {count}")
        size = file.filled if file.filled > count else size
        return InputError(f"{file.name} has {size} lines, but {lead} calls for {count}{hint}")

    def _by_document(self, file: Contents) -> list[Entries]:
        ours, theirs = _documents(self._lead), _documents(file)
        if not ours.keys() & theirs.keys():
            wanted = f"{self._lead.name}, such as {next(iter(ours))!r}"
            raise InputError(f"{file.name} has no document of {wanted}")
        rows: list[Entries] = []
        for document, own in ours.items():
            rows += self._join_document(file, own, theirs.get(document, [])) or [[]] * len(own)
        return rows

    def _join_document(self, file: Contents, wanted: Entries, given: Entries) -> list[Entries]:
        """A row for each of the `wanted` entries, or no rows if the document is of no use."""
        document, lead = f"document {wanted[0].document!r}", self._lead.name
        if not given:
            self._notices.warn(file.name, f"{document} is missing")
            return []
        if file.format == "wmt25":
            if not (fit := fit_paragraphs(given, len(wanted))):
                sizes = f"{len(given)} paragraph(s) where {lead} has {len(wanted)}"
                self._notices.warn(file.name, f"left out {document}, which has {sizes}")
            return [[entry] for entry in fit]
        by_id = {entry.id: [entry] for entry in given}
        rows: list[Entries] = [by_id.pop(entry.id, []) for entry in wanted]
        for extra in by_id:
            raise InputError(f"{file.name}: {document} has a segment {extra!r}, which {lead} lacks")
        if [] in rows:
            self._notices.warn(file.name, f"{document} lacks segment {wanted[rows.index([])].id}")
        return rows

    def _compare_sources(self, file: Contents, rows: Sequence[Entries]) -> None:
        """A file that repeats the source shows whether it is in the same order."""
        for index, (ours, row) in enumerate(zip(self._lead.entries, rows, strict=False)):
            theirs = row[0].source if row else None
            if theirs and theirs.split() != (ours.source or "").split():
                fault = f"{self._lead.describe(index)} has another source than in {self._lead.name}"
                if self._is_strict:
                    raise InputError(f"{file.name}: {fault}")
                self._notices.warn(file.name, fault)


def _documents(file: Contents) -> dict[str | None, Entries]:
    return {name: list(own) for name, own in groupby(file.entries, lambda entry: entry.document)}


def sources_of(file: Contents) -> list[str]:
    if lacking := [index for index, entry in enumerate(file.entries) if entry.source is None]:
        place = f"id {lacking[0]}" if file.format == "fairseq" else file.describe(lacking[0])
        raise InputError(f"{file.name} holds no source text for {place} (read as {file.format})")
    return [entry.source or "" for entry in file.entries]
