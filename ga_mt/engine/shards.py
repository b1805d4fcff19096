"""One of N interleaved parts of a test set."""

import re
from dataclasses import dataclass

from ga_mt.errors import InputError


@dataclass(frozen=True, order=True)
class Shard:
    number: int = 1
    count: int = 1

    @classmethod
    def parse(cls, text: str | None) -> "Shard":
        """0/N is another name for N/N, so that job arrays may count from 0 or from 1."""
        match = re.fullmatch(r"(\d+)/(\d+)", text or "1/1")
        if not match or not 0 <= int(match[1]) <= int(match[2]) > 0:
            raise InputError(f"shard {text}: write I/N, with I from 1 to N")
        return cls(int(match[1]) or int(match[2]), int(match[2]))

    def indices(self, segments: int) -> range:
        """Every Nth segment, so that a hard document is spread over all the jobs."""
        return range(self.number - 1, segments, self.count)

    def __str__(self) -> str:
        return f"{self.number}/{self.count}"
