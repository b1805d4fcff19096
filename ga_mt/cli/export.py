"""`ga-mt export`."""

import logging
from argparse import Namespace
from collections.abc import Iterator

from ga_mt.api.exporting import export
from ga_mt.cli.outputs import write
from ga_mt.errors import InputError
from ga_mt.formats.output import check_destination, check_ending, format_named
from ga_mt.formats.ratings import SHEET_COLUMNS
from ga_mt.formats.sheets import sheet_lines
from ga_mt.formats.training_data import Row, lines
from ga_mt.runner.run_folder import RunFolder, folder_of

_KINDS_OF_FLAG = {
    "prompt": ("preferences", "completions"),
    "messages": ("preferences", "completions"),
    "margin": ("preferences", "ranking"),
    "n": ("nbest", "sheet"),
    "languages": ("preferences", "ranking"),
}
_FORMATS = {"ranking": ["csv"], "pairs": ["tsv"], "sheet": ["csv", "tsv"]}


def run_export(arguments: Namespace) -> None:
    run, kind = arguments.run, arguments.kind
    given = {flag: v for flag in _KINDS_OF_FLAG if (v := getattr(arguments, flag)) is not None}
    for flag in given:
        if kind not in _KINDS_OF_FLAG[flag]:
            name = "-n" if flag == "n" else f"--{flag}"
            raise InputError(f"{name} is for {' and '.join(_KINDS_OF_FLAG[flag])}, not for {kind}")
    check_destination(arguments.output, [run, *RunFolder(folder_of(run)).own_files()])
    check_ending(arguments.output, *_FORMATS.get(kind, ["jsonl"]))
    rows, count = export(run, kind, **given), 0

    def counted() -> Iterator[Row]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    pieces, hint = lines(kind, counted()), ""
    if kind == "sheet":
        table = [SHEET_COLUMNS, *(row.values() for row in counted())]
        pieces = sheet_lines(table, tabs=format_named(arguments.output) == "tsv")
        hint = "; score them from the top, as far as you like, and translate with --ratings FILE"
    write(arguments, pieces)
    level = logging.INFO if count else logging.WARNING
    if not count and kind in _KINDS_OF_FLAG["margin"]:
        hint = "; a translation gives more pairs if it had --trust, or with a lower --margin"
    logging.getLogger("ga_mt").log(level, "exported %d row(s) of %s%s", count, kind, hint)
