"""Find the entries of one file that belong to each segment of another."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, Notices, Rows, SegmentEntry
from ga_mt.formats.plain import refuse_stacked_systems
from ga_mt.formats.wmt25 import fit_paragraphs
from ga_mt.text.sequences import Lazy

Entries = Sequence[SegmentEntry]


@dataclass(frozen=True)
class Grouping:
    """How a plain file may hold several lines for each segment."""

    n: int | None = None
    n_is_for_model: bool = False
    may_infer: bool = False


class Aligner:
    """Lines files up with the `lead`, which is usually the source."""

    def __init__(
        self, lead: Contents, notices: Notices, *, is_source: bool = True, is_strict: bool = False
    ) -> None:
        """With `is_strict`, a file that has another source is refused."""
        self._lead = lead
        self._is_strict = is_strict
        # fairseq shows its source tokenised.
        self._knows_source = is_source and lead.format != "fairseq"
        self._notices = notices
        self._least = lead.filled if lead.format == "plain" else len(lead.entries)
        self.count = self._least
        """Blank lines at the lead's end are segments only once another file has text for them."""
        if not self.count:
            raise InputError(f"{lead.name} is empty")

    def candidates(self, file: Contents, grouping: Grouping | None = None) -> Rows:
        """A tuple for each entry of the lead."""
        if file.entries and not file.has_candidates:
            raise InputError(f"{file.name} holds no translations by a system")
        rows = self._rows(file, grouping)
        found = Lazy(len(rows), lambda at: tuple(c for e in rows[at] for c in e.candidates))
        return found if isinstance(file.entries, Lazy) else found[:]

    def references(self, file: Contents) -> list[tuple[str, ...]]:
        """The file's references or, if it has none, its other translations."""
        if not file.has_references:
            if file.entries and not file.has_candidates:
                raise InputError(f"{file.name} holds no references")
            return [tuple(c.text for c in row) for row in self.candidates(file)]
        return [tuple(text for e in row for text in e.references) for row in self._rows(file)]

    def _rows(self, file: Contents, grouping: Grouping | None = None) -> Sequence[Entries]:
        rows: Sequence[Entries]
        if file is self._lead:
            return [[entry] for entry in file.entries]
        if file.format == self._lead.format and file.format in ("xml", "wmt25"):
            rows = self._by_document(file)
        else:
            size = self._lines_per_segment(file, grouping)
            used = max(self._least, math.ceil(file.filled / size))
            rows = Lazy(
                len(self._lead.entries),
                lambda at: file.entries[at * size : (at + 1) * size] if at < used else (),
            )
            if used > self._least:
                self.count = max(self.count, used)
                blanks = f"blank lines at the end of {self._lead.name}"
                warning = f"it has text for {blanks}, which therefore count as segments"
                self._notices.warn(file.name, warning)
        if self._knows_source and file.format not in ("plain", "fairseq"):
            self._compare_sources(file, rows)
        return rows

    def _lines_per_segment(self, file: Contents, grouping: Grouping | None) -> int:
        filled, total, most = file.filled, len(file.entries), len(self._lead.entries)
        grouping = grouping if file.format == "plain" else None
        n = grouping.n if grouping else None

        def fits(size: int, segments: int) -> bool:
            needed = max(self._least, math.ceil(filled / size))
            return needed <= segments and needed * size <= total

        sizes = [1] if not n else [1, n] if grouping and grouping.n_is_for_model else [n, 1]
        if size := next((size for size in sizes if fits(size, self._least)), None):
            return size
        inferred = math.ceil(filled / self._least)
        if grouping and grouping.may_infer and not n and inferred and fits(inferred, self._least):
            refuse_stacked_systems(file, inferred, self._least)
            self._notices.tell(f"{file.name}: reading {inferred} lines for each source line")
            return inferred
        if size := next((size for size in sizes if fits(size, most)), None):
            return size
        raise self._mismatch(file, grouping)

    def _mismatch(self, file: Contents, grouping: Grouping | None) -> InputError:
        size, count, lead = len(file.entries), self._least, self._lead.name
        if file.format in ("nbest", "fairseq"):
            problem = f"id {size} is missing" if size < count else f"its ids run to {size - 1}"
            return InputError(f"{file.name}: {problem}, and {lead} calls for 0 to {count - 1}")
        if file.format != "plain":
            return InputError(f"{file.name} has {size} segments, but {lead} calls for {count}")
        size = file.filled if file.filled > count else size
        message = f"{file.name} has {size} lines, but {lead} calls for {count}"
        if grouping and grouping.n:
            message += f" or {count * grouping.n} (-n {grouping.n})"
        elif grouping and size > count:
            n = size // count if size % count == 0 else "N"
            message += f"; if it has {n} lines for each source line, give -n {n}"
        return InputError(message)

    def _by_document(self, file: Contents) -> list[Entries]:
        ours, theirs = _documents(self._lead.entries), _documents(file.entries)
        if not ours.keys() & theirs.keys():
            raise InputError(
                f"{file.name} has no document of {self._lead.name}, such as {next(iter(ours))!r}"
            )
        rows: list[Entries] = []
        for document, wanted in ours.items():
            found = self._join_document(file, wanted, theirs.get(document, []))
            rows += [[entry] if entry else [] for entry in found]
        return rows

    def _join_document(
        self, file: Contents, wanted: Entries, given: Entries
    ) -> Sequence[SegmentEntry | None]:
        document = f"document {wanted[0].document!r}"
        if not given:
            self._notices.warn(file.name, f"{document} is missing")
        elif file.format == "xml":
            by_id = {entry.id: entry for entry in given}
            found = [by_id.pop(entry.id, None) for entry in wanted]
            if by_id:
                raise InputError(
                    f"{file.name}: {document} has a segment {next(iter(by_id))!r}, which "
                    f"{self._lead.name} lacks"
                )
            if None in found:
                lacking = wanted[found.index(None)].id
                self._notices.warn(file.name, f"{document} lacks segment {lacking}")
            return found
        elif fit := fit_paragraphs(given, len(wanted), lambda entry: entry.is_blank):
            return fit
        else:
            sizes = f"{len(given)} paragraph(s) where {self._lead.name} has {len(wanted)}"
            self._notices.warn(file.name, f"left out {document}, which has {sizes}")
        return [None] * len(wanted)

    def _compare_sources(self, file: Contents, rows: Sequence[Entries]) -> None:
        """A file that repeats the source shows whether it is in the same order."""
        for index, (ours, row) in enumerate(zip(self._lead.entries, rows, strict=False)):
            theirs = row[0].source if row else None
            if theirs and theirs.split() != (ours.source or "").split():
                fault = f"{self._lead.describe(index)} has another source than in {self._lead.name}"
                if self._is_strict:
                    raise InputError(f"{file.name}: {fault}")
                self._notices.warn(file.name, fault)


def _documents(entries: Iterable[SegmentEntry]) -> dict[str | None, list[SegmentEntry]]:
    documents = defaultdict(list)
    for entry in entries:
        documents[entry.document].append(entry)
    return documents


def sources_of(file: Contents) -> list[str]:
    lacking = [index for index, entry in enumerate(file.entries) if entry.source is None]
    if lacking and not file.has_sources:
        raise InputError(f"{file.name} holds no source text (read as {file.format})")
    if lacking:
        place = f"id {lacking[0]}" if file.format == "fairseq" else file.describe(lacking[0])
        raise InputError(f"{file.name}: {place} has no source")
    return [entry.source or "" for entry in file.entries]
