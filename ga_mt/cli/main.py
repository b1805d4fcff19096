"""The `ga-mt` command."""

import gc
import logging
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from ga_mt.errors import GaMtError, first_line
from ga_mt.formats.output import reserve_standard_output
from ga_mt.status import status

_LOG = logging.getLogger("ga_mt")
_RETRY_SECONDS = 0.05


class Stopping:
    """Makes Ctrl-C and SIGTERM stop a command in the same way, and without fail."""

    number: int = signal.SIGINT
    _was_asked = False

    def _stop(self, number: int, frame: object) -> NoReturn:
        self.number, self._was_asked = number, True
        raise KeyboardInterrupt

    @contextmanager
    def installed(self) -> Iterator[None]:
        def when_unraisable(event: Any) -> None:
            # Python drops an exception that lands in a destructor, so send the signal again.
            if event.exc_type is KeyboardInterrupt:
                threading.Timer(_RETRY_SECONDS, os.kill, (os.getpid(), self.number)).start()
            else:
                hook(event)

        hook, sys.unraisablehook = sys.unraisablehook, when_unraisable
        # A shell makes its background jobs ignore Ctrl-C, and that must stay so.
        is_ignored = signal.getsignal(signal.SIGINT) == signal.SIG_IGN
        numbers = [signal.SIGTERM] if is_ignored else [signal.SIGTERM, signal.SIGINT]
        handlers = {number: signal.signal(number, self._stop) for number in numbers}
        try:
            yield
        except Exception as error:
            if self._was_asked:  # Compiled modules turn it into an ImportError, among others.
                raise KeyboardInterrupt from error
            raise
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            sys.unraisablehook = hook


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        label = "warning: " if record.levelno >= logging.WARNING else ""
        sys.stderr.write(f"ga-mt: {label}{record.getMessage()}\n")


def _run(argv: Sequence[str] | None) -> None:
    # These imports are slow enough for a Ctrl-C to land in them, so they wait for the handlers.
    from ga_mt.cli.parser import parse

    arguments = parse(argv)
    _LOG.setLevel(logging.DEBUG if vars(arguments).get("verbose") else logging.INFO)
    if argv is None:
        reserve_standard_output()
    from ga_mt.cli.outputs import check_outputs

    check_outputs(arguments, arguments.command)
    pkgutil.resolve_name(arguments.work)(arguments)


def main(argv: Sequence[str] | None = None) -> int:
    # Imports make many objects and no garbage, so frequent collection only slows the start.
    gc.set_threshold(100_000)
    handler, propagates = _Messages(), _LOG.propagate
    _LOG.addHandler(handler)
    _LOG.propagate = False
    stopping = Stopping()
    try:
        with stopping.installed(), status.shown():
            _run(argv)
        return 0
    except GaMtError as error:
        print(f"ga-mt: error: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("ga-mt: stopped; with a run folder or a journal, repeat it to go on", file=sys.stderr)
        return 128 + stopping.number
    except BrokenPipeError:
        return 1
    except (OSError, MemoryError) as error:
        print(f"ga-mt: error: {first_line(error)}", file=sys.stderr)
        return 1
    finally:
        _LOG.removeHandler(handler)
        _LOG.propagate = propagates
        if argv is None:  # The process ends next, and need not search its models for garbage first.
            gc.freeze()
