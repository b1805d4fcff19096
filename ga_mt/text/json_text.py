"""Texts that are JSON documents."""

import json
from typing import Any

import regex

_FENCED = regex.compile(r"(?s)\s*```\w*(.*)```\s*").fullmatch
_STRING = regex.compile(r'"(?:[^"\\]|\\.)*+"(:?)')


def parsed_json(text: str) -> dict[str, Any] | list[Any] | None:
    """The object or array that the whole text is, inside a code fence or not."""
    bare = (fenced[1] if (fenced := _FENCED(text)) else text).strip()
    try:
        return json.loads(bare) if bare.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def json_outline(text: str) -> str | None:
    """All of a JSON document that a translation leaves alone: everything but its string values."""
    if (document := parsed_json(text)) is None:
        return None
    return _STRING.sub(lambda string: string[0] if string[1] else '""', json.dumps(document))
