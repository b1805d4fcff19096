"""Find the settings that do best on a development set, and write them for --config."""

import argparse
import sys
from pathlib import Path

from ga_mt.cli import options, translate
from ga_mt.errors import InputError
from ga_mt.settings import RAY_SETTINGS, Settings

_STRING_METRICS = ["chrf", "bleu"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files = parser.add_argument_group("input and output")
    translate.add_input(files, references_help="human translations, to tune towards")
    files.add_argument(
        "-o", "--output", type=Path, metavar="FILE.toml", help="default: standard output"
    )
    tuning = parser.add_argument_group("tuning")
    tuning.add_argument("--trials", type=int, default=40, metavar="N", help="default: %(default)s")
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
    settings = parser.add_argument_group(
        "settings", "A flag fixes its setting, but --fitness names the metrics to weigh."
    )
    options.add_preset(settings)
    names = [name for name in Settings.model_fields if name not in ("preset", *RAY_SETTINGS)]
    options.add_settings(settings, names)


def run(arguments: argparse.Namespace) -> int:
    from ga_mt.api.tuning import Tuning, tune
    from ga_mt.formats.output import check_destination, is_stream, write_whole

    if arguments.trials < 1:
        raise InputError(f"--trials must be at least 1, not {arguments.trials}")
    if not 0 < arguments.hold_out < 1:
        raise InputError(f"--hold-out must be between 0 and 1, not {arguments.hold_out}")
    plan, given = translate.read(arguments, system_name=None)
    journal = None if is_stream(arguments.output) else Path(f"{arguments.output}.trials")
    check_destination(journal)
    extra = [] if "fitness" in arguments else _STRING_METRICS
    tuning = Tuning(
        arguments.trials, arguments.hold_out, arguments.objective, extra, vars(arguments), journal
    )
    outcome = tune(plan, given.segments, tuning)
    write_whole(arguments.output, [outcome.config()])
    print(f"\n{outcome.table()}", file=sys.stderr)
    return 0
