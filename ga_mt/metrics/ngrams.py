"""Count the n-grams that texts share with fixed references, in compiled code."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ga_mt.compiling import compiled

Ints = NDArray[np.int64]
Counts = NDArray[np.int32]


class Packed(NamedTuple):
    """Sequences of symbols end to end; sequence i is `symbols[bounds[i]:bounds[i + 1]]`."""

    symbols: Counts
    bounds: Ints

    @property
    def lengths(self) -> Ints:
        return self.bounds[1:] - self.bounds[:-1]

    def ngram_totals(self, order: int) -> Ints:
        """How many n-grams of each order each sequence has."""
        return np.maximum(self.lengths[:, None] - np.arange(order), 0)


def _bounds(sequences: Sequence[Sequence[object]]) -> Ints:
    return np.array([0, *accumulate(map(len, sequences))], dtype=np.int64)


def pack_characters(texts: Sequence[str]) -> Packed:
    data = "".join(texts).encode("utf-32-le", "surrogatepass")
    return Packed(np.frombuffer(bytearray(data), dtype=np.int32), _bounds(texts))


class Vocabulary(dict[str, int]):
    def __missing__(self, token: str) -> int:
        self[token] = len(self)
        return self[token]

    def pack(self, texts: Sequence[Sequence[str]]) -> Packed:
        symbols = map(self.__getitem__, chain.from_iterable(texts))
        return Packed(np.fromiter(symbols, dtype=np.int32), _bounds(texts))


class NgramTrie:
    """The references' n-grams, each with a count per reference."""

    def __init__(self, references: Packed, order: int, *, merged: bool = False) -> None:
        """`merged` keeps each n-gram's highest count, which is how multi-reference BLEU clips."""
        self.order = order
        self._edges, self._children, counts = _build(*references, order)
        self._counts = counts.max(axis=1, keepdims=True) if merged else counts

    def matches(self, texts: Packed) -> Counts:
        """Clipped matches, indexed by text, n-gram order and reference."""
        found: Counts = _match(self._edges, self._children, self._counts, *texts, self.order)
        return found


@njit(inline="always")
def _slot(edges: Ints, edge: int) -> int:
    """Where an edge is, or would go, in the open-addressed table."""
    mask = len(edges) - 1
    slot = ((edge * 0x2545F4914F6CDD1D) >> 34) & mask
    while edges[slot] != edge and edges[slot] != -1:
        slot = (slot + 1) & mask
    return slot


@compiled
def _build(symbols: Counts, bounds: Ints, order: int) -> tuple[Ints, Counts, Counts]:
    size = 16
    while size < 1.5 * order * len(symbols):
        size *= 2
    edges = np.full(size, -1, np.int64)
    children = np.zeros(size, np.int32)
    visits = np.zeros((len(symbols), order), np.int32)
    nodes = 1
    for reference in range(len(bounds) - 1):
        end = bounds[reference + 1]
        for start in range(bounds[reference], end):
            node = 0
            for depth in range(min(order, end - start)):
                edge = (node << 32) | symbols[start + depth]
                slot = _slot(edges, edge)
                if edges[slot] == -1:
                    edges[slot], children[slot] = edge, nodes
                    nodes += 1
                node = children[slot]
                visits[start, depth] = node
    counts = np.zeros((nodes, len(bounds) - 1), np.int32)
    for reference in range(len(bounds) - 1):
        for start in range(bounds[reference], bounds[reference + 1]):
            for depth in range(order):
                counts[visits[start, depth], reference] += 1  # The root's count is never read.
    return edges, children, counts


@njit(inline="always")
def _shared_ends(old: Counts, new: Counts) -> tuple[int, int]:
    """How many symbols both start with, and how many of the others both end with."""
    head, tail, most = 0, 0, min(len(old), len(new))
    while head < most and old[head] == new[head]:
        head += 1
    while head + tail < most and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    return head, tail


@compiled
def _match(
    edges: Ints, children: Counts, counts: Counts, symbols: Counts, bounds: Ints, order: int
) -> Counts:
    """A text that is much like the one before it starts from that one's counts."""
    matches = np.zeros((len(bounds) - 1, order, counts.shape[1]), np.int32)
    seen = np.zeros(len(counts), np.int32)
    seen_in = np.full(len(counts), -1, np.int32)
    run = 0
    for text in range(len(bounds) - 1):
        old = symbols[bounds[max(0, text - 1)] : bounds[text]]
        new = symbols[bounds[text] : bounds[text + 1]]
        head, tail = _shared_ends(old, new)
        head = max(0, head - order + 1)  # The n-grams that start before this are the same in both.
        if 2 * (head + tail) > len(old):
            for place in np.ndindex(matches.shape[1:]):  # A slice takes seconds to compile.
                matches[text][place] = matches[text - 1][place]
        else:
            run, old, head, tail = text, old[:0], 0, 0
        found = matches[text]
        for own, step in ((old, -1), (new, 1)):
            for start in range(head, len(own) - tail):
                node = 0
                for depth in range(min(order, len(own) - start)):
                    slot = _slot(edges, (node << 32) | own[start + depth])
                    if edges[slot] == -1:
                        break
                    node = children[slot]
                    earlier = seen[node] if seen_in[node] == run else 0
                    seen[node], seen_in[node] = earlier + step, run
                    others = min(earlier, earlier + step)
                    for reference in range(counts.shape[1]):
                        found[depth, reference] += step * (counts[node, reference] > others)
    return matches
