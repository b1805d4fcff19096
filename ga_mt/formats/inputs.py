"""Read a command's files together: for translating, for scoring, or for measuring texts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, product, zip_longest
from pathlib import Path
from typing import TypeVar

from ga_mt.errors import InputError
from ga_mt.formats import DEFAULT_SYSTEM_NAME
from ga_mt.formats.alignment import Aligner, Grouping, sources_of
from ga_mt.formats.contents import Contents, Notices, OneLanguage, Rows, by_segment, stem_of
from ga_mt.formats.detection import InputFile
from ga_mt.formats.jsonl import checked_terms
from ga_mt.formats.layout import Layout
from ga_mt.formats.limits import check_candidate_count
from ga_mt.formats.plain import refuse_wrapped_lines, without_score_columns
from ga_mt.formats.quality import ScoreFiles
from ga_mt.languages import Language, LanguagePair
from ga_mt.segment import Candidate, Segment
from ga_mt.text.sequences import Lazy, LazyRow, to_check

Item = TypeVar("Item")

_MOST_SEGMENTS_HELD = 5000
"""The plain candidates of a larger set stay on disk."""


@dataclass(frozen=True)
class Input:
    """The segments for a job, which come from a user's files or from a program's lists."""

    segments: list[Segment]
    has_candidates: bool
    documents: list[str] | None = None
    """The document ids that the user asked for. Only these change what a chat model sees."""
    layout: Layout = field(default_factory=Layout)
    files: Mapping[str | None, tuple[str, int | None]] = field(default_factory=dict)
    """Maps each system to its file and, for plain text, its lines for each segment. The key None
    stands for the source."""
    checksums: Sequence[str] = ()
    """Those of the candidates' files, if the set is too large to read again for a hash."""

    @property
    def systems(self) -> list[str]:
        names = self.files or (c.origin for s in self.segments for c in s.candidates)
        return list(dict.fromkeys(filter(None, names)))

    def in_documents(self, ids: Sequence[object]) -> "Input":
        """With these ids in place of the file's own. A blank one is in no document."""
        if len(ids) != len(self.segments):
            raise InputError(f"there are {len(ids)} document ids for {len(self.segments)} segments")
        names = ["" if name is None else str(name).strip() for name in ids]
        pairs = zip(self.segments, names, strict=True)
        segments = [replace(segment, document=name or None) for segment, name in pairs]
        return replace(self, segments=segments, documents=names)

    def locate(self, system: str | None, index: int | None) -> str:
        if not self.files:
            return by_segment(system, index)
        name, lines = self.files[system]
        if not lines and system is not None:
            name += f", system {system}"
        if index is None:
            return name
        return f"{name}, line {index * lines + 1}" if lines else f"{name}, segment {index + 1}"


def read_input(
    source: InputFile,
    languages: LanguagePair,
    candidates: Sequence[InputFile] = (),
    pseudo_references: Sequence[InputFile] = (),
    references: Sequence[InputFile] = (),
    *,
    n: int | None = None,
    has_model: bool = False,
    system_name: str | None = DEFAULT_SYSTEM_NAME,
    quality: Sequence[str] | None = None,
    quality_sign: int = 1,
    with_terms: bool = False,
) -> Input:
    """With no `system_name`, the output is to be plain lines. With `quality`, every candidate needs
    a score: from these files, or its own if there are none. `quality_sign` is -1 if lower is to be
    better."""
    notices = Notices()
    holders = [file.path for file in candidates or [source]]
    scores = ScoreFiles(holders, quality or (), quality_sign, notices)
    lead = source.read(languages, notices, system_name)
    uses_own = lead.format != "plain" and lead.has_candidates and not candidates and not has_model
    lead = scores.by_position(lead, source.path) if uses_own else lead
    aligner = Aligner(lead, notices)
    sources = sources_of(lead)
    files: dict[str | None, tuple[str, int | None]] = {
        None: (lead.name, 1 if lead.format == "plain" else None)
    }

    is_large = bool(candidates) and len(sources) > _MOST_SEGMENTS_HELD and quality is None
    checksums = []

    def read(files: Sequence[InputFile], *, is_lazy: bool = False) -> Iterable[Contents]:
        return (file.read(languages, notices, beside=lead, is_lazy=is_lazy) for file in files)

    def column(file: Contents, among: int) -> Rows:
        rows = aligner.candidates(file, Grouping(n, has_model, may_infer=among == 1))
        if file.format == "plain":
            refuse_wrapped_lines(file.name, sources, rows)
            return without_score_columns(file.name, sources, rows, notices)
        return rows

    def systems_in(file: Contents) -> Rows:
        rows = column(file, len(candidates))
        rows = rows if quality is None else scores.completed(file, sources, rows)
        lines = len(rows[0]) if file.format == "plain" else None
        named = rows[:1] if lines else rows  # A plain file holds one system.
        files.update((c.origin, (file.name, lines)) for row in named for c in row)
        checksums.extend([file.checksum] * is_large)
        return rows

    if uses_own:
        notices.tell(f"using the candidates in {lead.name}")
    named = read(_named(candidates), is_lazy=is_large)
    given = [lead] if uses_own else map(scores.by_position, named, holders)
    systems = _joined(map(systems_in, given), len(sources))
    columns = (column(file, len(pseudo_references)) for file in read(pseudo_references))
    pseudo = _joined(columns, len(sources))
    if has_own := lead.has_references and not references:
        notices.tell(f"using the references in {lead.name}")
    human = _joined(map(aligner.references, [lead] if has_own else read(references)), len(sources))
    for at in to_check(aligner.count, len(systems[0])):
        place = f"{lead.name}, {lead.describe(at)}"
        check_candidate_count(max(len(systems[at]), len(pseudo[at])), place)
    segments = []
    for at, entry in enumerate(lead.entries[: aligner.count]):
        if lead.format == "wmt25" and candidates and not has_model and not systems[at]:
            raise InputError(
                f"{lead.name}, {lead.describe(at)}: no candidates file has this document with the "
                "source's number of paragraphs; add a system that does, or --model"
            )
        row = LazyRow(systems, at) if is_large else systems[at]
        segments.append(
            Segment(
                *(at, sources[at], row, tuple(c.text for c in pseudo[at]), human[at]),
                own_terms=checked_terms(*entry.terms) if entry.terms and with_terms else (),
                document=entry.document or None,
                instructions=entry.instructions,
            )
        )
    notices.log()
    layout = Layout() if system_name is None else lead.layout
    return Input(segments, uses_own or bool(candidates), None, layout, files, checksums)


def _named(files: Sequence[InputFile]) -> list[InputFile]:
    """Files with one stem go by their folders, as `a/out.de` and `b/out.de` should, or else by
    their whole names, as `out.1` and `out.2` should."""
    paths = [Path(file.path).absolute() for file in files]
    stems = Counter(stem_of(path.name) for path in set(paths))
    places = Counter((path.parent.name, stem_of(path.name)) for path in set(paths))

    def name(path: Path) -> str | None:
        if stems[stem_of(path.name)] == 1:
            return None
        return path.parent.name if places[path.parent.name, stem_of(path.name)] == 1 else path.name

    return [replace(file, distinct_name=name(p)) for file, p in zip(files, paths, strict=True)]


def _joined(columns: Iterable[Sequence[tuple[Item, ...]]], count: int) -> Lazy[tuple[Item, ...]]:
    """Join the files' rows segment by segment. A run asks for a row several times in turn."""
    held = list(columns)
    return Lazy(count, lru_cache(1)(lambda at: tuple(chain(*(column[at] for column in held)))))


@dataclass(frozen=True)
class Submission:
    translations: list[str]
    sources: list[str] | None
    references: list[list[str]]
    domains: list[str]


def read_submissions(
    translations: Sequence[InputFile | Contents],
    languages: LanguagePair,
    source: InputFile | None = None,
    references: Sequence[InputFile] = (),
    *,
    system_name: str | None = None,
    names: Sequence[str] = (),
    is_strict: bool = False,
) -> dict[str, Submission]:
    """Read each file of translations, under its entry in `names` or else its own name. That entry,
    or else `system_name`, picks one of a file's several systems. With `is_strict`, all the files
    must have one source."""
    notices = Notices()
    original = source.read(languages, notices) if source else None
    judges = [file.read(languages, notices, beside=original) for file in references]
    beside = original or next(iter(judges), None)
    files = [
        f if isinstance(f, Contents) else f.read(languages, notices, beside=beside)
        for f in translations
    ]
    original = original or next((f for f in files if f.format != "plain" and f.has_sources), None)
    lead = original or [*judges, *files][0]
    aligner = Aligner(lead, notices, is_source=original is not None, is_strict=is_strict)
    if not judges:
        judges = [file for file in (lead, *files) if file.has_references][:1]
        for file in judges:
            notices.tell(f"using the references in {file.name}")
    systems = [aligner.candidates(file) for file in files]
    columns = [aligner.references(file) for file in judges]
    sources = sources_of(original) if original else None
    # Without a source, a reference shows which numbers belong to the text.
    originals = sources or ["".join(row[:1]) for row in next(iter(columns), [])]
    chosen = {}
    for name, file, own in zip(names or [""] * len(files), files, systems, strict=True):
        key = name or file.name
        if key in chosen:
            raise InputError(f"two rows are named {key!r}; name them with -t NAME=FILE")
        if file.format == "plain" and originals:
            own = without_score_columns(file.name, originals, own, notices)
        held = _systems_in(own)
        # Candidates that name no system go by the file's stem, and so does a row by default.
        is_no_input = name == stem_of(file.name) or name not in held
        if len(held) == 1 or (_holds_output(file, held) and is_no_input):
            name = ""
        wanted = name or (system_name if len(held) > 1 or len(files) == 1 else None)
        chosen[key] = _of_system(file, own, wanted, "-t NAME=FILE", notices)
    human = [[text for column in columns for text in column[at]] for at in range(aligner.count)]
    kept = list(range(aligner.count))
    # WMT's test suites come with no references.
    if any(file.format == "xml" for file in judges) and not all(human):
        kept = [at for at in kept if human[at]]
        notices.tell(f"left out {aligner.count - len(kept)} segments that have no reference")
    for (name, own), at in product(chosen.items(), kept):
        if not own[at]:
            cause = "; it is missing, or its paragraphs differ" if lead.format == "wmt25" else ""
            raise InputError(f"{name}: no translation of {lead.describe(at)}{cause}")
    notices.log()
    shared = [sources[at] for at in kept] if sources else None, [human[at] for at in kept]
    domains = [lead.entries[at].domain for at in kept]
    return {
        key: Submission([own[at][0].text for at in kept], *shared, domains)
        for key, own in chosen.items()
    }


def _systems_in(rows: Rows) -> list[str]:
    return list(dict.fromkeys(candidate.origin for row in rows for candidate in row))


def _holds_output(file: Contents, systems: Sequence[str]) -> bool:
    """In JSON Lines that ga-mt wrote, the candidates beside the output are only its input."""
    return file.format == "jsonl" and DEFAULT_SYSTEM_NAME in systems[:1]


def _of_system(file: Contents, rows: Rows, name: str | None, flag: str, notices: Notices) -> Rows:
    systems = _systems_in(rows)
    if name in systems:
        return [tuple(c for c in row if c.origin == name) for row in rows]
    if name is None and all(len(_systems_in([row])) < 2 for row in rows):
        return rows
    if name is None and _holds_output(file, systems):
        notices.tell(f"using the system {DEFAULT_SYSTEM_NAME} in {file.name}")
        return _of_system(file, rows, DEFAULT_SYSTEM_NAME, flag, notices)
    names = ", ".join(map(repr, systems))
    raise InputError(f"{file.name} holds the systems {names}; choose one with {flag}")


@dataclass(frozen=True)
class ParallelText:
    texts: list[str]
    documents: list[str] | None
    """Each segment's document id, if the format has them."""
    references: dict[str, list[str]]
    translations: dict[str, list[str]]
    """Each column is named by its file's path, or as `PATH:SYSTEM` if that holds several."""


def read_parallel(
    source: InputFile,
    languages: LanguagePair,
    references: Sequence[InputFile] = (),
    translations: Sequence[InputFile] = (),
) -> ParallelText:
    """Read the sources, with a column for each reference and system. A missing text is blank."""
    notices = Notices()
    lead = source.read(languages, notices, keeps_spaces=True)
    aligner = Aligner(lead, notices)
    sources = sources_of(lead)

    def read(
        files: Sequence[InputFile], lead_has_some: bool, kind: str
    ) -> list[tuple[str, Contents]]:
        if lead_has_some and not files:
            notices.tell(f"using the {kind} in {lead.name}")
            return [(source.path, lead)]
        return [(f.path, f.read(languages, notices, keeps_spaces=True, beside=lead)) for f in files]

    human: dict[str, list[str]] = {}
    for path, file in read(references, lead.has_references, "references"):
        human |= _reference_columns(path, file, aligner)
    systems: dict[str, list[str]] = {}
    has_systems = lead.format != "plain" and lead.has_candidates
    for path, file in read(translations, has_systems, "translations"):
        systems |= _system_columns(path, file, aligner)
    notices.log()
    # Every file has to be read before the number of segments is known.
    for column in (sources, *human.values(), *systems.values()):
        del column[aligner.count :]
    return ParallelText(sources, _document_ids(lead), human, systems)


def read_monolingual(
    file: InputFile, language: Language, system_name: str | None = None
) -> ParallelText:
    """Read one system's translations, or else the sources, or else the first candidates."""
    notices = Notices()
    side = OneLanguage(language, is_target=system_name is not None)
    contents = file.read(side, notices, keeps_spaces=True)
    aligner = Aligner(contents, notices)
    if system_name is None and contents.has_sources:
        texts = sources_of(contents)
    else:
        rows = aligner.candidates(contents)
        texts = _first_texts(_of_system(contents, rows, system_name, "--system-name", notices))
    notices.log()
    return ParallelText(texts[: aligner.count], _document_ids(contents), {}, {})


def _document_ids(file: Contents) -> list[str] | None:
    ids = [entry.document or "" for entry in file.entries]
    return ids if any(ids) else None


def _first_texts(rows: Iterable[Sequence[Candidate]]) -> list[str]:
    return [row[0].text if row else "" for row in rows]


def _system_columns(path: str, file: Contents, aligner: Aligner) -> dict[str, list[str]]:
    rows = aligner.candidates(file)
    systems = _systems_in(rows)
    if _holds_output(file, systems):
        del systems[1:]
    columns = {s: _first_texts([c for c in row if c.origin == s] for row in rows) for s in systems}
    return _by_path(path, columns or {"": [""] * len(rows)})


def _reference_columns(path: str, file: Contents, aligner: Aligner) -> dict[str, list[str]]:
    if file.has_candidates and not file.has_references:
        return _system_columns(path, file, aligner)
    columns = zip_longest(*(row or [""] for row in aligner.references(file)), fillvalue="")
    return _by_path(path, {str(number): list(own) for number, own in enumerate(columns, 1)})


def _by_path(path: str, columns: dict[str, list[str]]) -> dict[str, list[str]]:
    return {f"{path}:{name}" if len(columns) > 1 else path: own for name, own in columns.items()}
