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
        self.signal = signal.SIGINT

    def _terminate(self, number: int, frame: object) -> NoReturn:
        self.signal = signal.SIGTERM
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
        handler = signal.signal(signal.SIGTERM, self._terminate)
        try:
            yield
        finally:
            signal.signal(signal.SIGTERM, handler)
            sys.unraisablehook = hook
