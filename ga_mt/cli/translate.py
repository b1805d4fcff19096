"""`ga-mt translate`, and `ga-mt tune`, which reads the same input."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ga_mt.cli import options
from ga_mt.cli.outputs import Finished, Outputs, RunOutputs
from ga_mt.cli.paths import check_paths
from ga_mt.errors import InputError
from ga_mt.formats import DEFAULT_SYSTEM_NAME
from ga_mt.formats.output import is_stream
from ga_mt.settings import GIVEN_TRUST, Settings

if TYPE_CHECKING:
    from ga_mt.formats.inputs import Input
    from ga_mt.jobs.translate import TranslationJob
    from ga_mt.runner.run_folder import RunFolder


def _add_input_and_settings(parser: options.CommandParser, references_help: str) -> None:
    files = parser.files
    options.add_source(files, required=True, help="text to translate")
    options.add_languages(files)
    options.add_files(
        files, "--candidates", help="a file per system, -n lines per source, n-best lists and more"
    )
    options.add_files(files, "-r", "--references", help=references_help)
    options.add_files(
        parser.groups["pseudo-references"],
        "--pseudo-references",
        help="what the fitness compares with (default: the candidates)",
    )
    options.add_files(
        parser.groups["pseudo-references"],
        "--quality",
        help="for --trust given: a file of scores for each file of candidates",
    )
    options.add_documents(parser.groups["sampling from a model"])
    options.add_formats(parser, "source", "candidates", "references")
    options.add_config(parser)
    options.add_settings(parser, [name for name in Settings.model_fields if name != "preset"])


def _read(
    arguments: argparse.Namespace, system_name: str | None, journal: Path | None = None
) -> "tuple[TranslationJob, Input]":
    """Check the settings, the input and the output's place. No model is touched."""
    from ga_mt.formats.inputs import read_input
    from ga_mt.jobs.sample import with_context
    from ga_mt.jobs.translate import TranslationJob
    from ga_mt.languages import LanguagePair

    if arguments.quality and "trust" not in arguments:
        is_lower = options.settings_from(arguments).trust == "given:lower"
        arguments.trust = "given:lower" if is_lower else "given"
    settings = options.settings_from(arguments)
    has_scores = settings.trust in GIVEN_TRUST
    if arguments.quality and not has_scores:
        raise InputError(f"--quality is for --trust given, not for --trust {arguments.trust}")
    languages = LanguagePair.parse(arguments.languages)
    [source], references = options.source_and_references(arguments, languages)
    candidates = options.input_files(arguments, "candidates", arguments.candidates)
    pseudo_references = options.input_files(arguments, "candidates", arguments.pseudo_references)
    paths = [file.path for file in (source, *candidates, *pseudo_references, *references)]
    paths += [*arguments.quality, *filter(None, [arguments.documents])]
    check_paths(arguments, settings, paths, arguments.output, journal)
    given = read_input(
        source,
        languages,
        candidates,
        pseudo_references,
        references,
        n=settings.n,
        has_model=bool(settings.model),
        system_name=system_name,
        quality=arguments.quality if has_scores else None,
        with_terms=True,
    )
    job = TranslationJob.from_settings(languages, settings, has_candidates=given.has_candidates)
    ids = options.asked_documents(arguments, given, source.path)
    return job, replace(given, segments=with_context(given.segments, ids, job.sampler, settings))


def _printable_name(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is blank or has an unprintable character")
    return text


def _add_translate(parser: options.CommandParser) -> None:
    _add_input_and_settings(parser, references_help="human translations; they only judge")
    options.add_output(parser.files, help="the translations")
    options.add_run_folder(parser)
    parser.files.add_argument(
        "--show-changes", action="store_true", help="print each segment that the search changed"
    )
    options.add_plain_output(parser).add_argument(
        "--system-name",
        type=_printable_name,
        default=DEFAULT_SYSTEM_NAME,
        metavar="NAME",
        help="the output's name in XML (default: %(default)s)",
    )


def _translate(arguments: argparse.Namespace) -> None:
    from ga_mt.analysis.table import describe_changes
    from ga_mt.api.translation import prepare_translation
    from ga_mt.runner.run import run_job

    how = options.run_options(arguments)
    job, given = _read(arguments, None if arguments.plain_output else arguments.system_name)
    outputs = RunOutputs(arguments, job.command, finish_translations)
    with run_job(*prepare_translation(job, given.segments, given.locate), how) as folder:
        for change in describe_changes(folder.results()) if arguments.show_changes else ():
            print(f"\n{change}", file=sys.stderr)
        given.layout.save(folder.path)
        outputs.finish(folder)


def finish_translations(folder: "RunFolder", arguments: argparse.Namespace) -> Finished:
    """The folder keeps the layout for `ga-mt merge`. A shard alone cannot fill it."""
    from ga_mt.analysis.summary import finish_translation
    from ga_mt.analysis.table import closing_table
    from ga_mt.formats.layout import shared_layout
    from ga_mt.runner.manifest import Shard

    summary = finish_translation(folder)
    shard = Shard.parse(folder.manifest()["shard"])
    layout = shared_layout([folder.path] if shard.count == 1 else [], folder.record_count)
    lines = layout.fill(result.output for result in folder.results())
    title = f"Shard {shard} only; ga-mt merge gives the whole.\n\n" if shard.count > 1 else ""
    return Finished([(arguments.output, lines)], title + closing_table(summary))


def _add_tune(parser: options.CommandParser) -> None:
    _add_input_and_settings(parser, "human translations (required, unless the source has them)")
    options.add_output(parser.files, "FILE.toml", "the best settings")
    options.add_overwrite(parser.files)
    tuning = parser.groups["tuning"]
    tuning.description = "A flag fixes its setting, but --fitness names the metrics to weigh."
    tuning.add_argument(
        "--trials", type=int, default=40, metavar="N", help="settings to try (default: %(default)s)"
    )
    tuning.add_argument(
        "--hold-out",
        type=float,
        default=0.3,
        metavar="SHARE",
        help="the part of the set that only measures the gain (default: %(default)s)",
    )
    tuning.add_argument(
        "--objective",
        nargs="+",
        default=["bleu", "chrf"],
        metavar="METRIC",
        help="what to raise, against the references (default: bleu chrf)",
    )


def _tune(arguments: argparse.Namespace) -> None:
    from ga_mt.api.tuning import TuningOptions, run_tuning

    journal = None if is_stream(arguments.output) else Path(f"{arguments.output}.trials")
    how = TuningOptions(
        arguments.trials, arguments.hold_out, arguments.objective, vars(arguments), journal, True
    )
    job, given = _read(arguments, None, journal)
    outputs = Outputs(arguments, is_repeat=bool(journal and journal.exists()))
    tuning = run_tuning(job, given.segments, how, given.locate)
    outputs.write(arguments.output, [tuning.config()])
    print(f"\n{tuning.table()}", file=sys.stderr)


TRANSLATE = options.Command(
    "translate",
    "Evolve a translation of each segment of a source file.",
    "(-s FILE | --test-set NAME) -l en-de",
    "-s source.en -l en-de --candidates systems/*.de --preset consensus -o out.de",
    _add_translate,
    _translate,
)
TUNE = options.Command(
    "tune",
    "Find the settings that do best on a development set, for --config.",
    "(-s FILE | --test-set NAME) -l en-de -r FILE",
    "-s dev.en -l en-de -r dev.de --candidates dev/*.de --preset consensus -o tuned.toml",
    _add_tune,
    _tune,
)
