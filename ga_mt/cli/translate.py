"""Evolve a translation of each line of a source file."""

import argparse

from ga_mt.cli import options
from ga_mt.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("input and output")
    files.add_argument("-s", "--source", required=True, metavar="FILE", help="text to translate")
    options.add_languages(files)
    options.add_files(files, "--candidates", help="one file per system, or -n lines per source")
    options.add_files(files, "--pseudo-references", help="default: the candidates")
    options.add_files(files, "-r", "--references", help="human translations; they only judge")
    options.add_run_output(files)
    files.add_argument("--shard", metavar="I/N", help="do every Nth segment, for ga-mt merge")
    settings = parser.add_argument_group("settings")
    options.add_preset(settings)
    options.add_settings(settings, [name for name in Settings.model_fields if name != "preset"])


def run(arguments: argparse.Namespace) -> int:
    from ga_mt.api.running import Job
    from ga_mt.api.translation import run_translation
    from ga_mt.cli.finishing import deliver, run_dir_of
    from ga_mt.engine.plan import Plan
    from ga_mt.engine.shards import Shard
    from ga_mt.formats.output import check_destination
    from ga_mt.formats.plain import read_tasks
    from ga_mt.languages import LanguagePair

    settings = options.settings_from(arguments)
    languages = LanguagePair.parse(arguments.languages)
    plan = Plan.for_translation(languages, settings, has_candidates=bool(arguments.candidates))
    lists = arguments.candidates, arguments.pseudo_references, arguments.references
    tasks = read_tasks(arguments.source, *lists, settings.n)
    inputs = [arguments.source, *settings.dictionary, *settings.wordlist]
    check_destination(arguments.output, inputs + [path for paths in lists for path in paths])
    job = Job(run_dir_of(arguments), arguments.overwrite, True, Shard.parse(arguments.shard))
    with run_translation(plan, tasks, job) as (folder, summary):
        return deliver(folder, summary, arguments.output)
