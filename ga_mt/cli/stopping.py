"""Make Ctrl-C and SIGTERM stop a command in the same way, and without fail."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

_RETRY_SECONDS = 0.05


class Stopping:
    def __init__(self) -> None:
        self.signal: int = signal.SIGINT
        self._was_asked = False

    def _stop(self, number: int, frame: object) -> NoReturn:
        self.signal, self._was_asked = number, True
        raise KeyboardInterrupt

    @contextmanager
    def installed(self) -> Iterator[None]:
        def when_unraisable(event: Any) -> None:
            # Python drops an exception that lands in a destructor, so send the signal again.
            if event.exc_type is KeyboardInterrupt:
                threading.Timer(_RETRY_SECONDS, os.kill, (os.getpid(), self.signal)).start()
            else:
                hook(event)

        hook, sys.unraisablehook = sys.unraisablehook, when_unraisable
        # A shell has a job in the background ignore Ctrl-C.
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
