"""Score translations with any of the metrics."""

import argparse
import dataclasses
import json
import sys
from pathlib import Path

from ga_mt.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-t", "--translations", required=True, metavar="FILE", help="text to score")
    options.add_languages(parser)
    parser.add_argument(
        "-m",
        "--metrics",
        nargs="+",
        action="extend",
        required=True,
        metavar="METRIC",
        help="NAME or NAME:MODEL",
    )
    parser.add_argument("-s", "--source", metavar="FILE", help="for the metrics that read it")
    options.add_files(parser, "-r", "--references", help="for the metrics that read them")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with segment scores")
    options.add_settings(parser, options.MODEL_SETTINGS)


def run(arguments: argparse.Namespace) -> int:
    from tabulate import tabulate

    from ga_mt.api.scoring import score
    from ga_mt.formats.output import check_destination, write_whole
    from ga_mt.formats.plain import read_aligned, read_columns
    from ga_mt.text.decoding import read_lines

    path, source = arguments.translations, arguments.source
    check_destination(arguments.output, [path, *filter(None, [source]), *arguments.references])
    translations = read_lines(path)
    count = len(translations)
    scores = score(
        translations,
        arguments.languages,
        arguments.metrics,
        sources=[row[0] for row in read_aligned(source, count, path)] if source else None,
        references=[[c.text for c in r] for r in read_columns(arguments.references, count, path)],
        settings=options.settings_from(arguments),
        progress=sys.stderr.isatty(),
    )
    if arguments.json:
        text = json.dumps({name: dataclasses.asdict(value) for name, value in scores.items()})
    else:
        rows = [(name, value.score, value.signature) for name, value in scores.items()]
        text = tabulate(rows, tablefmt="plain", floatfmt=".4f")
    write_whole(arguments.output, [text, "\n"])
    return 0
