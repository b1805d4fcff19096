"""`ga-mt export`."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from ga_mt.api.exporting import export
from ga_mt.cli import options
from ga_mt.cli.outputs import write
from ga_mt.errors import InputError
from ga_mt.formats.output import check_destination, check_ending
from ga_mt.formats.training_data import KINDS, Row, lines
from ga_mt.runner.run_folder import RunFolder, folder_of

_KINDS_OF_FLAG = {
    "prompt": ("preferences", "completions"),
    "messages": ("preferences", "completions"),
    "margin": ("preferences", "ranking"),
    "n": ("nbest",),
    "languages": ("preferences", "ranking"),
}


def _add(parser: options.CommandParser) -> None:
    flags = parser.files
    flags.add_argument(
        "run", type=Path, metavar="RUN", help="a run's folder or output, or a reviewed set"
    )
    flags.add_argument(
        "--as", dest="kind", required=True, choices=KINDS, metavar="KIND", help=", ".join(KINDS)
    )
    options.add_output(flags, help="JSONL; CSV for ranking, and ACES's TSV for an attack's pairs")
    options.add_overwrite(flags)
    flags.add_argument(
        "--prompt", metavar="TEXT", help="a template with {source} (default: the run's, if any)"
    )
    flags.add_argument(
        "--messages", action="store_true", default=None, help="as turns, to train a chat model"
    )
    flags.add_argument(
        "--margin", type=float, metavar="X", help="multiplies the gap that a pair needs"
    )
    flags.add_argument("-l", "--languages", metavar="en-de", help="of a reviewed set")
    flags.add_argument("-n", type=int, metavar="N", help="most texts of a segment in nbest")


def run_export(arguments: Namespace) -> None:
    run, kind = arguments.run, arguments.kind
    given = {flag: v for flag in _KINDS_OF_FLAG if (v := getattr(arguments, flag)) is not None}
    for flag in given:
        if kind not in _KINDS_OF_FLAG[flag]:
            name = "-n" if flag == "n" else f"--{flag}"
            raise InputError(f"{name} is for {' and '.join(_KINDS_OF_FLAG[flag])}, not for {kind}")
    check_destination(arguments.output, [run, *RunFolder(folder_of(run)).own_files()])
    check_ending(arguments.output, {"ranking": "csv", "pairs": "tsv"}.get(kind, "jsonl"))
    rows, count = export(run, kind, **given), 0

    def counted() -> Iterator[Row]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    write(arguments, lines(kind, counted()))
    level, hint = logging.INFO if count else logging.WARNING, ""
    if not count and kind in _KINDS_OF_FLAG["margin"]:
        hint = "; a translation gives more pairs if it had --trust, or with a lower --margin"
    logging.getLogger("ga_mt").log(level, "exported %d row(s) of %s%s", count, kind, hint)
