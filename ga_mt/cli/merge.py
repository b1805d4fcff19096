"""Join the shards of a job array into one output and one run folder."""

import argparse
from pathlib import Path

from ga_mt.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "shards", nargs="+", type=Path, metavar="RUN", help="each shard's run folder or output"
    )
    options.add_run_output(parser)


def run(arguments: argparse.Namespace) -> int:
    from ga_mt.api.merging import merge_runs
    from ga_mt.cli.finishing import deliver, run_dir_of
    from ga_mt.formats.layout import Layout, shared_layout
    from ga_mt.formats.output import check_destination

    check_destination(arguments.output, arguments.shards)
    # A glob such as part.* matches both a shard's output and its folder.
    folders = [Path(f"{path}.run") if path.is_file() else path for path in arguments.shards]
    merging = merge_runs(
        list(dict.fromkeys(folders)), run_dir_of(arguments), overwrite=arguments.overwrite
    )
    with merging as (folder, summary):
        layout = Layout() if arguments.plain_output else shared_layout(folders, folder.record_count)
        return deliver(folder, summary, arguments.output, layout)
