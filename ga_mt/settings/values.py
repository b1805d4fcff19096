"""Read a setting that holds several values, as a flag, a TOML file or a program gives it."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tomli_w

from ga_mt.plugins import Reference, metric_name, short_name

# A metric or a mutation needs no weight, and a plug-in's own text may hold a "=".
_WEIGHTED = re.compile(r"(.*?)(?:\s*=\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?))?$", re.S)


class Repeated(list[str]):
    """The texts of a flag that was given once or more."""


def read_list(value: Any) -> Any:
    items = [value] if isinstance(value, str | Path) or callable(value) else value or []
    if not isinstance(items, Iterable) or isinstance(items, dict | bytes):
        return value
    kept = (item if isinstance(item, str) or callable(item) else str(item) for item in items)
    return tuple(dict.fromkeys(item for item in kept if item != "none"))


def read_trust(value: Any) -> str | tuple[str, ...] | None:
    """One metric stays a plain name, and several become a tuple."""
    names: list[Any] = []
    for name in value if isinstance(value, list | tuple) else filter(None, [value]):
        is_list = type(name) is str and Reference.parse(name).kind != "command"
        names += map(str.strip, name.split(",")) if is_list else [name]
    found = tuple(metric_name(name) for name in names if name != "none")
    return found[0] if len(found) == 1 else found or None


def read_pairs(setting: str, value: Any) -> Any:
    """Each of a flag's texts adds to the earlier ones, and `none` drops them."""
    if isinstance(value, str | Repeated | None):
        texts, value = [value] if isinstance(value, str) else value or [], {}
        for text in texts:
            value = {} if text.lower() == "none" else _merged(value, _read(setting, text))
    if setting == "extra_body":
        return _read_fields(value)
    return _read_weights(value) if setting in ("fitness", "mutations") else value


def _read_weights(value: Any) -> Any:
    weights = {value: 1} if callable(value) else value
    if isinstance(value, list | tuple) and all(isinstance(n, str) or callable(n) for n in value):
        weights = dict.fromkeys(value, 1)
    if isinstance(weights, dict) and len(set(map(metric_name, weights))) < len(weights):
        raise ValueError("two different functions have one name; rename the function")
    return weights


def _read_fields(value: Any) -> Any:
    try:
        fields = json.loads(json.dumps(value))
        tomli_w.dumps(fields)  # `tune` writes the settings as TOML.
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError('write a JSON object with no null, such as {"top_k": 0}') from error
    if ours := fields.keys() & {"model", "messages", "n", "seed"}:
        raise ValueError(f"{min(ours)} is sent already, and comes from the other settings")
    return fields


def _merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {name: _merged(old.get(name), value) for name, value in new.items()}


def _read(setting: str, text: str) -> dict[str, Any]:
    if setting == "extra_body":
        if not text.lstrip().startswith("{"):
            raise ValueError('write a JSON object, such as {"top_k": 0}')
        return dict(json.loads(text))
    pairs: dict[str, Any] = {}
    for term in filter(None, map(str.strip, text.split(","))):
        name, _, value = (term.partition if setting == "replace_model" else term.rpartition)("=")
        is_plain = name and len(name.split()) == 1 and not Reference.parse(term).kind
        if setting in ("fitness", "mutations") and not is_plain:
            name, value = _WEIGHTED.findall(term)[0]
            value = value or "1"
        if not (name and value):
            raise ValueError("write NAME=VALUE, and a name with a comma in a --config file")
        if name.strip() in pairs:
            raise ValueError(f"{short_name(name)!r} is named twice")
        pairs[name.strip()] = value.split(":") if setting == "uniformity_norms" else value.strip()
    return pairs
