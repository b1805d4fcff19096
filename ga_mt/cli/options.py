"""Flags that several commands share, and the layout of their help."""

import argparse
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_origin

from ga_mt.formats import FORMAT_NAMES
from ga_mt.formats.output import is_stream
from ga_mt.redaction import redacted
from ga_mt.settings import (
    DEFAULT_PRESET,
    JUDGE_SETTINGS,
    PRESETS,
    RAY_SETTINGS,
    SERVER_SETTINGS,
    TOPICS,
    AttackSettings,
    Settings,
    load_settings,
)
from ga_mt.settings.pairs import Repeated

Flags = argparse._ActionsContainer

MODEL_SETTINGS = (
    *("device", "dtype", "batch_tokens", "plugin_timeout", "replace_model"),
    *SERVER_SETTINGS,
    *JUDGE_SETTINGS,
    "extra_body",
)
RUNNER_SETTINGS = (*RAY_SETTINGS, "in_flight", "merge_requests")

_FILES = "input and output"
_RUN_FOLDER = "resuming and job arrays"
_FORMATS = "file formats"
_HEADINGS = (_FILES, TOPICS[0], "tuning", *TOPICS[1:-1], _RUN_FOLDER, TOPICS[-1], _FORMATS)
_METAVARS = {
    "METRIC": ("held_out", "veto", "trust", "target", "judge", "compare"),
    "MODEL": ("model", "checker", "llm", "lm", "source_lm"),
    "FILE": ("dictionary", "wordlist", "glossary", "replies"),
    "URL": ("server", "llm_server"),
    "JSON": ("extra_body",),
    "ADDRESS": ("ray",),
    "TEXT": ("prompt", "system_prompt", "llm_prompt", "llm_qe_prompt"),
}


class CommandParser(argparse.ArgumentParser):
    """Has a group of flags for every heading, in order. The help leaves the empty ones out."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.groups = {title: self.add_argument_group(title) for title in _HEADINGS}
        self.files = self.groups[_FILES]

    def error(self, message: str) -> Any:
        self.exit(2, f"ga-mt: error: {redacted(message)}; see {self.prog} --help\n")


class _AddPairs(argparse.Action):
    def __call__(self, parser: Any, found: Any, text: Any, flag: Any = None) -> None:
        vars(found).setdefault(self.dest, Repeated()).append(text)


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    required: str
    """What the usage line shows before `[options]`."""
    example: str
    add_arguments: Callable[[CommandParser], None]
    run: Callable[[argparse.Namespace], None]


def add_languages(flags: Flags) -> None:
    flags.add_argument(
        "-l", "--languages", required=True, metavar="en-de", help="language pair (required)"
    )


def add_files(flags: Flags, *names: str, **options: Any) -> None:
    flags.add_argument(*names, nargs="+", action="extend", default=[], metavar="FILE", **options)


def add_source(flags: Flags, *, required: bool, help: str) -> None:
    either = flags.add_mutually_exclusive_group(required=required)
    note = " (required, unless there is a --test-set)" if required else ""
    either.add_argument("-s", "--source", metavar="FILE", help=f"{help}; - is standard input{note}")
    either.add_argument(
        "--test-set", metavar="NAME", help="source and references from sacrebleu, such as wmt22"
    )


def add_documents(flags: Flags) -> None:
    flags.add_argument(
        "--documents",
        nargs="?",
        const="",
        metavar="FILE",
        help="a document id for each line, or none (default: the source's own ids); with this "
        "flag, a chat model also sees the earlier sources",
    )


def add_output(flags: Flags, metavar: str = "FILE", help: str = "the result") -> None:
    flags.add_argument(
        "-o", "--output", type=Path, metavar=metavar, help=f"{help} (default: standard output)"
    )


def add_metrics(flags: Flags, *, required: bool = True) -> None:
    flags.add_argument(
        "-m",
        "--metrics",
        nargs="+",
        action="extend",
        default=[],
        required=required,
        metavar="METRIC",
        help="each as NAME or NAME:MODEL" + (" (required)" if required else ""),
    )


def add_formats(parser: CommandParser, *roles: str) -> None:
    for role in roles:
        parser.groups[_FORMATS].add_argument(
            f"--{role}-format",
            choices=FORMAT_NAMES,
            metavar="FORMAT",
            help=f"{', '.join(FORMAT_NAMES)} (default: detected)",
        )


def add_plain_output(parser: CommandParser) -> Flags:
    flags = parser.groups[_FORMATS]
    flags.add_argument(
        "--plain-output", action="store_true", help="a line a segment, whatever the source's format"
    )
    return flags


def add_overwrite(
    flags: Flags, help: str = "replace the output even if ga-mt did not write it"
) -> None:
    flags.add_argument("--overwrite", action="store_true", help=help)


def add_run_folder(parser: CommandParser, *, shards_of: str | None = "segments") -> Flags:
    flags = parser.groups[_RUN_FOLDER]
    flags.add_argument(
        "--run-dir", type=Path, metavar="DIR", help="where the run is kept (default: OUTPUT.run)"
    )
    add_overwrite(flags, "discard what the run folder holds, and any edits to the output")
    if shards_of:
        help = f"do an Nth of the {shards_of}, for ga-mt merge"
        flags.add_argument("--shard", metavar="I/N", help=help)
    return flags


def add_config(parser: CommandParser, *, with_preset: bool = True) -> None:
    flags = parser.groups[TOPICS[0]]
    if with_preset:
        flags.add_argument("--preset", help=f"{', '.join(PRESETS)} (default: {DEFAULT_PRESET})")
    flags.add_argument("--config", metavar="FILE.toml", help="settings, which flags override")


def add_settings(parser: CommandParser, names: Collection[str], topic: str | None = None) -> None:
    """Add a flag for each setting, under its topic. Values stay text, for `Settings` to check."""
    for name in names:
        field = AttackSettings.model_fields[name]
        extra: Any = field.json_schema_extra
        options: dict[str, Any] = {"metavar": _metavar(name)}
        if field.annotation in (bool, bool | None):
            options = {"action": argparse.BooleanOptionalAction}
        elif get_origin(field.annotation) is tuple or name == "trust":
            options |= {"nargs": "+", "action": "extend"}
        elif get_origin(field.annotation) is dict:
            options |= {"action": _AddPairs}
        flag = "-n" if name == "n" else f"--{name.replace('_', '-')}"
        parser.groups[topic or extra["topic"]].add_argument(
            flag, default=argparse.SUPPRESS, help=field.description, **options
        )


def _metavar(setting: str) -> str:
    if named := [metavar for metavar, names in _METAVARS.items() if setting in names]:
        return named[0]
    kind = str(AttackSettings.model_fields[setting].annotation)
    for word, metavar in (("dict[", "NAME=VALUE,..."), ("Literal", "NAME"), ("float", "X")):
        if word in kind:
            return metavar
    return "N" if "int" in kind else "NAME"


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = {k: v for k, v in vars(arguments).items() if k in Settings.model_fields}
    return load_settings(config=getattr(arguments, "config", None), **given)


def run_dir_of(arguments: argparse.Namespace) -> Path | None:
    if arguments.run_dir is None and not is_stream(arguments.output):
        return Path(f"{arguments.output}.run")
    run_dir: Path | None = arguments.run_dir
    return run_dir
