"""Score an ACES-style challenge set with any metrics, by kind of error."""

import argparse
import json
from pathlib import Path

from ga_mt.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("set", metavar="SET.tsv", help="from ga-mt attack, or ACES itself")
    options.add_languages(parser)
    parser.add_argument(
        "-m", "--metrics", nargs="+", action="extend", required=True, metavar="METRIC"
    )
    parser.add_argument("-o", "--output", type=Path, help="also write the set with the new scores")
    parser.add_argument("--json", action="store_true", help="print JSON, with ACES's tau too")
    options.add_settings(parser, options.MODEL_SETTINGS)


def run(arguments: argparse.Namespace) -> int:
    from tabulate import tabulate

    from ga_mt.api.challenging import accuracy_by_kind, score_pairs
    from ga_mt.formats.aces import aces_lines, read_aces
    from ga_mt.formats.output import check_destination, write_whole

    check_destination(arguments.output, [arguments.set])
    settings, metrics = options.settings_from(arguments), arguments.metrics
    rows = score_pairs(read_aces(arguments.set), arguments.languages, metrics, settings)
    if arguments.output:
        write_whole(arguments.output, aces_lines(list(rows[0]), rows))
    found = {name: accuracy_by_kind(rows, name) for name in metrics}
    table = [
        [kind, first["pairs"], *(f"{found[name][kind]['accuracy']:.0%}" for name in metrics)]
        for kind, first in found[metrics[0]].items()
    ]
    shown = tabulate(table, ["prefers the good one", "pairs", *metrics], disable_numparse=True)
    write_whole(None, [json.dumps(found) if arguments.json else shown, "\n"])
    return 0
