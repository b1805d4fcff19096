"""`ga-mt score`."""

import argparse
import dataclasses
import json
import sys

from ga_mt.cli import options


def _add_score(parser: options.CommandParser) -> None:
    files = parser.files
    files.add_argument(
        "-t", "--translations", required=True, metavar="FILE", help="text to score (required)"
    )
    options.add_languages(files)
    options.add_metrics(files)
    options.add_source(files, required=False, help="for the metrics that read it")
    options.add_files(files, "-r", "--references", help="for the metrics that read them")
    files.add_argument("--system-name", metavar="NAME", help="which of a file's systems to score")
    options.add_output(files, help="the scores")
    files.add_argument("--json", action="store_true", help="print JSON, with segment scores")
    options.add_formats(parser, "translations", "source", "references")
    options.add_settings(parser, options.MODEL_SETTINGS)


def _score(arguments: argparse.Namespace) -> None:
    from tabulate import tabulate

    from ga_mt.api.scoring import score
    from ga_mt.formats.inputs import read_submission
    from ga_mt.formats.output import write_whole
    from ga_mt.languages import LanguagePair

    languages = LanguagePair.parse(arguments.languages)
    [translations] = options.input_files(arguments, "translations", [arguments.translations])
    source, references = options.source_and_references(arguments, languages)
    paths = [file.path for file in (translations, *source, *references)]
    options.check_paths(paths, arguments.output)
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


SCORE = options.Command(
    "score",
    "Score translations with any of the metrics.",
    "-t FILE -l en-de -m METRIC [METRIC ...]",
    "-t out.de -l en-de -r reference.de -m bleu chrf",
    _add_score,
    _score,
)
