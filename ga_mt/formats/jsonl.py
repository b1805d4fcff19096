"""JSON Lines with a record for each segment."""

import re
from collections.abc import Iterable, Sequence

from ga_mt.errors import InputError
from ga_mt.formats import DEFAULT_SYSTEM_NAME
from ga_mt.formats.contents import Contents, Entry, Request
from ga_mt.formats.json_records import records, text_in, translations_in
from ga_mt.formats.layout import Layout, json_line
from ga_mt.formats.limits import within_length

SOURCE_KEYS = ("source", "src")
CANDIDATE_KEYS = ("candidates", "hypotheses", "hypothesis", "mt")
REFERENCE_KEYS = ("references", "reference", "refs", "ref")
_OUTPUT_KEY = "output"

_KEY = r"""["'][^"'\n]*+["']\s*:"""
_OBJECT = re.compile(rf"\s*\{{\s*{_KEY}")
_KNOWN_KEY = re.compile(
    '"(?:{})"\\s*:'.format("|".join((*SOURCE_KEYS, *CANDIDATE_KEYS, *REFERENCE_KEYS, "src_text")))
)
_WHOLE_DOCUMENT = re.compile(rf"\s*(?:\[\s*\{{|\{{[ \t]*\n)\s*{_KEY}")


def recognises(head: Sequence[str]) -> bool:
    """Other JSON counts too, so that it is refused and not translated line by line."""
    objects = [line for line in head if _OBJECT.match(line)]
    known = [line for line in objects if _KNOWN_KEY.search(line)]
    if 2 * len(known) >= len(head) or sum(o.rstrip().endswith("}") for o in objects) == len(head):
        return True
    text = "\n".join(head)
    return bool(_WHOLE_DOCUMENT.match(text) and _KNOWN_KEY.search(text))


def read(lines: Iterable[str], request: Request) -> Contents:
    # Parallel corpora name their fields after the languages.
    source_code, target_code = (
        [language.code] if language else [] for language in request.expected_languages(True)
    )
    entries: list[Entry] = []
    frame = [""]
    for place, record in records(lines, request):
        source = text_in(record, SOURCE_KEYS, place)
        candidate_keys, reference_keys = list(CANDIDATE_KEYS), list(REFERENCE_KEYS)
        if source is None and not any(key in record for key in (*candidate_keys, *reference_keys)):
            source, reference_keys = text_in(record, source_code, place), target_code
        candidates = translations_in(record, [_OUTPUT_KEY], DEFAULT_SYSTEM_NAME, place)
        candidates += translations_in(record, candidate_keys, request.origin, place)
        references = [c.text for c in translations_in(record, reference_keys, "", place)]
        is_known = any(key in record for key in (_OUTPUT_KEY, *candidate_keys, *reference_keys))
        if source is None and not is_known:
            raise InputError(
                f'{place}: no "source", "candidates" or "references" among the keys '
                f"{list(record)[:8]}"
            )
        if source is None and entries and entries[0].source is not None:
            raise InputError(f'{place}: no "source", though the first record has one')
        for text in (source or "", *(c.text for c in candidates), *references):
            within_length(text, place)
        entries.append(Entry(source, tuple(candidates), tuple(references)))
        if request.system_name is not None:
            if record.pop(_OUTPUT_KEY, None) is not None:
                request.notices.tell(f'the output replaces the "{_OUTPUT_KEY}" of {request.name}')
            frame[-1] += json_line({**record, _OUTPUT_KEY: ""}).removesuffix('"}')
            frame.append('"}\n')
    return Contents(request.name, "jsonl", entries, Layout("jsonl", tuple(frame)))
