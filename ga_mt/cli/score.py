"""`ga-mt score`."""

import argparse
import dataclasses
import json
import sys
from typing import Any

from ga_mt.cli import options
from ga_mt.cli.outputs import Outputs


def _add_score(parser: options.CommandParser) -> None:
    files = parser.files
    help = "files or run folders to score; later ones are tested against the first (required)"
    options.add_files(files, "-t", "--translations", required=True, help=help)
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


def _score(arguments: argparse.Namespace) -> None:
    from tabulate import tabulate

    from ga_mt.analysis.systems import systems_table
    from ga_mt.api.scoring import score, score_systems
    from ga_mt.cli.inputs import name_and_path, read_systems

    settings = options.settings_from(arguments)
    systems = [name_and_path(given) for given in arguments.translations]
    given = read_systems(arguments, settings, systems, system_name=arguments.system_name)
    outputs = Outputs(arguments)
    first, format = next(iter(given.values())), "json" if arguments.json else arguments.format
    how: dict[str, Any] = {
        "languages": arguments.languages,
        "metrics": arguments.metrics,
        "sources": first.sources,
        "references": first.references,
        "settings": settings,
        "progress": sys.stderr.isatty(),
    }
    if len(given) > 1 or format in ("markdown", "latex"):
        texts = {name: submission.translations for name, submission in given.items()}
        text = systems_table(score_systems(texts, **how), format)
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
    "-t [NAME=]FILE [[NAME=]FILE ...] -l en-de -m METRIC [METRIC ...]",
    "-t baseline.de out.de -l en-de -r reference.de -m bleu chrf",
    _add_score,
    _score,
)
