"""What the user should know about how the files were read."""

import logging
from collections import Counter

_LOG = logging.getLogger("ga_mt")
_SHOWN_FOR_A_FILE = 5


class Notices:
    """Held back until every file is read, so that a refusal is the only line printed."""

    def __init__(self) -> None:
        self._messages: list[tuple[int, str]] = []
        self._warnings: Counter[str] = Counter()

    def tell(self, message: str) -> None:
        self._messages.append((logging.INFO, message))

    def warn(self, file: str, message: str) -> None:
        self._warnings[file] += 1
        if self._warnings[file] <= _SHOWN_FOR_A_FILE:
            self._messages.append((logging.WARNING, f"{file}: {message}"))

    def log(self) -> None:
        for level, message in dict.fromkeys(self._messages):
            _LOG.log(level, "%s", message)
        for file, count in self._warnings.items():
            if count > _SHOWN_FOR_A_FILE:
                _LOG.warning("%s: %d more warnings", file, count - _SHOWN_FOR_A_FILE)
