"""`ga-mt translate`, and the commands that prepare for it: `tune`, `fetch` and `train`."""

import sys
from pathlib import Path

from ga_mt.analysis.summary import finish_translation
from ga_mt.analysis.table import closing_lines, closing_table, describe_changes
from ga_mt.api.training import train
from ga_mt.api.translation import fetch, prepare_translation
from ga_mt.cli.inputs import read_segments
from ga_mt.cli.options import Arguments
from ga_mt.cli.outputs import run_and_write, write
from ga_mt.errors import InputError
from ga_mt.formats.inputs import Input
from ga_mt.formats.output import check_ending, is_stream, write_whole
from ga_mt.runner.manifest import Shard
from ga_mt.runner.run_folder import RunFolder
from ga_mt.settings import GIVEN_TRUST
from ga_mt.training import TrainingOptions


def _read(arguments: Arguments, name: str | None, journal: Path | None = None) -> Input:
    """`name` is that of the output's system, or None if the output is to be plain lines."""
    if arguments.quality_files and "trust" not in arguments:
        arguments.trust = "given:lower" if arguments.settings.trust == "given:lower" else "given"
        del arguments.settings  # They are read again, with that trust.
    trust = arguments.settings.trust
    if arguments.quality_files and trust not in GIVEN_TRUST:
        raise InputError(f"--quality is for --trust given, not for --trust {trust}")
    files = arguments.quality_files if trust in GIVEN_TRUST else None
    return read_segments(arguments, journal, system_name=name, quality=files, with_terms=True)


def run_translate(arguments: Arguments) -> None:
    def finish(folder: RunFolder, arguments: Arguments) -> str:
        for change in describe_changes(folder.results() if arguments.show_changes else ()):
            print(f"{change}\n", file=sys.stderr)
        given.layout.save(folder.path)
        return finish_translations(folder, arguments)

    given = _read(arguments, None if arguments.plain_output else arguments.system_name)
    check_layout(arguments.output, given.layout.format)
    how = arguments.languages, arguments.settings, arguments.first_pass
    run_and_write(arguments, prepare_translation(given, *how), finish)


def check_layout(output: Path | None, layout: str) -> None:
    """A text in markup is translated line by line, and stays what it was."""
    alike = ("markdown", "latex", "html", "tsv") if layout == "plain" else ()
    check_ending(output, "jsonl" if layout == "wmt25" else layout, *alike)


def finish_translations(folder: RunFolder, arguments: Arguments) -> str:
    summary = finish_translation(folder)
    shard = Shard.parse(folder.manifest()["shard"])
    folder.note_output(arguments.output)
    write(arguments, folder.layout().fill(result.output for result in folder.results()))
    kept = arguments.folder
    step = f"See it with ga-mt report {kept}" if kept else "Add -o FILE to keep it for a report."
    closing = closing_table(summary) if arguments.verbose else closing_lines(summary, step)
    return f"Shard {shard} only; ga-mt merge gives the whole.\n" * (shard.count > 1) + closing


def run_tune(arguments: Arguments) -> None:
    from ga_mt.api.tuning import run_tuning  # Optuna is slow to import.

    journal = None if is_stream(arguments.output) else Path(f"{arguments.output}.trials")
    given, fixed = _read(arguments, None, journal), vars(arguments)
    how = arguments.settings, arguments.trials, arguments.hold_out, arguments.objective
    tuning = run_tuning(given, arguments.languages, *how, fixed, journal)
    write(arguments, [tuning.config()])
    print(f"\n{tuning.table()}", file=sys.stderr)


def run_fetch(arguments: Arguments) -> None:
    revisions = fetch(arguments.languages, settings=arguments.settings, metrics=arguments.metrics)
    write_whole(None, (f"{name}\t{revision}\n" for name, revision in revisions.items()))
    if not arguments.settings.model:
        print("ga-mt: a run that samples also needs its --model fetched", file=sys.stderr)


def run_train(arguments: Arguments) -> None:
    names = ("data", "languages", "model", "out", *TrainingOptions.model_fields)
    given = {name: value for name, value in vars(arguments).items() if name in names}
    print(f"ga-mt: the trained model is in {train(**given)}", file=sys.stderr)
