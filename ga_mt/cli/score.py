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
    options.add_source(parser, required=False, help="for the metrics that read it")
    options.add_files(parser, "-r", "--references", help="for the metrics that read them")
    options.add_formats(parser, "translations", "source", "references")
    parser.add_argument("--system-name", metavar="NAME", help="which of a file's systems to score")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with segment scores")
    options.add_settings(parser, options.MODEL_SETTINGS)


def run(arguments: argparse.Namespace) -> int:
    from tabulate import tabulate

    from ga_mt.api.scoring import score
    from ga_mt.formats.inputs import read_submission
    from ga_mt.formats.output import check_destination, write_whole
    from ga_mt.languages import LanguagePair
    from ga_mt.text.decoding import check_read_once

    languages = LanguagePair.parse(arguments.languages)
    [translations] = options.input_files(arguments, "translations", [arguments.translations])
    source, references = options.source_and_references(arguments, languages)
    paths = [file.path for file in (translations, *source, *references)]
    check_read_once(paths)
    check_destination(arguments.output, paths)
    given = read_submission(
        translations,
        languages,
        next(iter(source), None),
        references,
        system_name=arguments.system_name,
    )
    scores = score(
        given.translations,
        arguments.languages,
        arguments.metrics,
        sources=given.sources,
        references=given.references,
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
