"""A preset, overridden by a TOML file, overridden by flags."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ga_mt.errors import InputError
from ga_mt.redaction import may_hold_key
from ga_mt.settings.attack import AttackSettings
from ga_mt.settings.fields import ADDRESS_SETTINGS, Settings
from ga_mt.settings.pairs import Repeated
from ga_mt.settings.presets import DEFAULT_PRESET, preset_name
from ga_mt.text.decoding import read_text

Loaded = TypeVar("Loaded", bound=Settings)


def load_settings(
    preset: str | None = None, config: str | Path | None = None, **overrides: Any
) -> Settings:
    """Settings from a preset, then a TOML file, then keywords.

    Args:
        preset: `consensus`, `light`, `qe`, `comet` or `paper`; by default the file's, or `light`.
        config: A TOML file of settings, such as `tune` writes.
        **overrides: Settings, named like their flags: `held_out=["chrf"]` for `--held-out chrf`.
    """
    text, from_file = _read_config(config)
    place = "" if preset else _locate(config, text, "preset")
    try:
        preset = preset_name(preset or from_file.get("preset", DEFAULT_PRESET))
    except ValueError as error:
        raise InputError(f"{place}{error}") from error
    values = {**from_file, **overrides, "preset": preset}
    return _validated(Settings, values, overrides, config, text)


def load_attack_settings(config: str | Path | None = None, **overrides: Any) -> AttackSettings:
    text, from_file = _read_config(config)
    return _validated(AttackSettings, from_file | overrides, overrides, config, text)


def _read_config(config: str | Path | None) -> tuple[str, dict[str, Any]]:
    text = read_text(config) if config else ""
    try:
        return text, {key.replace("-", "_"): value for key, value in tomllib.loads(text).items()}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{config}: not valid TOML: {error}") from error


def _validated(
    kind: type[Loaded],
    values: Mapping[str, Any],
    overrides: Mapping[str, Any],
    config: str | Path | None,
    text: str,
) -> Loaded:
    try:
        return kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        place = "" if name in overrides else _locate(config, text, name)
        raise InputError(place + _describe(name, problem, values.get(name))) from None


def _locate(config: str | Path | None, text: str, name: str) -> str:
    key = re.escape(name).replace("_", "[-_]")
    found = re.search(rf"^[ \t]*\[?[\"']?{key}\b", text, re.MULTILINE)
    if not found:
        return f"{config}: "
    line = text.count("\n", 0, found.start()) + 1
    return f"{config}, line {line}: "


def _describe(name: str, problem: Mapping[str, Any], given: object) -> str:
    if problem["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, Settings.model_fields, n=1)
        return f"unknown setting {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")
    reason = problem["msg"].removeprefix("Value error, ")
    is_private = name in (*ADDRESS_SETTINGS, "extra_body") or may_hold_key(str(given))
    shown = problem["input"]
    value = (
        "that" if is_private else repr(",".join(shown) if isinstance(shown, Repeated) else shown)
    )
    return f"setting {name} cannot be {value}: {reason[0].lower()}{reason[1:]}"
