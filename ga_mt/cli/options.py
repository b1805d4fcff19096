"""Flags that several commands share, and the layout of their help."""

import argparse
import difflib
import os
import re
import textwrap
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any, get_origin

from ga_mt.formats import FORMAT_NAMES
from ga_mt.formats.output import is_stream
from ga_mt.redaction import redacted
from ga_mt.settings import TOPICS, Settings
from ga_mt.settings.attack import AttackSettings
from ga_mt.settings.loading import load_settings
from ga_mt.settings.presets import DEFAULT_PRESET, PRESETS
from ga_mt.settings.values import Repeated

FILES = "input and output"
COMMON = TOPICS[0]
RUN_FOLDER = "resuming and job arrays"
FORMATS = "file formats"
_HEADINGS = (FILES, COMMON, "tuning", *TOPICS[1:-1], RUN_FOLDER, TOPICS[-1], FORMATS)
_MAIN_FLAGS = """file -s -r -t -o -m --candidates --model --preset --trust --system-judge --ratings
--glossary --held-out --verbose --json --keep --by --min-score --unique --scores
--baseline --trials --summary"""
"""`--help` has these, the required ones and those of its examples. All are in `--help-all`."""
_METAVARS = {
    "METRIC": ("held_out", "veto", "trust", "system_judge", "target", "judge", "compare"),
    "MODEL": ("model", "checker", "llm", "lm", "source_lm"),
    "FILE": ("dictionary", "wordlist", "glossary", "replies", "ratings"),
    "URL": ("server", "llm_server"),
    "JSON": ("extra_body",),
    "ADDRESS": ("ray",),
    "TEXT": ("prompt", "system_prompt", "llm_prompt", "llm_qe_prompt"),
}
_BY_TYPE = {"dict[": "NAME=VALUE,...", "Literal": "NAME", "float": "X", "int": "N"}


class CommandParser(argparse.ArgumentParser):
    """Has a group of flags for every heading, in order. The help leaves the empty ones out."""

    def __init__(self, **options: Any) -> None:
        # A new flag would break the scripts that used an abbreviation.
        super().__init__(**options, allow_abbrev=False)
        self.groups = {title: self.add_argument_group(title) for title in _HEADINGS}
        self.piped: str | None = None
        """The argument that standard input stands in for."""

    def error(self, message: str) -> Any:
        if found := re.search(r"(.*invalid choice: '(.*)') \(choose from (.*)\)", message):
            guess = _did_you_mean(found[2], found[3].replace("'", "").split(", "))
            message = found[1] + guess if guess else message
        hint = "" if message.endswith("?") else f"; see {self.prog} --help"
        self.exit(2, f"ga-mt: error: {redacted(message)}{hint}\n")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        flags = self._option_string_actions
        # Only the flag is named, since what follows one such as --api-key may be a secret.
        for word in args if self.usage and "--" not in args else ():
            flag = word.partition("=")[0]
            if re.fullmatch(r"-[-a-zA-Z]\S*", flag) and not {flag, flag[:2]} & flags.keys():
                self.error(f"there is no flag {flag}{_did_you_mean(flag, flags)}")
        found, others = super().parse_known_args(args, namespace)
        if self.piped and all(vars(found).get(name) is None for name in (self.piped, "test_set")):
            if os.isatty(0):
                self.error(f"no text was piped in, and no {self.piped} was named")
            setattr(found, self.piped, "-")
        return found, others

    def short_help(self) -> str:
        flags = set(f"{_MAIN_FLAGS} {self.epilog}".split())
        lines = [self.format_usage(), self.description, ""]
        for action in self._actions:
            if action.required or flags & {*(action.option_strings or [action.dest])}:
                value = f"{action.metavar or ''}{'...' * (action.nargs == '+')}"
                name = f"  {', '.join(action.option_strings)} {value}".replace("   ", "  ")
                text = f"{name:<27} {action.help}"
                lines.append(textwrap.fill(text, 80, subsequent_indent=" " * 28))
        return "\n".join([*map(str, lines), "", f"{self.epilog}\n\n--help-all lists every flag."])

    def add(self, names: str, metavar: Any, help: Any, under: str = FILES, **options: Any) -> None:
        """`names` is a flag's spellings, such as "-o --output", and `under` is its heading."""
        self.groups[under].add_argument(*names.split(), metavar=metavar, help=help, **options)

    def add_switch(self, name: str, help: str, under: str = FILES, **options: Any) -> None:
        self.groups[under].add_argument(name, action="store_true", help=help, **options)

    def add_list(self, names: str, help: str, metavar: str = "FILE", **options: Any) -> None:
        self.add(names, metavar, help, nargs="+", action="extend", default=[], **options)

    def add_value(self, names: str, metavar: str, help: str, under: str, default: Any) -> None:
        """The flag takes what its default is: one value of that type, or several."""
        is_list = isinstance(default, tuple)
        values, nargs = (default, "+") if is_list else ([default], None)
        help += f" (default: {' '.join(map(str, values))})"
        self.add(names, metavar, help, under, default=default, type=type(values[0]), nargs=nargs)

    def add_languages(self) -> None:
        self.add("-l --languages", "en-de", "the language pair", required=True)

    def add_source(self, *, required: bool = True) -> None:
        either = self.groups[FILES].add_mutually_exclusive_group()
        self.piped = "source" if required else None
        help = "the source (default: standard input)" if required else "for metrics that read it"
        either.add_argument("-s", "--source", metavar="FILE", help=help)
        either.add_argument("--test-set", metavar="NAME", help="one of sacrebleu's, such as wmt22")
        self.add_languages()

    def add_documents(self, under: str = FILES) -> None:
        help = "an id a line, or none (default: the source's); a chat model then sees the context"
        self.add("--documents", "FILE", help, under, nargs="?", const="")

    def add_output(self, help: str, metavar: str = "FILE") -> None:
        self.add("-o --output", metavar, f"{help} (default: standard output)", type=Path)

    def add_metrics(self, under: str = FILES, *, required: bool = True) -> None:
        help = "such as bleu, chrf, bertscore or comet:MODEL"
        self.add_list("-m --metrics", help, "METRIC", under=under, required=required)

    def add_shared(self) -> None:
        """Add the flags that follow from a command's own: for its outputs and its inputs."""
        own = {action.dest for action in self._actions}
        if own & {"output", "plots"} and "overwrite" not in own:
            self.add_switch("--overwrite", "replace an output that ga-mt did not write")
        help = f"{', '.join(FORMAT_NAMES)} (default: detected)"
        for role in ("source", "candidates", "references", "translations"):
            if role in own or (role == "source" and self.piped):
                self.add(f"--{role}-format", "FORMAT", help, FORMATS, choices=FORMAT_NAMES)

    def add_run_folder(self, shards_of: str | None = "segments") -> None:
        self.add("--run-dir", "DIR", "keeps the run (default: OUTPUT.run)", RUN_FOLDER, type=Path)
        self.add_switch("--overwrite", "discard the run folder and edits to the output", RUN_FOLDER)
        self.add_switch("--verbose", "print every table, notice and stage's time")
        if shards_of:
            self.add("--shard", "I/N", f"do an Nth of the {shards_of}, for ga-mt merge", RUN_FOLDER)

    def add_config(self, *, with_preset: bool = True) -> None:
        if with_preset:
            names = ", ".join(PRESETS).replace(DEFAULT_PRESET, f"{DEFAULT_PRESET} (default)")
            self.add("--preset", "NAME", f"{names}; consensus needs no download", COMMON)
        self.add("--config", "FILE.toml", "settings, which flags override", COMMON)

    def add_settings(self, names: Collection[str], under: str | None = None) -> None:
        """Add a flag for each setting, under its topic. Values stay text, for `Settings`."""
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
            self.groups[under or extra["topic"]].add_argument(
                flag, default=argparse.SUPPRESS, help=field.description, **options
            )


class _AddPairs(argparse.Action):
    def __call__(self, parser: Any, found: Any, text: Any, flag: Any = None) -> None:
        vars(found).setdefault(self.dest, Repeated()).append(text)


def _did_you_mean(word: str, known: Collection[str]) -> str:
    close = [name for name in known if name.startswith(word)][:3]
    close = close or difflib.get_close_matches(word, known, 1, 0.7)
    return f"; did you mean {' or '.join(close)}?" if close else ""


def _metavar(setting: str) -> str:
    kind = str(AttackSettings.model_fields[setting].annotation)
    named = (metavar for metavar, names in _METAVARS.items() if setting in names)
    return next(named, next((own for word, own in _BY_TYPE.items() if word in kind), "NAME"))


class Arguments(argparse.Namespace):
    """A command's flags, and what follows from them."""

    inputs: list[str | Path]
    """The files that the command reads, once `check_paths` has passed them."""

    @cached_property
    def settings(self) -> Settings:
        given = {k: v for k, v in vars(self).items() if k in Settings.model_fields}
        return load_settings(config=getattr(self, "config", None), **given)

    @property
    def outputs(self) -> list[Path]:
        paths = (getattr(self, flag, None) for flag in ("output", "logprobs", "summary"))
        return [path for path in paths if path and not is_stream(path)]

    @property
    def folder(self) -> Path | None:
        """Where the run is kept, if the command has a run."""
        if "run_dir" not in self:
            return None
        return self.run_dir or (None if is_stream(self.output) else Path(f"{self.output}.run"))
