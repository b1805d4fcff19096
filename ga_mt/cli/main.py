"""The `ga-mt` command."""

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
            from ga_mt.cli.parser import build_parser  # Slow enough for Ctrl-C to land in it.

            arguments = build_parser().parse_args(argv)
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
