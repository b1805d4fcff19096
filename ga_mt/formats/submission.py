"""From the files of a scoring run to the texts that are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

from ga_mt.errors import InputError
from ga_mt.formats.alignment import Aligner, sources_of
from ga_mt.formats.detection import InputFile
from ga_mt.formats.notices import Notices
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate


@dataclass(frozen=True)
class Submission:
    translations: list[str]
    sources: list[str] | None
    references: list[list[str]]


def read_submission(
    translations: InputFile,
    languages: LanguagePair,
    source: InputFile | None = None,
    references: Sequence[InputFile] = (),
    *,
    system_name: str | None = None,
) -> Submission:
    """Of several candidates for a segment, the first counts, or that of `system_name`."""
    notices = Notices()
    scored = translations.read(languages, notices)
    judges = [file.read(languages, notices) for file in references]
    original = source.read(languages, notices) if source else None
    if original is None and scored.format != "plain" and scored.has_sources:
        original = scored
    lead = original or next(iter(judges), scored)
    aligner = Aligner(lead, notices, is_source=original is not None)
    if not judges:
        judges = [file for file in (lead, scored) if file.has_references][:1]
        for file in judges:
            notices.tell(f"using the references in {file.name}")
    offered = _of_system(aligner.candidates(scored), scored.format, scored.name, system_name)
    columns = [aligner.references(file) for file in judges]
    human = [[text for column in columns for text in column[at]] for at in range(aligner.count)]
    kept = list(range(aligner.count))
    # WMT's test suites come with no references.
    if any(file.format == "xml" for file in judges) and not all(human):
        kept = [at for at in kept if human[at]]
        notices.tell(f"left out {aligner.count - len(kept)} segments that have no reference")
    for at in kept:
        if not offered[at]:
            cause = "; it is missing, or its paragraphs differ" if lead.format == "wmt25" else ""
            raise InputError(f"{scored.name}: no translation of {lead.describe(at)}{cause}")
    sources = sources_of(original) if original else None
    notices.log()
    return Submission(
        [offered[at][0].text for at in kept],
        [sources[at] for at in kept] if sources else None,
        [human[at] for at in kept],
    )


def _of_system(
    rows: list[tuple[Candidate, ...]], format: str, file: str, system_name: str | None
) -> list[tuple[Candidate, ...]]:
    systems = list(dict.fromkeys(candidate.origin for row in rows for candidate in row))
    if system_name in systems:
        return [tuple(c for c in row if c.origin == system_name) for row in rows]
    if system_name is not None or (format == "xml" and len(systems) > 1):
        names = ", ".join(map(repr, systems))
        raise InputError(f"{file} holds the systems {names}; choose one with --system-name")
    return rows
