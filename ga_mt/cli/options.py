"""Options that several commands share."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ga_mt.settings import DEFAULT_PRESET, PRESETS, Settings, load_settings

MODEL_SETTINGS = ("device", "dtype", "batch_tokens", "plugin_timeout")


def add_languages(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("-l", "--languages", required=True, metavar="en-de", help="language pair")


def add_files(parser: argparse._ActionsContainer, *flags: str, help: str) -> None:
    parser.add_argument(*flags, nargs="+", action="extend", default=[], metavar="FILE", help=help)


def add_run_output(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
    parser.add_argument("--run-dir", type=Path, metavar="DIR", help="default: OUTPUT.run")
    parser.add_argument(
        "--overwrite", action="store_true", help="discard what the run folder holds"
    )


def add_preset(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--preset", help=f"{', '.join(PRESETS)} (default: {DEFAULT_PRESET})")
    parser.add_argument("--config", metavar="FILE.toml", help="settings that override the preset")


def add_settings(parser: argparse._ActionsContainer, names: Iterable[str]) -> None:
    """A flag for each setting. Values stay text here; `Settings` checks them."""
    for name in names:
        field = Settings.model_fields[name]
        options: dict[str, Any] = {}
        if field.annotation in (bool, bool | None):
            options = {"action": argparse.BooleanOptionalAction}
        elif field.annotation == tuple[str, ...]:
            item = "METRIC" if name == "held_out" else "FILE"
            options = {"nargs": "+", "action": "extend", "metavar": item}
        flag = "-n" if name == "n" else f"--{name.replace('_', '-')}"
        parser.add_argument(flag, default=argparse.SUPPRESS, help=field.description, **options)


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = {k: v for k, v in vars(arguments).items() if k in Settings.model_fields}
    return load_settings(config=getattr(arguments, "config", None), **given)
