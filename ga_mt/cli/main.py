"""The `ga-mt` command."""

import argparse
import gc
import logging
import sys
from collections.abc import Sequence

from ga_mt.cli.stopping import Stopping
from ga_mt.errors import GaMtError, first_line
from ga_mt.formats.output import reserve_standard_output


class _BesideProgressBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        label = "warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(f"ga-mt: {label}{record.getMessage()}", file=sys.stderr)


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    from ga_mt.cli.parser import build_parser  # Slow enough for Ctrl-C to land in it.

    parser = build_parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        # What follows a flag that we do not know, such as --api-key, may be a secret.
        flags = [word.partition("=")[0] for word in unknown if word.startswith("-")]
        parser.error(f"unrecognized arguments: {', '.join(flags) or ' '.join(unknown)}")
    return arguments


def main(argv: Sequence[str] | None = None) -> int:
    # Imports make many objects and no garbage, so frequent collection only slows the start.
    gc.set_threshold(100_000)
    log = logging.getLogger("ga_mt")
    handler, propagates = _BesideProgressBar(), log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    stopping = Stopping()
    try:
        with stopping.installed():
            arguments = _parse(argv)
            if argv is None:
                reserve_standard_output()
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
        return 1
    except (OSError, MemoryError) as error:
        print(f"ga-mt: error: {first_line(error)}", file=sys.stderr)
        return 1
    finally:
        log.removeHandler(handler)
        log.propagate = propagates
