"""Read the settings that are pairs of a name and a value from the text of their flags."""

import json
import re
from typing import Any

from ga_mt.plugins import Reference, short_name

# A metric or a mutation needs no weight, and a plug-in's own text may hold a "=".
_WEIGHTED = re.compile(r"(.*?)(?:\s*=\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?))?$", re.S)


class Repeated(list[str]):
    """The texts of a flag that was given once or more."""


def read_pairs(setting: str, texts: list[str]) -> dict[str, Any]:
    """Each text adds to the earlier ones, and `none` drops them."""
    pairs: dict[str, Any] = {}
    for text in texts:
        pairs = {} if text.lower() == "none" else _merged(pairs, _read(setting, text))
    return pairs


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
