"""Texts that are JSON documents."""

import json
from typing import Any

import regex

_FENCED = regex.compile(r"(?s)\s*```\w*(.*)```\s*").fullmatch


def parsed_json(text: str) -> dict[str, Any] | list[Any] | None:
    """The object or array that the whole text is, inside a code fence or not."""
    bare = (fenced[1] if (fenced := _FENCED(text)) else text).strip()
    if not bare.startswith(("{", "[")):
        return None
    try:
        document: dict[str, Any] | list[Any] = json.loads(bare)
    except (ValueError, RecursionError):
        return None
    return document


def json_outline(text: str) -> list[object] | None:
    """All of a JSON document that a translation leaves alone: everything but its strings."""
    if (document := parsed_json(text)) is None:
        return None
    outline: list[object] = []
    waiting: list[Any] = [document]
    for value in waiting:
        if isinstance(value, dict | list):
            outline.append(tuple(value) if isinstance(value, dict) else [len(value)])
            waiting += value.values() if isinstance(value, dict) else value
        else:
            outline.append(str if isinstance(value, str) else repr(value))
    return outline
