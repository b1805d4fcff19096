"""Evolve a translation of each line of a source file."""

import argparse
import sys
from pathlib import Path

from ga_mt.cli import options
from ga_mt.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("input and output")
    files.add_argument("-s", "--source", required=True, metavar="FILE", help="text to translate")
    options.add_languages(files)
    files.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    options.add_files(files, "--candidates", help="one file per system, or -n lines per source")
    options.add_files(files, "--pseudo-references", help="default: the candidates")
    options.add_files(files, "-r", "--references", help="human translations; they only judge")
    files.add_argument("--run-dir", type=Path, metavar="DIR", help="default: OUTPUT.run")
    files.add_argument("--overwrite", action="store_true", help="discard what the run folder holds")
    settings = parser.add_argument_group("settings")
    options.add_preset(settings)
    options.add_settings(settings, [name for name in Settings.model_fields if name != "preset"])


def run(arguments: argparse.Namespace) -> int:
    from ga_mt.api.translation import run_translation
    from ga_mt.engine.plan import Plan
    from ga_mt.evaluation.table import closing_table
    from ga_mt.formats.output import check_destination, is_stream, write_whole
    from ga_mt.formats.plain import read_tasks
    from ga_mt.languages import LanguagePair

    settings = options.settings_from(arguments)
    languages = LanguagePair.parse(arguments.languages)
    plan = Plan.for_translation(languages, settings, has_candidates=bool(arguments.candidates))
    lists = arguments.candidates, arguments.pseudo_references, arguments.references
    tasks = read_tasks(arguments.source, *lists, settings.n)
    inputs = [arguments.source, *settings.dictionary, *settings.wordlist]
    check_destination(arguments.output, inputs + [path for paths in lists for path in paths])
    run_dir = arguments.run_dir
    if run_dir is None and not is_stream(arguments.output):
        run_dir = Path(f"{arguments.output}.run")
    with run_translation(plan, tasks, run_dir, arguments.overwrite, True) as (folder, summary):
        write_whole(arguments.output, (f"{result.output}\n" for result in folder.results()))
    print(f"\n{closing_table(summary)}", file=sys.stderr)
    return 0
