"""`ga-mt merge` and `ga-mt report`, which work on finished run folders."""

import argparse
import logging
from pathlib import Path

from ga_mt.cli import attack, information, options, sample, translate
from ga_mt.cli.outputs import Outputs, check_outputs, named_outputs
from ga_mt.errors import InputError
from ga_mt.formats.output import check_destination, is_stream

_FINISHERS = {
    "translate": translate.finish_translations,
    "attack": attack.finish_set,
    "sample": sample.finish_samples,
    "surprisal": information.finish_surprisal,
    "entropy": sample.finish_entropy,
}
_FLAG_OWNERS = {
    "plain-output": "translate",
    "aces-labels": "attack",
    "format": "sample",
    "logprobs": "sample",
    "summary": "surprisal",
}


def _add_merge(parser: options.CommandParser) -> None:
    parser.files.add_argument(
        "shards", nargs="+", type=Path, metavar="RUN", help="each shard's run folder or output"
    )
    options.add_output(parser.files, help="what one whole run would have written")
    options.add_run_folder(parser, shards_of=None)
    flags = options.add_plain_output(parser)
    sample.add_sample_output(flags)
    attack.add_aces_labels(flags)
    information.add_surprisal_summary(flags)


def _merge(arguments: argparse.Namespace) -> None:
    from ga_mt.api.runs import merge_runs, open_shards
    from ga_mt.formats.layout import Layout, shared_layout

    for output in named_outputs(arguments):
        check_destination(output, arguments.shards)
    shards = open_shards(arguments.shards)
    command = shards[0].manifest()["command"]
    for flag, owner in _FLAG_OWNERS.items():
        if getattr(arguments, flag.replace("-", "_")) and command != owner:
            raise InputError(f"--{flag} is for shards of {owner}, and these are of {command}")
    check_outputs(arguments, command)
    layout = Layout()
    if command == "translate":
        if not arguments.plain_output:
            layout = shared_layout([s.path for s in shards], shards[0].manifest()["segments"])
        translate.check_layout(arguments.output, layout.format)
    with merge_runs(shards, options.run_dir_of(arguments), overwrite=arguments.overwrite) as folder:
        if command == "translate":
            layout.save(folder.path)
        Outputs(arguments).finish(folder, _FINISHERS[command])


def _add_report(parser: options.CommandParser) -> None:
    parser.files.add_argument(
        "run", type=Path, metavar="RUN", help="the run's folder or its output"
    )
    parser.files.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PAGE.html",
        help="where to write the page, or - for standard output (default: RUN/report.html)",
    )
    options.add_overwrite(parser.files)


def _report(arguments: argparse.Namespace) -> None:
    from ga_mt.api.runs import report

    page = report(arguments.run, arguments.output, overwrite=arguments.overwrite)
    if not is_stream(page):
        logging.getLogger("ga_mt").info("wrote %s", page)


MERGE = options.Command(
    "merge",
    "Join the shards of a job array into one output and one run folder.",
    "RUN [RUN ...]",
    "part.1.run part.2.run -o out.de",
    _add_merge,
    _merge,
)
REPORT = options.Command(
    "report",
    "Write one HTML page about a finished translation or attack.",
    "RUN",
    "out.de.run -o report.html",
    _add_report,
    _report,
)
