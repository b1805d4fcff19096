"""The `ga-mt` command. Each subcommand imports its work only when it runs."""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from ga_mt.cli import (
    attack,
    challenge,
    compare,
    entropy,
    merge,
    report,
    sample,
    score,
    surprisal,
    translate,
    tune,
)
from ga_mt.cli.stopping import Stopping
from ga_mt.errors import GaMtError
from ga_mt.version import VERSION

_COMMANDS = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        translate,
        score,
        report,
        tune,
        merge,
        attack,
        challenge,
        sample,
        surprisal,
        compare,
        entropy,
    )
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"ga-mt: error: {message}; see {self.prog} --help\n")


class _BesideProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        label = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(f"ga-mt: {label}{record.getMessage()}", file=sys.stderr)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ga-mt", description="A genetic-algorithm decoder for machine translation."
    )
    parser.add_argument("--version", action="version", version=f"ga-mt {VERSION}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in _COMMANDS.items():
        # No abbreviations: a new flag would break the scripts that used one.
        module.add_arguments(
            commands.add_parser(
                name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
            )
        )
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
            status: int = _COMMANDS[arguments.command].run(arguments)
        return status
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
