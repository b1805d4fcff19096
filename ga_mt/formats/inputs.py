"""From the files of a translation run to its tasks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ga_mt.errors import InputError
from ga_mt.formats import DEFAULT_SYSTEM_NAME
from ga_mt.formats.alignment import Aligner, Grouping, sources_of
from ga_mt.formats.contents import Contents, stem_of
from ga_mt.formats.detection import InputFile
from ga_mt.formats.layout import Layout
from ga_mt.formats.limits import check_candidate_count
from ga_mt.formats.lookalikes import refuse_wrapped_lines
from ga_mt.formats.notices import Notices
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate, Segment

Item = TypeVar("Item")


@dataclass(frozen=True)
class Input:
    segments: list[Segment]
    layout: Layout
    has_candidates: bool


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
) -> Input:
    """With no `system_name`, the output is to be plain lines."""
    notices = Notices()
    lead = source.read(languages, notices, system_name)
    aligner = Aligner(lead, notices)
    sources = sources_of(lead)

    def read(files: Sequence[InputFile]) -> Iterable[Contents]:
        return (file.read(languages, notices) for file in files)

    def offered(files: Sequence[InputFile]) -> list[tuple[Candidate, ...]]:
        grouping = Grouping(n, has_model, may_infer=len(files) == 1)
        columns = (aligner.candidates(checked(file), grouping) for file in read(_named(files)))
        return _joined(columns, len(sources))

    def checked(file: Contents) -> Contents:
        if file.format == "plain":
            refuse_wrapped_lines(file, sources)
            # A glob for the systems easily takes in the reference beside them.
            if any(Path(file.name).resolve() == Path(r.path).resolve() for r in references):
                notices.warn(file.name, "it is a reference too, so scores against it mean nothing")
        return file

    owns_candidates = lead.format != "plain" and lead.has_candidates
    uses_own = owns_candidates and not candidates and not has_model
    if uses_own:
        notices.tell(f"using the candidates in {lead.name}")
    systems = aligner.candidates(lead) if uses_own else offered(candidates)
    pools = offered(pseudo_references)
    if lead.has_references and not references:
        notices.tell(f"using the references in {lead.name}")
        human = aligner.references(lead)
    else:
        human = _joined(map(aligner.references, read(references)), len(sources))
    segments = []
    for at in range(aligner.count):
        place = f"{lead.name}, {lead.describe(at)}"
        check_candidate_count(max(len(systems[at]), len(pools[at])), place)
        if lead.format == "wmt25" and candidates and not has_model and not systems[at]:
            raise InputError(
                f"{place}: no candidates file has this document with the source's number of "
                "paragraphs; add a system that does, or --model"
            )
        segments.append(
            Segment(at, sources[at], systems[at], tuple(c.text for c in pools[at]), human[at])
        )
    notices.log()
    layout = Layout() if system_name is None else lead.layout
    return Input(segments, layout, uses_own or bool(candidates))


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


def _joined(columns: Iterable[list[tuple[Item, ...]]], count: int) -> list[tuple[Item, ...]]:
    """One file is held at a time."""
    rows: list[tuple[Item, ...]] = [()] * count
    for column in columns:
        rows = [row + more for row, more in zip(rows, column, strict=True)]
    return rows
