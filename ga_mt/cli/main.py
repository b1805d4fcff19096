"""The `ga-mt` command."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence

from ga_mt.cli import attack, information, runs, sample, score, translate
from ga_mt.cli.options import CommandParser
from ga_mt.cli.stopping import Stopping
from ga_mt.errors import GaMtError
from ga_mt.version import VERSION

COMMANDS = (
    translate.TRANSLATE,
    score.SCORE,
    runs.REPORT,
    translate.TUNE,
    runs.MERGE,
    attack.ATTACK,
    attack.CHALLENGE,
    sample.SAMPLE,
    information.SURPRISAL,
    information.COMPARE,
    sample.ENTROPY,
)


class _BesideProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        label = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(f"ga-mt: {label}{record.getMessage()}", file=sys.stderr)


def build_parser() -> argparse.ArgumentParser:
    parser = CommandParser(
        prog="ga-mt",
        description="A genetic-algorithm decoder for machine translation.",
        epilog="ga-mt COMMAND --help lists a command's flags, and ends with an example.",
    )
    parser.add_argument("--version", action="version", version=f"ga-mt {VERSION}")
    commands = parser.add_subparsers(
        dest="command", required=True, metavar="COMMAND", parser_class=CommandParser
    )
    for command in COMMANDS:
        own = commands.add_parser(
            command.name,
            help=command.summary,
            description=command.summary,
            usage=f"%(prog)s {command.required} [options]",
            epilog=f"example:\n  ga-mt {command.name} {command.example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # A new flag would break the scripts that used an abbreviation.
        )
        command.add_arguments(own)
        own.set_defaults(execute=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # Imports make many objects and no garbage, so frequent collection only slows the start.
    gc.set_threshold(100_000)
    arguments = build_parser().parse_args(argv)
    log = logging.getLogger("ga_mt")
    handler, propagates = _BesideProgressBar(), log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    stopping = Stopping()
    try:
        with stopping.installed():
            arguments.execute(arguments)
        return 0
    except GaMtError as error:
        print(f"ga-mt: error: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print(
            "ga-mt: stopped; a command with a run folder or a journal goes on when repeated",
            file=sys.stderr,
        )
        return 128 + stopping.signal
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    finally:
        log.removeHandler(handler)
        log.propagate = propagates
