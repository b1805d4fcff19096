"""A JSON object on each line, and the texts in its fields."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ga_mt.errors import InputError
from ga_mt.formats.contents import Request
from ga_mt.formats.limits import MAX_NESTING, check_candidate_count, too_deep
from ga_mt.segment import Candidate

Record = dict[str, Any]

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_TEXT_KEYS = ("text", "ref", "hypothesis", "mt")
_KINDS = {type(None): "null", bool: "true or false", list: "a list", dict: "an object"}


def records(lines: Iterable[str], request: Request) -> Iterator[tuple[str, Record]]:
    """Each record, after its place in the file."""
    for number, line in enumerate(lines, 1):
        if line.strip():
            place = request.at(number)
            yield place, _parse(line, place)


def text_in(record: Record, keys: Sequence[str], place: str) -> str | None:
    """The first of these fields that the record has."""
    key = next((key for key in keys if record.get(key) is not None), None)
    return None if key is None else _text(record[key], key, place)


def translations_in(
    record: Record, keys: Sequence[str], origin: str, place: str
) -> list[Candidate]:
    """From all of these fields. Each is a translation, a list of them, or them by system."""
    found = []
    for key in keys:
        value = record.get(key)
        if isinstance(value, dict) and not any(name in value for name in _TEXT_KEYS):
            named = list(value.items())
        else:
            items = value if isinstance(value, list) else [] if value is None else [value]
            named = [(origin, item) for item in items]
        check_candidate_count(len(named), place)
        found += [_translation(item, key, name, place) for name, item in named]
    return found


def _translation(item: object, key: str, origin: str, place: str) -> Candidate:
    if not isinstance(item, dict):
        return Candidate("" if item is None else _text(item, key, place), origin)
    if not any(name in item for name in _TEXT_KEYS):
        raise InputError(f'{place}: an object in "{key}" has no "text"')
    return Candidate(
        text_in(item, _TEXT_KEYS, place) or "",
        text_in(item, ("system", "origin"), place) or origin,
        _logprob(item.get("logprob"), place),
    )


def _text(value: object, key: str, place: str) -> str:
    if not isinstance(value, str):
        kind = _KINDS.get(type(value), "a number")
        raise InputError(f'{place}: "{key}" holds {kind} where text is expected')
    return value.strip(" \t")


def _logprob(value: Any, place: str) -> float | None:
    if value is None:
        return None
    try:
        if not isinstance(value, bool):
            return float(value) if math.isfinite(float(value)) else None
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f'{place}: "logprob" must be a number, not {json.dumps(value)[:40]}')


def _parse(line: str, place: str) -> Record:
    def without_repeats(pairs: list[tuple[str, Any]]) -> Record:
        record: Record = {}
        for key, value in pairs:
            if record.setdefault(key, value) != value and record[key] is not value:
                raise InputError(f"{place}: the key {key[:40]!r} has two values")
        return record

    if line.lstrip().startswith("[") or line.strip() == "{":
        raise InputError(f"{place}: JSON Lines has one whole object a line; convert with jq -c")
    try:
        record = json.loads(line, object_pairs_hook=without_repeats, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"{place}: not valid JSON at column {error.colno}: {error.msg}") from error
    except RecursionError:
        raise too_deep(place) from None
    except ValueError as error:
        raise InputError(f"{place}: a number has too many digits") from error
    if not isinstance(record, dict):
        raise InputError(f"{place}: not a JSON object")
    _check_values(record, place)
    return record


def _check_values(record: Record, place: str) -> None:
    """Every field is checked, since every field is written out again."""
    level: list[Any] = [record]
    for _ in range(MAX_NESTING + 1):
        inner: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                inner += [*value, *value.values()]
            elif isinstance(value, list):
                inner += value
            elif isinstance(value, str) and (found := _NOT_TEXT.search(value)):
                kind = "a NUL" if found[0] == "\0" else "half of a surrogate pair"
                raise InputError(f"{place}: \\u{ord(found[0]):04x} is {kind}, which is not text")
        if not (level := inner):
            return
    raise too_deep(place)
