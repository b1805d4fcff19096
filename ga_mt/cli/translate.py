"""Evolve a translation of each segment of a source file."""

import argparse
from typing import TYPE_CHECKING

from ga_mt.cli import options
from ga_mt.formats import DEFAULT_SYSTEM_NAME
from ga_mt.settings import Settings

if TYPE_CHECKING:
    from ga_mt.engine.plan import Plan
    from ga_mt.formats.inputs import Input


def add_input(files: argparse._ActionsContainer, references_help: str) -> None:
    options.add_source(files, required=True, help="text to translate")
    options.add_languages(files)
    options.add_files(
        files, "--candidates", help="a file per system, -n lines per source, n-best lists and more"
    )
    options.add_files(files, "--pseudo-references", help="default: the candidates")
    options.add_files(files, "-r", "--references", help=references_help)
    options.add_formats(files, "source", "candidates", "references")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("input and output")
    add_input(files, references_help="human translations; they only judge")
    options.add_run_output(files)
    files.add_argument(
        "--system-name",
        type=options.printable_name,
        default=DEFAULT_SYSTEM_NAME,
        metavar="NAME",
        help="the output's name in XML (default: %(default)s)",
    )
    files.add_argument("--shard", metavar="I/N", help="do every Nth segment, for ga-mt merge")
    settings = parser.add_argument_group("settings")
    options.add_preset(settings)
    options.add_settings(settings, [name for name in Settings.model_fields if name != "preset"])


def read(arguments: argparse.Namespace, system_name: str | None) -> "tuple[Plan, Input]":
    """Check the settings, the input and the output's place. No model is touched."""
    from ga_mt.engine.plan import Plan
    from ga_mt.formats.inputs import read_input
    from ga_mt.formats.output import check_destination
    from ga_mt.languages import LanguagePair
    from ga_mt.text.decoding import check_read_once

    settings = options.settings_from(arguments)
    languages = LanguagePair.parse(arguments.languages)
    [source], references = options.source_and_references(arguments, languages)
    candidates = options.input_files(arguments, "candidates", arguments.candidates)
    pool = options.input_files(arguments, "candidates", arguments.pseudo_references)
    paths = [file.path for file in (source, *candidates, *pool, *references)]
    paths += [*settings.dictionary, *settings.wordlist, *settings.glossary]
    paths += filter(None, [arguments.config])
    check_read_once(paths)
    check_destination(arguments.output, paths)
    given = read_input(
        source,
        languages,
        candidates,
        pool,
        references,
        n=settings.n,
        has_model=bool(settings.model),
        system_name=system_name,
    )
    return Plan.for_translation(languages, settings, has_candidates=given.has_candidates), given


def run(arguments: argparse.Namespace) -> int:
    from ga_mt.api.running import Job
    from ga_mt.api.translation import run_translation
    from ga_mt.cli.finishing import deliver, run_dir_of
    from ga_mt.engine.shards import Shard

    job = Job(run_dir_of(arguments), arguments.overwrite, True, Shard.parse(arguments.shard))
    plan, given = read(arguments, None if arguments.plain_output else arguments.system_name)
    with run_translation(plan, given.segments, job) as (folder, summary):
        return deliver(folder, summary, arguments.output, given.layout)
