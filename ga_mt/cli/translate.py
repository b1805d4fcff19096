"""`ga-mt translate`, and the commands that prepare for it: `tune` and `fetch`."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ga_mt.api import DEFAULT_HOLD_OUT, DEFAULT_OBJECTIVE, DEFAULT_TRIALS
from ga_mt.cli import options
from ga_mt.cli.outputs import Finished, Outputs, run_and_write, run_options_of
from ga_mt.errors import InputError
from ga_mt.formats import DEFAULT_SYSTEM_NAME
from ga_mt.formats.output import check_ending, is_stream
from ga_mt.settings import GIVEN_TRUST, TOPICS, Settings

if TYPE_CHECKING:
    from ga_mt.formats.inputs import Input
    from ga_mt.runner.run_folder import RunFolder

_NAMING_MODELS = ("model", "fitness", "held_out", "trust", "veto", "checker", "lm", "source_lm")
_NAMING_AN_LLM = ("llm", "crossover", "mutations")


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
        dest="quality_files",
        help="for --trust given: a file of scores for each file of candidates",
    )
    options.add_documents(files)
    options.add_formats(parser, "source", "candidates", "references")
    options.add_config(parser)
    options.add_settings(parser, [name for name in Settings.model_fields if name != "preset"])


def _read(
    arguments: argparse.Namespace, system_name: str | None, journal: Path | None = None
) -> "tuple[Input, Settings]":
    from ga_mt.cli.inputs import read_segments

    if arguments.quality_files and "trust" not in arguments:
        is_lower = options.settings_from(arguments).trust == "given:lower"
        arguments.trust = "given:lower" if is_lower else "given"
    settings = options.settings_from(arguments)
    has_scores = settings.trust in GIVEN_TRUST
    if arguments.quality_files and not has_scores:
        raise InputError(f"--quality is for --trust given, not for --trust {settings.trust}")
    quality = arguments.quality_files if has_scores else None
    given = read_segments(
        arguments, settings, journal, system_name=system_name, quality=quality, with_terms=True
    )
    return given, settings


def _printable_name(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise argparse.ArgumentTypeError(f"{text!r} is blank or has an unprintable character")
    return text


def _add_translate(parser: options.CommandParser) -> None:
    _add_input_and_settings(parser, references_help="human translations; they only judge")
    options.add_output(parser.files, help="the translations")
    options.add_run_folder(parser, shards_of="documents or segments").add_argument(
        "--first-pass", type=Path, metavar="RUN", help="use that run's trust and health check"
    )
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

    def before_writing(folder: "RunFolder") -> None:
        if arguments.show_changes:
            for change in describe_changes(folder.results()):
                print(f"\n{change}", file=sys.stderr)
        given.layout.save(folder.path)

    given, settings = _read(arguments, None if arguments.plain_output else arguments.system_name)
    check_layout(arguments.output, given.layout.format)
    prepared = prepare_translation(given, arguments.languages, settings, run_options_of(arguments))
    run_and_write(arguments, prepared, finish_translations, before_writing=before_writing)


def check_layout(output: Path | None, layout: str) -> None:
    """A text in markup is translated line by line, and stays what it was."""
    alike = ("markdown", "latex", "html", "tsv") if layout == "plain" else ()
    check_ending(output, "jsonl" if layout == "wmt25" else layout, *alike)


def finish_translations(folder: "RunFolder", arguments: argparse.Namespace) -> Finished:
    from ga_mt.analysis.summary import finish_translation
    from ga_mt.analysis.table import closing_table
    from ga_mt.runner.manifest import Shard

    summary = finish_translation(folder)
    shard = Shard.parse(folder.manifest()["shard"])
    folder.note_output(arguments.output)
    lines = folder.layout().fill(result.output for result in folder.results())
    title = f"Shard {shard} only; ga-mt merge gives the whole.\n\n" if shard.count > 1 else ""
    return Finished([(arguments.output, lines)], title + closing_table(summary))


def _add_tune(parser: options.CommandParser) -> None:
    _add_input_and_settings(parser, "human translations (required, unless the source has them)")
    options.add_output(parser.files, "FILE.toml", "the best settings")
    options.add_overwrite(parser.files)
    tuning = parser.groups["tuning"]
    tuning.description = "A flag fixes its setting, but --fitness names the metrics to weigh."
    tuning.add_argument(
        "--trials",
        type=int,
        default=DEFAULT_TRIALS,
        metavar="N",
        help="settings to try (default: %(default)s)",
    )
    tuning.add_argument(
        "--hold-out",
        type=float,
        default=DEFAULT_HOLD_OUT,
        metavar="SHARE",
        help="the part of the set that only measures the gain (default: %(default)s)",
    )
    tuning.add_argument(
        "--objective",
        nargs="+",
        default=DEFAULT_OBJECTIVE,
        metavar="METRIC",
        help=f"what to raise, against the references (default: {' '.join(DEFAULT_OBJECTIVE)})",
    )


def _tune(arguments: argparse.Namespace) -> None:
    from ga_mt.api.tuning import TuningOptions, run_tuning

    journal = None if is_stream(arguments.output) else Path(f"{arguments.output}.trials")
    how = TuningOptions(
        arguments.trials, arguments.hold_out, arguments.objective, vars(arguments), journal, True
    )
    given, settings = _read(arguments, None, journal)
    tuning = run_tuning(given, arguments.languages, settings, how)
    Outputs(arguments).write(arguments.output, [tuning.config()])
    print(f"\n{tuning.table()}", file=sys.stderr)


def _add_fetch(parser: options.CommandParser) -> None:
    options.add_languages(parser.files)
    options.add_config(parser)
    options.add_settings(parser, (*_NAMING_MODELS, *_NAMING_AN_LLM, "replace_model"), TOPICS[0])
    options.add_metrics(parser.groups[TOPICS[0]], required=False)


def _fetch(arguments: argparse.Namespace) -> None:
    from ga_mt.api.translation import fetch

    settings = options.settings_from(arguments)
    revisions = fetch(arguments.languages, settings=settings, metrics=arguments.metrics)
    for name, revision in revisions.items():
        print(f"{name}\t{revision}")
    if not settings.model:
        print("ga-mt: a run that samples also needs its --model fetched", file=sys.stderr)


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
FETCH = options.Command(
    "fetch",
    "Download the models of a preset, for a run on a node with no network.",
    "-l en-de",
    "-l en-de --preset light --model google-t5/t5-small",
    _add_fetch,
    _fetch,
)
