"""WMT's XML: `dataset > collection? > doc > src, ref*, hyp* > p > seg`."""

import copy
import re
import uuid
from collections import Counter
from collections.abc import Iterable, Sequence

from lxml import etree  # type: ignore[import-untyped, unused-ignore]

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry, language_of, within_length
from ga_mt.formats.layout import Layout
from ga_mt.languages import Language
from ga_mt.segment import Candidate

_OPENING = re.compile(r"\s*<(?:\?xml\s[^>]*\?>\s*<|!DOCTYPE\s+dataset\b|(?:src|ref|tst)set\s)")
_TAGS = (re.compile(r"<(?:\w+:)?doc[\s>]"), re.compile(r"<(?:\w+:)?(?:src|ref|hyp)\s+\w+\s*="))


def recognises(head: Sequence[str]) -> bool:
    """Other XML counts too, so that it is refused and not translated line by line."""
    text = "\n".join(head).lstrip()
    has_tags = text.startswith("<") and all(tag.search(text) for tag in _TAGS)
    is_dataset = re.match(r"<dataset\b[^>]*>\s*<(?:collection|doc)\b", text)
    return bool(has_tags or is_dataset or _OPENING.match(text))


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    root = _parse("\n".join(lines), context)
    entries: list[SegmentEntry] = []
    occurrences: Counter[str] = Counter()
    for doc in root.iter("{*}doc"):
        name = doc.get("id", "")
        occurrences[name] += 1
        # Ids may start again in another collection.
        unique = name if occurrences[name] == 1 else f"{name} ({occurrences[name]})"
        entries += _entries(doc, unique, context)
    if not entries:
        raise InputError(f"{context.name}: XML, but with no doc > src, ref or hyp > seg as in WMT")
    layout = Layout() if context.system_name is None else _layout(root, context)
    return Contents(context.name, "xml", entries, layout)


def _parse(text: str, context: ReadContext) -> etree._Element:
    # The text is decoded already, whatever encoding it declares.
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True, huge_tree=False
    )
    try:
        root = etree.fromstring(text.lstrip().encode(), parser)
    except etree.XMLSyntaxError as error:
        cause = " ".join(re.sub(r", line \d+, column \d+$", "", error.msg).split())
        raise InputError(f"{context.at(error.lineno or 1)}: not valid XML: {cause}") from error
    # Its text would be missing from the segment.
    for entity in root.iter(etree.Entity):
        place = context.at(entity.getparent().sourceline)
        raise InputError(f"{place}: {entity.text} is from a DTD and is not expanded")
    return root


def _entries(doc: etree._Element, document: str, context: ReadContext) -> list[SegmentEntry]:
    if len(srcs := doc.findall("{*}src")) > 1 or doc.find(".//{*}doc") is not None:
        place = context.at(doc.sourceline)
        raise InputError(f"{place}: document {document!r} holds a second <src> or <doc>")
    for seg in doc.iter("{*}seg"):
        if next(seg.iterancestors("{*}src", "{*}ref", "{*}hyp", "{*}supplemental"), None) is None:
            place = context.at(seg.sourceline)
            raise InputError(f"{place}: a <seg> outside <src>, <ref> and <hyp>")
    sources = _segments(srcs[0], context) if srcs else {}
    language = language_of(srcs[0].get("lang")) if srcs else None
    source, target = context.expected_languages(has_source=bool(srcs))
    if language and source and language.code != source.code:
        context.notices.tell(f"{context.name} marks its source as {language.code}, unlike -l")
    hyps, refs = (_translations(doc, tag, target, context) for tag in ("hyp", "ref"))
    for element, texts in (*hyps, *refs) if srcs else ():
        label = f"line {element.sourceline}, document {document!r}"
        if extra := [number for number in texts if number not in sources]:
            raise InputError(f"{context.name}, {label}: the source has no segment {extra[0]!r}")
        if lacking := [number for number in sources if number not in texts]:
            context.notices.warn(context.name, f"{label}: segment {lacking[0]} is not translated")
    numbers = sources or dict.fromkeys(number for _, texts in (*hyps, *refs) for number in texts)
    systems = [(hyp.get("system") or context.origin, texts) for hyp, texts in hyps]
    return [
        SegmentEntry(
            sources.get(number),
            tuple(Candidate(texts[number], name) for name, texts in systems if number in texts),
            tuple(texts[number] for _, texts in refs if number in texts),
            document,
            number,
            domain=doc.get("domain", ""),
        )
        for number in numbers
    ]


def _translations(
    doc: etree._Element, tag: str, target: Language | None, context: ReadContext
) -> list[tuple[etree._Element, dict[str, str]]]:
    """Where a document has the target language among several, the others are passed over."""
    elements = doc.findall(f"{{*}}{tag}")
    languages = {element: language_of(element.get("lang")) for element in elements}
    codes = {element: language.code for element, language in languages.items() if language}
    if target and target.code in codes.values():
        elements = [e for e in elements if codes.get(e) in (target.code, None)]
    elif target and (others := sorted(set(codes.values()))):
        context.notices.tell(f"{context.name} marks a <{tag}> as {', '.join(others)}, unlike -l")
    return [(element, _segments(element, context)) for element in elements]


def _segments(parent: etree._Element, context: ReadContext) -> dict[str, str]:
    texts: dict[str, str] = {}
    for position, seg in enumerate(parent.iter("{*}seg"), 1):
        place, number = context.at(seg.sourceline), seg.get("id", str(position)).strip()
        if number in texts:
            raise InputError(f"{place}: a second segment with id {number!r}")
        if seg.find("*") is not None:
            raise InputError(f"{place}: a tag inside a segment; write its < as &lt;")
        # Line breaks and indentation come from formatting the file.
        lines = "".join([seg.text or "", *(comment.tail or "" for comment in seg)]).split("\n")
        texts[number] = within_length(" ".join(filter(None, map(str.strip, lines))), place)
    return texts


def _layout(root: etree._Element, context: ReadContext) -> Layout:
    """The whole file, with one more <hyp> in each document, built like its <src>."""
    assert context.target
    slot = uuid.uuid4().hex
    for doc in list(root.iter("{*}doc")):
        if (src := doc.find("{*}src")) is None:
            continue
        if any(hyp.get("system") == context.system_name for hyp in doc.iterfind("{*}hyp")):
            raise InputError(
                f"{context.at(doc.sourceline)}: there is already a system {context.system_name!r}; "
                "choose another --system-name"
            )
        hyp = copy.deepcopy(src)
        hyp.tag = src.tag.removesuffix("src") + "hyp"
        hyp.attrib.clear()
        hyp.attrib.update({"system": context.system_name, "lang": context.target.code})
        for seg in list(hyp.iter("{*}seg")):
            del seg[:]
            seg.text = slot
        hyp.tail = None
        if not (doc[-1].tail or "").strip() and not (doc.text or "").strip():
            hyp.tail, doc[-1].tail = doc[-1].tail, doc.text  # Indented like the first child.
        doc.append(hyp)
    body = etree.tostring(root.getroottree(), encoding="unicode")
    return Layout("xml", tuple(f"<?xml version='1.0' encoding='utf-8'?>\n{body}\n".split(slot)))
