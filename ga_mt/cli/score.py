"""`ga-mt score`."""

import argparse
import dataclasses
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ga_mt.cli import options
from ga_mt.cli.outputs import Outputs
from ga_mt.cli.paths import check_paths

if TYPE_CHECKING:
    from ga_mt.formats.inputs import Submission


def _add_score(parser: options.CommandParser) -> None:
    files = parser.files
    files.add_argument(
        "-t",
        "--translations",
        required=True,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="files or run folders to score; later ones are tested against the first (required)",
    )
    options.add_languages(files)
    options.add_metrics(files)
    options.add_source(files, required=False, help="for the metrics that read it")
    options.add_files(files, "-r", "--references", help="for the metrics that read them")
    files.add_argument("--system-name", metavar="NAME", help="which of a file's systems to score")
    options.add_output(files, help="the scores")
    options.add_overwrite(files)
    files.add_argument("--json", action="store_true", help="print JSON, with segment scores")
    files.add_argument(
        "--format",
        choices=("text", "markdown", "latex", "json"),
        default="text",
        help="of the scores (default: %(default)s)",
    )
    options.add_formats(parser, "translations", "source", "references")
    options.add_settings(parser, options.MODEL_SETTINGS)


def _read(arguments: argparse.Namespace) -> "dict[str, Submission]":
    from ga_mt.api.runs import run_as_input
    from ga_mt.formats.inputs import read_submissions
    from ga_mt.languages import LanguagePair

    languages = LanguagePair.parse(arguments.languages)
    files = options.input_files(arguments, "translations", arguments.translations)
    source, references = options.source_and_references(arguments, languages)
    paths = [file.path for file in (*files, *source, *references)]
    check_paths(arguments, options.settings_from(arguments), paths, arguments.output)
    return read_submissions(
        [run_as_input(file.path) if Path(file.path).is_dir() else file for file in files],
        languages,
        next(iter(source), None),
        references,
        system_name=arguments.system_name,
    )


def _score(arguments: argparse.Namespace) -> None:
    from tabulate import tabulate

    from ga_mt.analysis.systems import systems_table
    from ga_mt.api.scoring import score, score_systems

    given, outputs = _read(arguments), Outputs(arguments)
    first, format = next(iter(given.values())), "json" if arguments.json else arguments.format
    how: dict[str, Any] = {
        "languages": arguments.languages,
        "metrics": arguments.metrics,
        "sources": first.sources,
        "references": first.references,
        "settings": options.settings_from(arguments),
        "progress": sys.stderr.isatty(),
    }
    if len(given) > 1 or format in ("markdown", "latex"):
        systems = {name: submission.translations for name, submission in given.items()}
        text = systems_table(score_systems(systems, **how), format)
    elif format == "json":
        scores = score(first.translations, **how)
        text = json.dumps({name: dataclasses.asdict(value) for name, value in scores.items()})
    else:
        rows = [(n, s.score, s.signature) for n, s in score(first.translations, **how).items()]
        text = tabulate(rows, tablefmt="plain", floatfmt=".4f")
    outputs.write(arguments.output, [text, "\n"])


SCORE = options.Command(
    "score",
    "Score translations with any of the metrics.",
    "-t FILE [FILE ...] -l en-de -m METRIC [METRIC ...]",
    "-t baseline.de out.de -l en-de -r reference.de -m bleu chrf",
    _add_score,
    _score,
)
