"""Read a command's files together: for translating, for scoring, or for measuring texts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, product, zip_longest
from pathlib import Path

from ga_mt.errors import InputError
from ga_mt.formats import DEFAULT_SYSTEM_NAME
from ga_mt.formats.alignment import Aligner, sources_of
from ga_mt.formats.contents import Contents, Item, Notices, ReadContext, Rows, stem_of
from ga_mt.formats.detection import InputFile
from ga_mt.formats.jsonl import checked_terms
from ga_mt.formats.layout import Layout
from ga_mt.formats.plain import refuse_wrapped_lines, without_score_columns
from ga_mt.formats.quality import ScoreFiles
from ga_mt.languages import Language, LanguagePair
from ga_mt.segment import Candidate, Segment
from ga_mt.text.sequences import Lazy, LazyRow, to_check

_Files = dict[str | None, tuple[str, int | None]]
"""Each system's file and, for plain text, its lines for each segment. None is the source."""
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
    files: _Files = field(default_factory=dict)
    checksums: Sequence[str] = ()
    """Those of the candidates' files, if the set is too large to read again for a hash."""

    @property
    def systems(self) -> list[str]:
        names = self.files or (c.origin for s in self.segments for c in s.candidates)
        return list(dict.fromkeys(filter(None, names)))

    def in_documents(self, ids: Sequence[object]) -> "Input":
        """With these ids in place of the file's own. A blank one is in no document."""
        names = ["" if name is None else str(name).strip() for name in ids]
        pairs = zip(self.segments, names, strict=True)
        segments = [replace(segment, document=name or None) for segment, name in pairs]
        return replace(self, segments=segments, documents=names)

    def locate(self, system: str | None, index: int | None) -> str:
        own = "the source" if system is None else f"system {system}" if system else "the candidates"
        name, lines = self.files.get(system, (own, None))
        if self.files and not lines and system is not None:
            name += f", {own}"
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
    context = ReadContext(*languages.sides)
    holders = [file.path for file in candidates or [source]]
    scores = ScoreFiles(holders, quality or (), quality_sign, context.notices)
    lead = source.read(replace(context, system_name=system_name))
    uses_own = lead.format != "plain" and lead.has_candidates and not candidates and not has_model
    lead = scores.by_position(lead, source.path) if uses_own else lead
    aligner = Aligner(lead, context.notices)
    sources = sources_of(lead)
    files: _Files = {None: (lead.name, 1 if lead.format == "plain" else None)}
    is_large = bool(candidates) and len(sources) > _MOST_SEGMENTS_HELD and quality is None
    checksums = []

    def read(files: Iterable[InputFile], *, is_lazy: bool = False) -> Iterable[Contents]:
        return (file.read(replace(context, lead=lead), is_lazy=is_lazy) for file in files)

    def column(file: Contents, among: int) -> Rows:
        if file.format != "plain":
            return aligner.candidates(file)
        size = aligner.lines_per_segment(file, n, is_for_model=has_model, may_infer=among == 1)
        refuse_wrapped_lines(file.name, sources, rows := aligner.candidates(file, size))
        return without_score_columns(file.name, sources, rows, context.notices)

    def systems_in(file: Contents) -> Rows:
        rows = column(file, len(candidates))
        rows = rows if quality is None else scores.completed(file, sources, rows)
        lines = len(rows[0]) if file.format == "plain" else None
        named = rows[:1] if lines else rows  # A plain file holds one system.
        files.update((c.origin, (file.name, lines)) for row in named for c in row)
        checksums.extend([file.checksum] * is_large)
        return rows

    if uses_own:
        context.notices.tell(f"using the candidates in {lead.name}")
    named = read(_named(candidates), is_lazy=is_large)
    given = [lead] if uses_own else map(scores.by_position, named, holders)
    systems = _joined(map(systems_in, given), len(sources))
    columns = (column(file, len(pseudo_references)) for file in read(pseudo_references))
    pseudo = _joined(columns, len(sources))
    if has_own := lead.has_references and not references:
        context.notices.tell(f"using the references in {lead.name}")
    human = _joined(map(aligner.references, [lead] if has_own else read(references)), len(sources))
    for at in to_check(aligner.count, len(systems[0])):
        lead.check_candidate_count(at, max(len(systems[at]), len(pseudo[at])))
    segments = []
    for at, entry in enumerate(lead.entries[: aligner.count]):
        if lead.format == "wmt25" and candidates and not has_model and not systems[at]:
            raise InputError(
                f"{lead.name}, {lead.describe(at)}: no candidates file has this document with the "
                "source's number of paragraphs; add a system that does, or --model"
            )
        row = LazyRow(systems, at) if is_large else systems[at]
        segment = Segment(
            *(at, sources[at], row, tuple(c.text for c in pseudo[at]), human[at]),
            own_terms=checked_terms(*entry.terms) if entry.terms and with_terms else (),
            document=entry.document or None,
            instructions=entry.instructions,
        )
        segments.append(segment)
    context.notices.log()
    layout = Layout() if system_name is None else lead.layout
    return Input(segments, uses_own or bool(candidates), None, layout, files, checksums)


def _named(files: Sequence[InputFile]) -> Iterator[InputFile]:
    """Files with one stem go by their folders, as `a/out.de` and `b/out.de` should, or else by
    their whole names, as `out.1` and `out.2` should."""
    paths = [Path(file.path).absolute() for file in files]
    stems = Counter(stem_of(path.name) for path in set(paths))
    places = Counter((path.parent.name, stem_of(path.name)) for path in set(paths))
    for file, path in zip(files, paths, strict=True):
        stem, folder = stem_of(path.name), path.parent.name
        name = folder if places[folder, stem] == 1 else path.name
        yield replace(file, distinct_name=name) if stems[stem] > 1 else file


def _joined(columns: Iterable[Sequence[tuple[Item, ...]]], count: int) -> Lazy[tuple[Item, ...]]:
    """Join the files' rows segment by segment. A run asks for a row several times in turn."""
    held = list(columns)
    return Lazy(count, lru_cache(1)(lambda at: tuple(chain(*(column[at] for column in held)))))


@dataclass(frozen=True)
class Submissions:
    systems: dict[str, list[str]]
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
) -> Submissions:
    """Read each file of translations, under its entry in `names` or else its own name. That entry,
    or else `system_name`, picks one of a file's several systems. With `is_strict`, all the files
    must have one source."""
    context = ReadContext(*languages.sides)
    original = source.read(context) if source else None
    judges = [file.read(replace(context, lead=original)) for file in references]
    context = replace(context, lead=original or next(iter(judges), None))
    files = [file if isinstance(file, Contents) else file.read(context) for file in translations]
    original = original or next((f for f in files if f.format != "plain" and f.has_sources), None)
    lead = original or [*judges, *files][0]
    aligner = Aligner(lead, context.notices, is_source=original is not None, is_strict=is_strict)
    if not judges and (judges := [file for file in (lead, *files) if file.has_references][:1]):
        context.notices.tell(f"using the references in {judges[0].name}")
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
            own = without_score_columns(file.name, originals, own, context.notices)
        held = _systems_in(own)
        # Candidates that name no system go by the file's stem, and so does a row by default.
        is_no_input = name == stem_of(file.name) or name not in held
        if len(held) == 1 or (_holds_output(file, held) and is_no_input):
            name = ""
        wanted = name or (system_name if len(held) > 1 or len(files) == 1 else None)
        chosen[key] = _of_system(file, own, wanted, "-t NAME=FILE", context.notices)
    human = [[text for column in columns for text in column[at]] for at in range(aligner.count)]
    kept = list(range(aligner.count))
    # WMT's test suites come with no references.
    if any(file.format == "xml" for file in judges) and not all(human):
        kept = [at for at in kept if human[at]]
        context.notices.tell(f"left out {human.count([])} segments that have no reference")
    for (name, own), at in product(chosen.items(), kept):
        if not own[at]:
            cause = "; it is missing, or its paragraphs differ" if lead.format == "wmt25" else ""
            raise InputError(f"{name}: no translation of {lead.describe(at)}{cause}")
    context.notices.log()
    texts = {name: [own[at][0].text for at in kept] for name, own in chosen.items()}
    shared = [sources[at] for at in kept] if sources else None, [human[at] for at in kept]
    return Submissions(texts, *shared, [lead.entries[at].domain for at in kept])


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
    documents: list[str]
    """Each segment's document id, which is blank if the format has none."""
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
    context = ReadContext(*languages.sides, keeps_spaces=True)
    lead = source.read(context)
    aligner, sources = Aligner(lead, context.notices), sources_of(lead)

    def columns(files: Sequence[InputFile], kind: str, lead_has_some: bool) -> dict[str, list[str]]:
        given = {file.path: file.read(replace(context, lead=lead)) for file in files}
        if lead_has_some and not files:
            context.notices.tell(f"using the {kind} in {lead.name}")
            given = {source.path: lead}
        found: dict[str, list[str]] = {}
        for path, file in given.items():
            own = _columns(file, aligner, of_references=kind == "references")
            found |= {f"{path}:{name}" if len(own) > 1 else path: own[name] for name in own}
        return found

    human = columns(references, "references", lead.has_references)
    systems = columns(translations, "translations", lead.format != "plain" and lead.has_candidates)
    context.notices.log()
    # Every file has to be read before the number of segments is known.
    for column in (sources, *human.values(), *systems.values()):
        del column[aligner.count :]
    return ParallelText(sources, aligner.document_ids(), human, systems)


def read_monolingual(
    file: InputFile, language: Language, system_name: str | None = None
) -> ParallelText:
    """Read one system's translations, or else the sources, or else the first candidates."""
    source, target = (language, None) if system_name is None else (None, language)
    contents = file.read(context := ReadContext(source, target, keeps_spaces=True))
    aligner = Aligner(contents, context.notices)
    if system_name is None and contents.has_sources:
        texts = sources_of(contents)
    else:
        rows = aligner.candidates(contents)
        rows = _of_system(contents, rows, system_name, "--system-name", context.notices)
        texts = _first_texts(rows)
    context.notices.log()
    return ParallelText(texts[: aligner.count], aligner.document_ids(), {}, {})


def _first_texts(rows: Iterable[Sequence[Candidate]]) -> list[str]:
    return [row[0].text if row else "" for row in rows]


def _columns(file: Contents, aligner: Aligner, *, of_references: bool) -> dict[str, list[str]]:
    """The file's references by their number, or else its translations by their system."""
    if of_references and (file.has_references or not file.has_candidates):
        numbered = zip_longest(*(row or [""] for row in aligner.references(file)), fillvalue="")
        return {str(number): list(own) for number, own in enumerate(numbered, 1)}
    rows = aligner.candidates(file)
    if _holds_output(file, systems := _systems_in(rows) or [""]):
        del systems[1:]
    return {s: _first_texts([c for c in row if c.origin == s] for row in rows) for s in systems}
