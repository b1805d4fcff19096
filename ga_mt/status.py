"""One line that says what a command is doing, whenever standard error has been quiet a while.

Any code may set its fields. They are only shown inside `shown`, which the Python API never enters.
"""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from typing import Any

QUIET_SECONDS = 1.5
_LOG_SECONDS = 30
_REDRAW_SECONDS = 0.2


class Status:
    """It stands in for standard error, so that it can make way for whatever else is printed."""

    def __init__(self) -> None:
        self.step = self.count = self.search = ""
        self.is_shown = self._is_drawn = self._is_mid_line = False
        self._stream, self._lock = sys.stderr, threading.RLock()
        self._start = self._last = time.monotonic()
        self._logged: set[str] = set()

    def begin(self, step: str) -> None:
        """With no step, the line is cleared and stays away."""
        with self._lock:
            self.step, self.count, self.search = step, "", ""
            if not step and self._is_drawn:
                self.write("")

    def write(self, text: str) -> int:
        with self._lock:
            self._stream.write("\r\x1b[K" * self._is_drawn + text)
            self._stream.flush()
            self._is_drawn, self._last = False, time.monotonic()
            # A library's own bar, as of a download, leaves its line unfinished.
            self._is_mid_line = text[-1] not in "\r\n" if text else self._is_mid_line
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def draw(self) -> None:
        """A log file gets a line for each slow step, and then one now and again."""
        with self._lock:
            now, parts = time.monotonic(), filter(None, (self.step, self.count, self.search))
            line = f"[{now - self._start:.0f} s] {', '.join(parts)}"
            if not self.step or self._is_mid_line or now - self._last < QUIET_SECONDS:
                return
            if self._stream.isatty():
                self._stream.write(f"\r{line[: shutil.get_terminal_size().columns - 1]}\x1b[K")
                self._is_drawn = True
            elif self.step not in self._logged or now - self._last >= _LOG_SECONDS:
                self._logged.add(self.step)
                self.write(f"ga-mt: {line}\n")

    @contextmanager
    def shown(self) -> Iterator[None]:
        def keep_drawing() -> None:
            with suppress(OSError):
                while not ended.wait(_REDRAW_SECONDS):
                    self.draw()

        Status.__init__(self)
        self.step, self.is_shown, ended = "starting", True, threading.Event()
        threading.Thread(target=keep_drawing, daemon=True).start()
        try:
            with redirect_stderr(self):
                yield
        finally:
            ended.set()
            self.begin("")
            self.is_shown = False


status = Status()
if sys.platform == "linux":  # The drawing thread may hold the lock, and is not forked with it.
    os.register_at_fork(after_in_child=lambda: setattr(status, "_lock", threading.RLock()))
