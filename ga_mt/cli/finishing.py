"""How the commands that make a run end."""

import argparse
import sys
from pathlib import Path
from typing import Any

from ga_mt.engine.run_folder import RunFolder
from ga_mt.engine.shards import Shard
from ga_mt.errors import GaMtError
from ga_mt.evaluation.table import closing_table
from ga_mt.formats.layout import Layout
from ga_mt.formats.output import is_stream, write_whole


def run_dir_of(arguments: argparse.Namespace) -> Path | None:
    if arguments.run_dir is None and not is_stream(arguments.output):
        return Path(f"{arguments.output}.run")
    run_dir: Path | None = arguments.run_dir
    return run_dir


def deliver(folder: RunFolder, summary: dict[str, Any], output: Path | None, layout: Layout) -> int:
    """The folder keeps the layout for `ga-mt merge`. A shard alone cannot fill it."""
    layout.save(folder.path)
    if Shard.parse(folder.manifest()["shard"]).count > 1:
        layout = Layout()
    write_whole(output, layout.fill(result.output for result in folder.results()))
    print(f"\n{closing_table(summary)}", file=sys.stderr)
    raise_if_failed(folder, summary)
    return 0


def raise_if_failed(folder: RunFolder, summary: dict[str, Any]) -> None:
    if summary["failed"]:
        first = next(result for result in folder.results() if result.failed)
        raise GaMtError(
            f"{summary['failed']} of {summary['segments']} segments failed and are marked in the "
            f"run folder; the same command tries them again. Segment {first.index + 1}: "
            f"{first.failed}"
        )
