"""WMT's JSON Lines, with a document on each line.

In WMT25, its paragraphs are the segments. A document of WMT26, or in HTML or JSON, is one segment.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry, language_of, within_length
from ga_mt.formats.jsonl import REFERENCE_KEYS, records, text_in, translations_in
from ga_mt.formats.layout import Layout, inside_json_string, json_line
from ga_mt.segment import Candidate, Record
from ga_mt.text.json_text import parsed_json

_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_SOURCE_KEYS = ("src_text", "source_doc")
_COPIED_KEYS = ("doc_id", "dataset_id", "tgt_lang")
# It holds the domain, the two languages and the name.
_WMT26_ID = re.compile(r"WMT26_###_.*?_###_([a-z]{3}_\w+)_###_([a-z]{3}_\w+)_###_").match
_MARKUP = re.compile(r"(?s)```.*```|<[!?A-Za-z].*(?:</\w+|/)>|.*</(?:p|div|html)>").fullmatch


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    entries: list[SegmentEntry] = []
    frame = [""]
    whole: dict[str, bool] = {}
    other_pairs: list[str] = []
    # A system's text may have lost the markup, so the source decides which documents are whole.
    known = context.lead.whole if context.lead else {}
    for place, record in records(lines, context.name):
        source = text_in(record, _SOURCE_KEYS, place)
        if pair := _other_pair(record, context, place, has_source=source is not None):
            other_pairs.append(pair)
            continue
        if type(record.get("doc_id")) not in (str, int):
            raise InputError(f'{place}: no "doc_id" that is text or a whole number')
        document = str(record["doc_id"])
        if document in whole:
            raise InputError(f"{place}: a second record for document {document!r}")
        if source is None and "hypothesis" not in record:
            raise InputError(f'{place}: no "src_text", "source_doc" or "hypothesis"')
        text = (text_in(record, ["hypothesis"], place) or "") if source is None else source
        is_wmt26 = (source is not None and "src_text" not in record) or bool(_WMT26_ID(document))
        is_whole = whole[document] = known.get(document, is_wmt26 or _has_structure(text))
        if source is None:
            entries += _paragraphs(Candidate(text, context.origin), document, is_whole, place)
            continue
        entries += _source_entries(record, source, is_whole, context, place)
        copied = {key: record[key] for key in _COPIED_KEYS if key in record}
        frame[-1] += json_line(copied | {"hypothesis": ""}).removesuffix('"}')
        frame += () if is_whole else map(inside_json_string, _separators(source))
        frame.append('", "metadata": {}}\n' if is_wmt26 else '"}\n')
    if other_pairs:
        names = ", ".join(sorted(set(other_pairs)))
        if not entries:
            codes = [side.code for side in (context.source, context.target) if side]
            raise InputError(f"{context.name}: no document is in {'-'.join(codes)}; it has {names}")
        context.notices.tell(f"{context.name}: left out {len(other_pairs)} documents in {names}")
    single = frozenset(at for at, entry in enumerate(entries) if whole[entry.document or ""])
    return Contents(context.name, "wmt25", entries, Layout("wmt25", tuple(frame), single), whole)


def fit_paragraphs(paragraphs: Sequence[SegmentEntry], count: int) -> Sequence[SegmentEntry]:
    """One for each of the source's `count`, or none. A blank one is an output or just spacing."""
    filled = [paragraph for paragraph in paragraphs if not paragraph.is_blank]
    return next((fit for fit in (filled, paragraphs) if len(fit) == count), ())


def _other_pair(
    record: Record, context: ReadContext, place: str, *, has_source: bool
) -> str | None:
    """The published source holds every language pair of the task, and may name a source's language
    only in the id."""
    in_id = _WMT26_ID(str(record.get("doc_id"))) if has_source else None
    tags = [
        (text_in(record, [key], place) or "").strip() or (in_id[side] if in_id else "")
        for side, key in enumerate(("src_lang", "tgt_lang"), 1)
    ]
    wanted = context.expected_languages(has_source)
    unlike = [
        tag
        for tag, ours in zip(tags, wanted, strict=True)
        # Korean's script is Kore by default, and Hang in codes like kor_Hang.
        if tag and ours and ours not in map(language_of, (tag, tag.replace("Hang", "Kore")))
    ]
    if unlike and not any(map(language_of, unlike)):
        raise InputError(f"{place}: {unlike[0][:40]!r} is not a language code")
    return "-".join(tag if language_of(tag) else "?" for tag in tags) if unlike else None


def _has_structure(text: str) -> bool:
    return bool(_MARKUP(text.strip())) or parsed_json(text) is not None


def _parts(text: str, place: str, is_whole: bool) -> list[str]:
    parts = [text] if is_whole else map(str.strip, _BLANK_LINE.split(text))
    return [within_length(part, place) for part in parts]


def _paragraphs(whole: Candidate, document: str, is_whole: bool, place: str) -> list[SegmentEntry]:
    """A translation's entries. The document's log-probability is not that of a paragraph."""
    parts = (replace(whole, text=t, logprob=None) for t in _parts(whole.text, place, is_whole))
    return [SegmentEntry(None, (c,), (), document, str(n)) for n, c in enumerate(parts, 1)]


def _separators(source: str) -> list[str]:
    """The source's own blank lines, so that the output counts as many paragraphs by any rule."""
    gaps = (gap for gap in re.findall(r"\s+", source.strip()) if _BLANK_LINE.search(gap))
    return ["\n" * gap.count("\n") for gap in gaps]


def _source_entries(
    record: Record, source: str, is_whole: bool, context: ReadContext, place: str
) -> list[SegmentEntry]:
    document = str(record["doc_id"])
    sources = list(filter(None, _parts(source, place, is_whole))) or [""]

    def columns(keys: list[str]) -> list[list[Candidate]]:
        fitting = []
        for whole in translations_in(record, keys, context.origin, place):
            parts = _paragraphs(whole, document, is_whole, place)
            if fit := fit_paragraphs(parts, len(sources)):
                fitting.append([entry.candidates[0] for entry in fit])
            else:
                sizes = f"{len(parts)} paragraph(s) for the source's {len(sources)}"
                warning = f"left out a translation of document {document!r} that has {sizes}"
                context.notices.warn(context.name, warning)
        return fitting

    candidates, references = columns(["hypothesis"]), columns(REFERENCE_KEYS)
    instructions = (text_in(record, ["prompt_instruction"], place) or "").strip() or None
    return [
        SegmentEntry(
            text,
            tuple(column[at] for column in candidates),
            tuple(column[at].text for column in references),
            document,
            str(at + 1),
            instructions=instructions,
        )
        for at, text in enumerate(sources)
    ]
