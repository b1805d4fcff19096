"""Check a command's outputs before it starts, and write them when it ends."""

import argparse
import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ga_mt.cli.options import run_dir_of
from ga_mt.errors import GaMtError
from ga_mt.formats import output

if TYPE_CHECKING:
    from ga_mt.runner.job import Job
    from ga_mt.runner.run import RunOptions
    from ga_mt.runner.run_folder import RunFolder

_LOG = logging.getLogger("ga_mt")
# Each command's default comes first. The output of translate, export and merge varies.
_FORMATS = {
    "attack": ("tsv",),
    "challenge": ("tsv",),
    "entropy": ("jsonl",),
    "review": ("tsv",),
    "sample": ("plain", "jsonl"),
    "score": ("text", "markdown", "latex", "json"),
    "surprisal": ("jsonl",),
    "table": ("markdown", "latex", "json"),
    "tune": ("toml",),
}


@dataclass(frozen=True)
class Finished:
    """What a finished run has to write."""

    files: Sequence[tuple[Path | None, Iterable[str]]]
    closing: str = ""
    companions: Sequence[tuple[Path, Iterable[str]]] = ()
    """Files that the user did not name, so not even --overwrite replaces an edited one."""
    companions_notice: str = ""
    """It has a {} for each companion's path."""


Finish = Callable[["RunFolder", argparse.Namespace], Finished]


def check_outputs(arguments: argparse.Namespace, command: str) -> None:
    """Every command starts with this. Without a --format, the output's ending chooses one."""
    if formats := _FORMATS.get(command):
        asked = "json" if getattr(arguments, "json", False) else getattr(arguments, "format", None)
        wishes = None if asked == "text" else asked, output.format_named(arguments.output), *formats
        arguments.format = next(format for format in wishes if format in formats)
        output.check_ending(arguments.output, arguments.format)
    output.check_ending(getattr(arguments, "summary", None), "json")
    output.check_ending(getattr(arguments, "logprobs", None), "plain")
    for path in named_outputs(arguments):
        output.check_replaceable(path, overwrite=arguments.overwrite)


class Outputs:
    """Writes what `check_outputs` has passed, and keeps an edit that was made since then."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments

    def write(self, path: Path | None, pieces: Iterable[str]) -> None:
        path = path or Path("-")
        place = output.write_output(path, pieces, overwrite=self._arguments.overwrite)
        if place != path:
            raise GaMtError(f"{path} was edited meanwhile, so it is kept; the output is in {place}")

    def finish(self, folder: "RunFolder", finish: Finish) -> None:
        finished = finish(folder, self._arguments)
        for named, pieces in finished.files:
            self.write(named, pieces)
        places = []
        for path, pieces in finished.companions:
            places.append(output.write_output(path, pieces, otherwise=folder.path / path.name))
            if places[-1] != path:
                _LOG.warning("%s was edited, or is another file, so it is kept", path)
        if finished.closing and folder.seconds:
            from ga_mt.runner.progress import time_table

            print(f"\n{time_table(folder.seconds)}", file=sys.stderr)
        if finished.closing:
            print(f"\n{finished.closing}", file=sys.stderr)
        if places:
            print(finished.companions_notice.format(*places), file=sys.stderr)
        folder.raise_if_failed()


def run_and_write(
    arguments: argparse.Namespace,
    prepared: "tuple[Job[Any], Sequence[Any]]",
    finish: Finish,
    *,
    before_writing: "Callable[[RunFolder], None] | None" = None,
    only_to_resume: bool = False,
    progress: bool = True,
) -> None:
    """Run the job that the API has prepared, and write its outputs. A run folder that exists
    `only_to_resume` gives way to the next run, as its output does, unless the user asked for it."""
    from ga_mt.runner.run import run_job

    job, segments = prepared
    options = run_options_of(arguments, only_to_resume=only_to_resume, progress=progress)
    with run_job(job, segments, options) as folder:
        if before_writing:
            before_writing(folder)
        Outputs(arguments).finish(folder, finish)


def run_options_of(
    arguments: argparse.Namespace, *, only_to_resume: bool = False, progress: bool = True
) -> "RunOptions":
    from ga_mt.runner.manifest import Shard
    from ga_mt.runner.run import RunOptions

    replaceable = only_to_resume and arguments.run_dir is None and arguments.shard is None
    shard, first_pass = Shard.parse(arguments.shard), getattr(arguments, "first_pass", None)
    return RunOptions(
        run_dir_of(arguments),
        arguments.overwrite,
        progress,
        shard,
        replaceable,
        first_pass=first_pass,
    )


def named_outputs(arguments: argparse.Namespace) -> list[Path]:
    paths = (getattr(arguments, flag, None) for flag in ("output", "logprobs", "summary"))
    return [path for path in paths if path and not output.is_stream(path)]
