"""Run a pattern once for each distinct piece of text between spaces.

A segment's candidates and their edits are made of the same few words, and a look-up is far faster
than a regular expression.
"""

from collections.abc import Callable, Iterable
from itertools import chain

_MOST_CHUNKS = 2**15
_LONGEST_CHUNK = 30


class ChunkCache(dict[str, tuple[str, ...]]):
    """Long chunks, such as Chinese sentences, seldom recur and are not kept."""

    def __init__(self, find: Callable[[str], Iterable[str]]) -> None:
        self._find = find

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        found = tuple(self._find(chunk))
        if len(chunk) <= _LONGEST_CHUNK:
            if len(self) >= _MOST_CHUNKS:
                self.clear()
            self[chunk] = found
        return found

    def found_in(self, chunks: Iterable[str]) -> list[str]:
        return list(chain.from_iterable(map(self.__getitem__, chunks)))
