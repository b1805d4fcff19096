"""A preset, overridden by a TOML file, overridden by flags."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ga_mt.errors import InputError
from ga_mt.redaction import may_hold_key
from ga_mt.settings import ADDRESS_SETTINGS, Settings
from ga_mt.settings.attack import AttackSettings
from ga_mt.settings.presets import DEFAULT_PRESET
from ga_mt.settings.values import Repeated
from ga_mt.text.decoding import read_text

Loaded = TypeVar("Loaded", bound=BaseModel)


def load_settings(
    preset: str | None = None, config: str | Path | None = None, **overrides: Any
) -> Settings:
    """Settings from a preset, then a TOML file, then keywords.

    Args:
        preset: `consensus`, `light`, `qe`, `comet` or `paper`; by default the file's, or `light`.
        config: A TOML file of settings, such as `tune` writes.
        **overrides: Settings, named like their flags: `held_out=["chrf"]` for `--held-out chrf`.
    """
    overrides |= {"preset": preset} if preset else {}
    return load_checked(Settings, config, overrides, preset=DEFAULT_PRESET)


def load_attack_settings(config: str | Path | None = None, **overrides: Any) -> AttackSettings:
    return load_checked(AttackSettings, config, overrides)


def load_checked(
    kind: type[Loaded], config: str | Path | None, overrides: dict[str, Any], **defaults: Any
) -> Loaded:
    text = read_text(config) if config else ""
    try:
        from_file = {key.replace("-", "_"): value for key, value in tomllib.loads(text).items()}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{config}: not valid TOML: {error}") from error
    values = defaults | from_file | overrides
    try:
        return kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        # Only the preset is read before the fields are.
        name = str(problem["loc"][0]) if problem["loc"] else "preset"
        place = "" if name in overrides else _locate(config, text, name)
        raise InputError(place + _describe(kind, name, problem, values.get(name))) from None


def _locate(config: str | Path | None, text: str, name: str) -> str:
    key = re.escape(name).replace("_", "[-_]")
    found = re.search(rf"^[ \t]*\[?[\"']?{key}\b", text, re.MULTILINE)
    line = found and text.count("\n", 0, found.start()) + 1
    return f"{config}, line {line}: " if line else f"{config}: "


def _describe(kind: type[BaseModel], name: str, problem: Mapping[str, Any], given: object) -> str:
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, kind.model_fields, n=1)
        return f"unknown setting {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")
    if problem["type"] == "missing" and len(problem["loc"]) == 1:
        return f"setting {name} is required"
    reason = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return str(reason)
    is_private = name in (*ADDRESS_SETTINGS, "extra_body") or may_hold_key(str(given))
    own = problem["input"]
    shown = "that" if is_private else repr(",".join(own) if isinstance(own, Repeated) else own)
    return f"setting {name} cannot be {shown}: {reason[0].lower()}{reason[1:]}"
