"""`ga-mt table`."""

import argparse
import dataclasses
import json
import sys
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ga_mt.cli import options
from ga_mt.cli.outputs import Outputs
from ga_mt.errors import InputError

if TYPE_CHECKING:
    from ga_mt.settings import Settings

_SET = "{set}"


def _add_table(parser: options.CommandParser) -> None:
    files = parser.files
    help = "a row for each file or run folder; NAME=FILE names it, or picks a system (required)"
    options.add_files(files, "-t", "--translations", required=True, help=help)
    options.add_languages(files)
    options.add_metrics(files)
    options.add_source(files, required=False, help="for the metrics that read it")
    options.add_files(files, "-r", "--references", help="for the metrics that read them")
    files.add_argument(
        "--baseline", metavar="NAME", help="the row to test against (default: first)"
    )
    files.add_argument(
        "--domains",
        nargs="?",
        const="",
        metavar="FILE",
        help="columns for each domain: WMT's .docs, or a domain a line (default: the XML's own)",
    )
    files.add_argument(
        "--sets",
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"columns for each test set, whose name stands for {_SET} in the files and in -l",
    )
    options.add_output(files, help="the table")
    options.add_overwrite(files)
    files.add_argument(
        "--format",
        choices=("markdown", "latex", "json"),
        help="json has the p-values (default: by the ending of -o, or else markdown)",
    )
    options.add_formats(parser, "translations", "source", "references")
    options.add_settings(parser, options.MODEL_SETTINGS)


def _row(given: str, test_set: str) -> tuple[str, str]:
    """Return its name, which is by default the file's, and its path."""
    from ga_mt.cli.inputs import name_and_path

    name, path = name_and_path(given, lambda path: path.replace(_SET, test_set))
    plain = Path(path.replace(_SET, "").removesuffix(".gz").rstrip("/").removesuffix(".run"))
    return name or plain.stem.strip("._-") or path, path.replace(_SET, test_set)


def _read_set(arguments: argparse.Namespace, settings: "Settings", name: str) -> dict[str, Any]:
    """Return the arguments of `table` that differ between test sets."""
    from ga_mt.cli.inputs import read_systems
    from ga_mt.text.decoding import read_lines

    rows = [_row(given, name) for given in arguments.translations]
    own = argparse.Namespace(**vars(arguments))
    for flag in ("languages", "source", "test_set", "domains"):
        setattr(own, flag, (value := getattr(own, flag)) and value.replace(_SET, name))
    own.references = [path.replace(_SET, name) for path in own.references]
    own.documents = own.domains
    given = read_systems(own, settings, rows, is_strict=True)
    first, domains = given[rows[0][0]], None
    if own.domains:
        domains = [line.partition("\t")[0] for line in read_lines(own.domains)]
        count = len(first.translations)
        if len(domains) < count or any(map(str.strip, domains[count:])):
            raise InputError(
                f"{own.domains} has {len(domains)} lines, but {rows[0][1]} has {count}"
            )
        del domains[count:]
    elif own.domains is not None and not any(domains := first.domains):
        raise InputError("these files name no domains; give --domains a file, such as WMT's .docs")
    return {
        "systems": {row: submission.translations for row, submission in given.items()},
        "languages": own.languages,
        "sources": first.sources,
        "references": first.references,
        "domains": domains,
        "name": name or None,
    }


def _table(arguments: argparse.Namespace) -> None:
    from ga_mt.analysis.paper_table import Table
    from ga_mt.api.scoring import table

    if bool(arguments.sets) != all(_SET in given for given in arguments.translations):
        raise InputError(f"--sets goes with {_SET} in every row's file, as in -t mine={_SET}.de")
    settings = options.settings_from(arguments)
    sets = [_read_set(arguments, settings, name) for name in dict.fromkeys(arguments.sets or [""])]
    outputs = Outputs(arguments)
    how = {"metrics": arguments.metrics, "baseline": arguments.baseline, "settings": settings}
    made = reduce(Table.beside, (table(**own, **how, progress=sys.stderr.isatty()) for own in sets))
    match arguments.format:
        case "latex":
            text = made.latex()
        case "json":
            text = json.dumps(dataclasses.asdict(made)) + "\n"
        case _:
            text = made.markdown()
    outputs.write(arguments.output, [text])


TABLE = options.Command(
    "table",
    "Make a paper's table of systems, with significance marks, in Markdown or LaTeX.",
    "-t [NAME=]FILE [[NAME=]FILE ...] -l en-de -m METRIC [METRIC ...]",
    "-t Baseline=base.de Ours=out.de -l en-de -r reference.de -m bleu chrf -o table.tex",
    _add_table,
    _table,
)
