"""Check a command's outputs before it starts, and write them when it ends."""

import logging
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from ga_mt.cli.options import Arguments
from ga_mt.cli.parser import COMMANDS
from ga_mt.errors import GaMtError
from ga_mt.formats import output
from ga_mt.runner.job import Job
from ga_mt.runner.manifest import Shard
from ga_mt.runner.records import RESULT_COMMANDS
from ga_mt.runner.run import RunOptions, run_job
from ga_mt.runner.run_folder import RunFolder

_LOG = logging.getLogger("ga_mt")

Finish = Callable[[RunFolder, Arguments], str]
"""Writes a finished run's files, and returns its closing lines, if it has any."""


def check_outputs(arguments: Arguments, command: str) -> None:
    """Every command starts with this. Without a --format, the output's ending chooses one."""
    _, _, formats, _ = COMMANDS[command]
    if formats:
        asked = "json" if getattr(arguments, "json", False) else getattr(arguments, "format", None)
        wishes = None if asked == "text" else asked, output.format_named(arguments.output), *formats
        arguments.format = next(format for format in wishes if format in formats)
        output.check_ending(arguments.output, arguments.format)
    output.check_ending(getattr(arguments, "summary", None), "json")
    output.check_ending(getattr(arguments, "logprobs", None), "plain")
    named = (vars(arguments).get(flag) or () for flag in ("source", "candidates", "references"))
    texts = [text for own in named for text in ([own] if isinstance(own, str) else own)]
    for path in arguments.outputs:
        if texts:  # An input must not get the advice to discard it.
            output.check_destination(path, texts)
        output.check_replaceable(path, arguments.folder, overwrite=arguments.overwrite)


def write(arguments: Arguments, pieces: Iterable[str], path: Path | None = None) -> None:
    """Write the output, or another file that `check_outputs` has passed. An edit that was made
    since then is kept."""
    path = path or arguments.output or Path("-")
    place = output.write_output(path, pieces, arguments.folder, overwrite=arguments.overwrite)
    if place != path:
        raise GaMtError(f"{path} was edited meanwhile, so it is kept; the output is in {place}")


def write_companion(folder: RunFolder, path: Path, pieces: Iterable[str]) -> Path:
    """The user did not name this file, so not even --overwrite replaces an edited one."""
    place = path if output.is_replaceable(path, folder.path) else folder.path / path.name
    place = output.write_output(place, pieces, folder.path)
    if place != path:
        _LOG.warning("%s was edited, or is another file, so it is kept; see %s", path, place)
    return place


def write_finished(arguments: Arguments, folder: RunFolder, finish: Finish) -> None:
    folder.note_inputs(arguments.inputs)
    closing = finish(folder, arguments)
    if arguments.verbose and folder.seconds:
        times = tabulate(folder.seconds.items(), ["stage", "seconds"], floatfmt=".1f")
        print(f"\n{times}\n", file=sys.stderr)
    if closing:
        print(closing, file=sys.stderr)
    folder.raise_if_failed()


def run_and_write(
    arguments: Arguments, prepared: tuple[Job[Any], Sequence[Any]], finish: Finish
) -> None:
    """Run the job that the API has prepared, and write its outputs. A run folder that exists only
    to resume gives way to the next run, as its output does, unless the user asked for it."""
    is_asked_for = arguments.run_dir is not None or arguments.shard is not None
    replaceable = prepared[0].command not in RESULT_COMMANDS and not is_asked_for
    shard, lender = Shard.parse(arguments.shard), getattr(arguments, "first_pass", None)
    place, overwrite = arguments.folder, arguments.overwrite
    options = RunOptions(place, overwrite, shard=shard, replaceable=replaceable, first_pass=lender)
    with run_job(*prepared, options) as folder:
        write_finished(arguments, folder, finish)
