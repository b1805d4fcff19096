"""Options that several commands share."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ga_mt.formats import FORMAT_NAMES
from ga_mt.settings import DEFAULT_PRESET, PRESETS, AttackSettings, Settings, load_settings

if TYPE_CHECKING:
    from ga_mt.formats.detection import InputFile
    from ga_mt.languages import LanguagePair

MODEL_SETTINGS = ("device", "dtype", "batch_tokens", "plugin_timeout")


def add_languages(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("-l", "--languages", required=True, metavar="en-de", help="language pair")


def add_files(parser: argparse._ActionsContainer, *flags: str, help: str) -> None:
    parser.add_argument(*flags, nargs="+", action="extend", default=[], metavar="FILE", help=help)


def add_source(parser: argparse._ActionsContainer, *, required: bool, help: str) -> None:
    either = parser.add_mutually_exclusive_group(required=required)
    either.add_argument("-s", "--source", metavar="FILE", help=f"{help}; - is standard input")
    either.add_argument(
        "--test-set", metavar="NAME", help="source and references from sacrebleu, such as wmt22"
    )


def add_formats(parser: argparse._ActionsContainer, *roles: str) -> None:
    for role in roles:
        parser.add_argument(
            f"--{role}-format",
            choices=FORMAT_NAMES,
            metavar="FORMAT",
            help=f"{', '.join(FORMAT_NAMES)} (default: detected)",
        )


def input_files(arguments: argparse.Namespace, role: str, paths: list[str]) -> "list[InputFile]":
    from ga_mt.formats.detection import InputFile

    format = getattr(arguments, f"{role}_format")
    return [InputFile(path, format, f"--{role}-format") for path in paths]


def source_and_references(
    arguments: argparse.Namespace, languages: "LanguagePair"
) -> "tuple[list[InputFile], list[InputFile]]":
    """The source, if there is one, and the references. Those of -r replace a test set's."""
    from ga_mt.formats.detection import fetch_test_set

    references = input_files(arguments, "references", arguments.references)
    if arguments.test_set is not None:
        source, published = fetch_test_set(arguments.test_set, languages)
        return [source], references or published
    paths = [] if arguments.source is None else [arguments.source]
    return input_files(arguments, "source", paths), references


def printable_name(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is blank or has an unprintable character")
    return text


def add_run_folder(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
    parser.add_argument("--run-dir", type=Path, metavar="DIR", help="default: OUTPUT.run")
    parser.add_argument(
        "--overwrite", action="store_true", help="discard what the run folder holds"
    )


def add_run_output(parser: argparse._ActionsContainer) -> None:
    add_run_folder(parser)
    parser.add_argument(
        "--plain-output", action="store_true", help="a line a segment, whatever the source's format"
    )


def add_preset(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--preset", help=f"{', '.join(PRESETS)} (default: {DEFAULT_PRESET})")
    parser.add_argument("--config", metavar="FILE.toml", help="settings that override the preset")


def add_settings(parser: argparse._ActionsContainer, names: Iterable[str]) -> None:
    """A flag for each setting. Values stay text here; `Settings` checks them."""
    for name in names:
        field = AttackSettings.model_fields[name]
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
