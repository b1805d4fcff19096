"""JSON Lines with a record for each segment, and the fields that WMT25's records share."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ga_mt.errors import InputError, first_line
from ga_mt.formats import DEFAULT_SYSTEM_NAME
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry, within_length
from ga_mt.formats.layout import Layout, json_line
from ga_mt.segment import Candidate, Record

_TEXT_KEYS = ("text", "ref", "hypothesis", "mt")
_KINDS = {type(None): "null", bool: "true or false", list: "a list", dict: "an object"}

_SOURCE_KEYS = ["source", "src"]
_CANDIDATE_KEYS = ["candidates", "hypotheses", "hypothesis", "mt"]
REFERENCE_KEYS = ["references", "reference", "refs", "ref"]
_OUTPUT_KEY = "output"

_KEY = r"""["'][^"'\n]*+["']\s*:"""
_OBJECT = re.compile(rf"\s*\{{\s*{_KEY}")
_OTHER_FORMATS_KEYS = ("src_text", "source_doc", "sentence_id")
_KNOWN_KEYS = (*_SOURCE_KEYS, *_CANDIDATE_KEYS, *REFERENCE_KEYS, *_OTHER_FORMATS_KEYS)
_KNOWN_KEY = re.compile(rf'"(?:{"|".join(_KNOWN_KEYS)})"\s*:')
_WHOLE_DOCUMENT = re.compile(rf"\s*(?:\[\s*\{{|\{{[ \t]*\n)\s*{_KEY}")


def recognises(head: Sequence[str]) -> bool:
    """Other JSON counts too, so that it is refused and not translated line by line."""
    objects = [line for line in head if _OBJECT.match(line)]
    known = [line for line in objects if _KNOWN_KEY.search(line)]
    if 2 * len(known) >= len(head) or sum(o.rstrip().endswith("}") for o in objects) == len(head):
        return True
    text = "\n".join(head)
    return bool(_WHOLE_DOCUMENT.match(text) and _KNOWN_KEY.search(text))


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    # Parallel corpora name their fields after the languages.
    source_code, target_code = ([s.code] if s else [] for s in (context.source, context.target))
    entries: list[SegmentEntry] = []
    frame = [""]
    for place, record in records(lines, context.name):
        source, sides, reference_keys = text_in(record, _SOURCE_KEYS, place), record, REFERENCE_KEYS
        if source is None and record.keys().isdisjoint(_CANDIDATE_KEYS + REFERENCE_KEYS):
            if isinstance(record.get("translation"), dict):
                sides = record["translation"]  # Hugging Face's datasets keep them here.
            source, reference_keys = text_in(sides, source_code, place), target_code
        candidates = translations_in(record, [_OUTPUT_KEY], DEFAULT_SYSTEM_NAME, place)
        candidates += translations_in(record, _CANDIDATE_KEYS, context.origin, place)
        references = [c.text for c in translations_in(sides, reference_keys, "", place)]
        known = _OUTPUT_KEY, *_CANDIDATE_KEYS, *reference_keys
        if source is None and sides.keys().isdisjoint(known):
            keys = list(sides)[:8]
            raise InputError(f'{place}: no "source", "candidates" or "references" among {keys}')
        if source is None and entries and entries[0].source is not None:
            raise InputError(f'{place}: no "source", though the first record has one')
        for text in (source or "", *(c.text for c in candidates), *references):
            within_length(text, place)
        # The terminology task's files with references call them "proper".
        terms = (own, place) if (own := record.get("terms") or record.get("proper")) else None
        texts = tuple(candidates), tuple(references)
        entries.append(SegmentEntry(source, *texts, _document(record), terms=terms))
        if context.system_name is not None:
            if record.pop(_OUTPUT_KEY, None) is not None:
                context.notices.tell(f'the output replaces the "{_OUTPUT_KEY}" of {context.name}')
            frame[-1] += json_line({**record, _OUTPUT_KEY: ""}).removesuffix('"}')
            frame.append('"}\n')
    return Contents(context.name, "jsonl", entries, Layout("jsonl", tuple(frame)))


def _document(record: Record) -> str | None:
    """Other tools keep a whole object under "doc", which is no id."""
    ids = (record.get(key) for key in ("doc", "doc_id"))
    return next((str(name).strip() for name in ids if type(name) in (str, int)), None)


def records(lines: Iterable[str], name: str) -> Iterator[tuple[str, Record]]:
    """Each record, after its place in the file of that name."""
    placed = ((f"{name}, line {at}", line) for at, line in enumerate(lines, 1) if line.strip())
    for place, line in placed:
        if not line.lstrip().startswith("{") or line.strip() == "{":
            raise InputError(f"{place}: JSON Lines has one whole object a line; convert with jq -c")
        try:
            # Half of a surrogate pair would otherwise fail only when the output is written.
            json_line(record := json.loads(line, strict=False)).encode()
        except json.JSONDecodeError as error:
            cause = f"not valid JSON at column {error.colno}: {error.msg}"
            raise InputError(f"{place}: {cause}") from error
        except UnicodeEncodeError as error:
            raise InputError(f"{place}: a \\u escape is half of a surrogate pair") from error
        except (ValueError, RecursionError) as error:
            raise InputError(f"{place}: not usable JSON ({first_line(error)})") from error
        yield place, record


def checked_terms(terms: object, place: str) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """From each source phrase to a translation, or to a list of which any one will do."""
    if not isinstance(terms, Mapping):
        raise InputError(f'{place}: "terms" must map source phrases to translations')
    checked = []
    for phrase, given in terms.items():
        targets = given if isinstance(given, list | tuple) else [given]
        texts = [" ".join(_text(text, "terms", place).split()) for text in (phrase, *targets)]
        if len(texts) < 2 or not all(texts):
            raise InputError(f'{place}: "terms" has a blank side in the entry for {phrase!r}')
        checked.append((texts[0], tuple(texts[1:])))
    return tuple(checked)


def text_in(record: Record, keys: Sequence[str], place: str) -> str | None:
    """The first of these fields that the record has."""
    key = next((key for key in keys if record.get(key) is not None), None)
    return None if key is None else _text(record[key], key, place)


def translations_in(record: Record, keys: list[str], origin: str, place: str) -> list[Candidate]:
    """From all of these fields. Each is a translation, a list of them, or them by system."""
    found = []
    for key in keys:
        value = record.get(key)
        if isinstance(value, dict) and not any(name in value for name in _TEXT_KEYS):
            named = list(value.items())
        else:
            items = value if isinstance(value, list) else [] if value is None else [value]
            named = [(origin, item) for item in items]
        found += [_translation(item, key, name, place) for name, item in named]
    return found


def _translation(item: object, key: str, origin: str, place: str) -> Candidate:
    if not isinstance(item, dict):
        return Candidate("" if item is None else _text(item, key, place), origin)
    if not any(name in item for name in _TEXT_KEYS):
        raise InputError(f'{place}: an object in "{key}" has no "text"')
    quality: Any = item.get("quality")  # Anything but a number is a fault only if a run needs it.
    return Candidate(
        text_in(item, _TEXT_KEYS, place) or "",
        text_in(item, ("system", "origin"), place) or origin,
        _logprob(item.get("logprob"), place),
        float(quality) if type(quality) in (int, float) and abs(quality) < 1e300 else None,
    )


def _text(value: object, key: str, place: str) -> str:
    if not isinstance(value, str):
        kind = _KINDS.get(type(value), "a number")
        raise InputError(f'{place}: "{key}" holds {kind} where text is expected')
    if "\0" in value:  # Plain output with one could not be read again.
        raise InputError(f'{place}: "{key}" holds a NUL, which is not text')
    return value.strip(" \t")


def _logprob(value: Any, place: str) -> float | None:
    if value is None:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool):
            return float(value) if math.isfinite(float(value)) else None
    raise InputError(f'{place}: "logprob" must be a number, not {json.dumps(value)[:40]}')
