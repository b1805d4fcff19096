"""Write one self-contained HTML page about a finished translation or attack run."""

import argparse
import logging
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="the run's folder or its output")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="PAGE.html",
        help="where to write the page, or - for standard output (default: RUN/report.html)",
    )


def run(arguments: argparse.Namespace) -> int:
    from ga_mt.engine.run_folder import RunFolder
    from ga_mt.evaluation.report.contents import report_contents
    from ga_mt.evaluation.report.page import render_page
    from ga_mt.formats.output import check_destination, is_stream, write_whole

    path = arguments.run
    beside = Path(f"{path}.run")
    folder = RunFolder.read(beside if beside.is_dir() and not path.is_dir() else path)
    page = arguments.output or folder.path / "report.html"
    run_files = [folder.path / name for name in ("run.json", "segments.jsonl", "summary.json")]
    check_destination(page, [str(folder.path).removesuffix(".run"), *run_files])
    write_whole(page, [render_page(report_contents(folder))])
    if not is_stream(page):
        logging.getLogger("ga_mt").info("wrote %s", page)
    return 0
