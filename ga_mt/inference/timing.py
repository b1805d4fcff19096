"""Where a run's time goes. Times never enter a record, which must be the same in every run."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager


class Seconds(dict[str, float]):
    """The time of each stage, in the order in which they first worked."""

    def add(self, more: Mapping[str, float]) -> None:
        for stage, seconds in more.items():
            self[stage] = self.get(stage, 0) + seconds

    def take(self) -> dict[str, float]:
        """Return the times so far, and start again from nothing."""
        taken = dict(self)
        self.clear()
        return taken

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.add({stage: time.perf_counter() - start})
