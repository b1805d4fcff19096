"""WMT25's JSON Lines: a document on each line, whose paragraphs are the segments."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry, language_of, within_length
from ga_mt.formats.jsonl import REFERENCE_KEYS, Record, records, text_in, translations_in
from ga_mt.formats.layout import Layout, inside_json_string, json_line
from ga_mt.segment import Candidate

Paragraph = TypeVar("Paragraph")

_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")


def recognises(head: Sequence[str], *, has_documents: bool) -> bool:
    """For a file that is known to be JSON Lines. Unless the source `has_documents`, a record with
    a source of its own is a segment."""
    keys = set(re.findall(r'"(\w++)"\s*:', head[0]))
    is_segment = not has_documents and keys & {"source", "src", "candidates"}
    is_system = {"doc_id", "hypothesis"} <= keys and not is_segment
    return "src_text" in keys or is_system


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    entries: list[SegmentEntry] = []
    frame = [""]
    seen: set[str] = set()
    other_pairs: list[str] = []
    for place, record in records(lines, context):
        if pair := _other_pair(record, context, place):
            other_pairs.append(pair)
            continue
        if type(record.get("doc_id")) not in (str, int):
            raise InputError(f'{place}: no "doc_id" that is text or a whole number')
        document = str(record["doc_id"])
        if document in seen:
            raise InputError(f"{place}: a second record for document {document!r}")
        seen.add(document)
        source = text_in(record, ["src_text"], place)
        if source is None:
            entries += _system_entries(record, document, context, place)
            continue
        entries += _source_entries(record, source, document, context, place)
        opening = json_line({"doc_id": record["doc_id"], "hypothesis": ""}).removesuffix('"}')
        frame[-1] += opening
        frame += map(inside_json_string, _separators(source))
        frame.append('"}\n')
    if other_pairs:
        names = ", ".join(sorted(set(other_pairs)))
        if not entries:
            raise InputError(f"{context.name}: no document is {context.languages}; it has {names}")
        context.notices.tell(f"{context.name}: left out {len(other_pairs)} documents in {names}")
    return Contents(context.name, "wmt25", entries, Layout("wmt25", tuple(frame)))


def fit_paragraphs(
    paragraphs: Sequence[Paragraph], count: int, is_blank: Callable[[Paragraph], bool]
) -> Sequence[Paragraph] | None:
    """One for each of the source's `count`, or None. A blank one is an output or just spacing."""
    filled = [paragraph for paragraph in paragraphs if not is_blank(paragraph)]
    return next((fit for fit in (filled, paragraphs) if len(fit) == count), None)


def _other_pair(record: Record, context: ReadContext, place: str) -> str | None:
    """The published source holds every language pair of the task."""
    tags = [(text_in(record, [key], place) or "").strip() for key in ("src_lang", "tgt_lang")]
    wanted = context.expected_languages(has_source="src_text" in record)
    unlike = [
        tag
        for tag, ours in zip(tags, wanted, strict=True)
        if tag and ours and language_of(tag) != ours
    ]
    if unlike and not any(map(language_of, unlike)):
        raise InputError(f"{place}: {unlike[0][:40]!r} is not a language code")
    return "-".join(tag if language_of(tag) else "?" for tag in tags) if unlike else None


def _paragraphs(text: str, place: str) -> list[str]:
    return [within_length(part.strip(), place) for part in _BLANK_LINE.split(text)]


def _separators(source: str) -> list[str]:
    """The source's own blank lines, so that the output counts as many paragraphs by any rule."""
    gaps = (gap for gap in re.findall(r"\s+", source.strip()) if _BLANK_LINE.search(gap))
    return ["\n" * gap.count("\n") for gap in gaps]


def _system_entries(
    record: Record, document: str, context: ReadContext, place: str
) -> list[SegmentEntry]:
    if "hypothesis" not in record:
        raise InputError(f'{place}: neither "src_text" nor "hypothesis"')
    paragraphs = _paragraphs(text_in(record, ["hypothesis"], place) or "", place)
    return [
        SegmentEntry(None, (Candidate(text, context.origin),), (), document, str(number))
        for number, text in enumerate(paragraphs, 1)
    ]


def _source_entries(
    record: Record, source: str, document: str, context: ReadContext, place: str
) -> list[SegmentEntry]:
    sources = list(filter(None, _paragraphs(source, place))) or [""]

    def columns(keys: Sequence[str]) -> list[list[Candidate]]:
        fitting = []
        for whole in translations_in(record, keys, context.origin, place):
            parts = _paragraphs(whole.text, place)
            if fit := fit_paragraphs(parts, len(sources), lambda part: not part):
                fitting.append([dataclasses.replace(whole, text=t, logprob=None) for t in fit])
            else:
                context.notices.warn(
                    context.name,
                    f"left out a translation of document {document!r} that has {len(parts)} "
                    f"paragraph(s) for the source's {len(sources)}",
                )
        return fitting

    candidates, references = columns(["hypothesis"]), columns(REFERENCE_KEYS)
    return [
        SegmentEntry(
            text,
            tuple(column[at] for column in candidates),
            tuple(column[at].text for column in references),
            document,
            str(at + 1),
        )
        for at, text in enumerate(sources)
    ]
