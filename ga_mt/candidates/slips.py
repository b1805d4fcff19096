"""Find the lines on which a system has the translation of another line.

Systems that disagree over a stretch show that one of them has slipped, and the source decides
which. The lines that remain are then checked against the source, since all may have slipped alike.
A line that repeats itself, or the lines before it, is evidence of nothing.
"""

import math
import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise, takewhile
from statistics import fmean, median

import numpy as np

from ga_mt.text.words import dice, size

Lines = Mapping[int, str]
"""One system's translations, by segment. Blank ones are left out."""

_OFFSETS = [sign * step for step in range(1, 9) for sign in (1, -1)]
_MOST_PEERS = 10
_UNRELATED = 0.25
"""Two translations of one source nearly always share more of their words than this."""
_MOVED, _DISPUTE = 2, 4
"""The points for a line that matches a neighbour, and the points that make a stretch disputed."""
_LENGTH_NOISE = 0.12
"""How far the log of a translation's length strays, on average, from what the source predicts."""
# These three are log-likelihood ratios.
_CLEAR_LEAD = 2.0
_FOR_A_MAJORITY = 3.0
_PROOF = 5.0

_WORDS = re.compile(r"\w+").findall
# Numbers, the starts of names and cognates, and some punctuation tend to survive translation.
_ANCHORS = re.compile(r"\d+|(?<![^\W\u3000-\ud7ff])[^\W\d\u3000-\ud7ff]{4}|[?!:(%#@]|\.$").findall


@dataclass(frozen=True)
class Slips:
    by_system: dict[str, list[int]]
    """The segments that each slipped system has wrong, or may have."""
    starts: dict[str, int]
    unsettled: tuple[int, str] | None
    """The first segment for which no system is known to have the right line, and the likeliest."""


class _Fit:
    """How much likelier it is that a text translates a source than that it translates another."""

    def __init__(self, sources: Lines, sample: Lines) -> None:
        self._lengths = {at: _log_length(text) for at, text in sources.items()}
        steps = [abs(a - b) for a, b in pairwise(self._lengths.values())]
        self._chance_noise = math.hypot(_LENGTH_NOISE, fmean(steps or [0]))
        # The length ratio is the median of three estimates, since each fails on some inputs.
        ours = [self._lengths[at] for at in sample] or [0.0]
        theirs = list(map(_log_length, sample.values())) or [0.0]
        gaps = [b - a for a, b in zip(ours, theirs, strict=True)]
        self._ratio = median([median(gaps), fmean(gaps), median(theirs) - median(ours)])
        self._features = lru_cache(64)(lambda text: (_log_length(text), _anchors(text)))
        given = Counter(anchor for text in sources.values() for anchor in _anchors(text))
        found = Counter(anchor for text in sample.values() for anchor in _anchors(text))
        # What each anchor says by its absence from a text, and by its presence.
        weights = {}
        for anchor in given.keys() & found.keys():
            chance = (found[anchor] + 1) / (len(sample) + 2)
            chance += (1 - chance) * 0.1
            kept = max(chance, 0.8 * min(1, found[anchor] / given[anchor]))
            weights[anchor] = math.log((1 - kept) / (1 - chance)) / 2, math.log(kept / chance)
        self._anchors = lru_cache(64)(
            lambda at: [(a, weights[a]) for a in sorted(_anchors(sources[at]) & weights.keys())]
        )

    def __call__(self, text: str, at: int) -> float:
        if at not in self._lengths:
            return 0.0
        length, anchors = self._features(text)
        miss = abs(length - self._lengths[at] - self._ratio)
        by_length = math.log(self._chance_noise / _LENGTH_NOISE) - miss * (
            1 / _LENGTH_NOISE - 1 / self._chance_noise
        )
        by_anchors = sum(weights[anchor in anchors] for anchor, weights in self._anchors(at))
        # The limits keep one odd line from proving anything.
        return max(-3.0, min(3.0, max(-2.5, by_length) + by_anchors))

    def is_elsewhere(self, lines: Lines, step: int) -> bool:
        """Whether the lines fit the sources `step` further on or, for 0, in some other order."""
        if step:
            return sum(self(text, at + step) for at, text in lines.items()) > _PROOF
        ours = np.sort([self._lengths[at] for at in lines])
        theirs = np.sort([_log_length(text) - self._ratio for text in lines.values()])
        # The lengths are the right ones, but say next to nothing of their own sources.
        return self.order(lines) < 0.3 and bool(np.mean((ours - theirs) ** 2) < 0.4 * ours.var())

    def order(self, lines: Lines) -> float:
        """1 if their lengths rise and fall with their sources', and 0 if they are unrelated."""
        ours, theirs = np.array([(self._lengths[at], _log_length(t)) for at, t in lines.items()]).T
        return float(1 - np.var(ours - theirs) / (ours.var() + theirs.var() + 1e-9))


def _log_length(text: str) -> float:
    return math.log(size(text) + 10)


def _anchors(text: str) -> set[str]:
    return set(_ANCHORS(unicodedata.normalize("NFKC", text).replace("。", ".").casefold()))


def _repeats(lines: Lines, at: int) -> bool:
    """One copy of the line before is no repetition, since a slip often starts or ends so."""
    text = lines[at]
    starts = range(len(text))
    may_loop = any(text.find(text[s : s + 8]) < s for s in starts[: -8 : len(text) // 8 + 1])
    loops = may_loop and len({text[s : s + 8] for s in starts}) < 0.6 * len(text)
    return loops or text == lines.get(at - 1) == lines.get(at - 2)


class SlipSearch:
    def __init__(self, sources: Lines, systems: Mapping[str, Lines], *, uses_spaces: bool) -> None:
        self._sources = sources
        self._systems = {
            name: {at: text for at, text in lines.items() if not _repeats(lines, at)}
            for name, lines in sorted(systems.items())
        }
        self._peers = list(self._systems.values())[:_MOST_PEERS]
        self._repeated = {at for n, own in systems.items() for at in own.keys() - self._systems[n]}
        units = _WORDS if uses_spaces else pairwise
        self._words = lru_cache(64)(lambda text: set(units(text.casefold())))
        # The guide names, for each segment, the system that is believed so far.
        guide = {at: name for name, lines in reversed(self._systems.items()) for at in lines}
        self._guide = dict(sorted(guide.items()))
        self._fit = _Fit(sources, {at: self._believed(at) for at in self._guide})

    def slips(self) -> Slips:
        disputed = False
        for name in self._systems:
            for stretch, lead in list(self._disputes(name)):
                disputed = True
                if lead > 0:
                    self._guide.update(dict.fromkeys(self._widened(name, stretch), name))
        by_system: dict[str, list[int]] = {}
        starts: dict[str, int] = {}
        unsettled = list(self._starts_against_source())
        for name in self._systems if disputed else ():
            for stretch, lead in self._disputes(name):
                wide = self._widened(name, stretch)
                by_system.setdefault(name, []).extend(range(min(wide), max(wide) + 1))
                starts.setdefault(name, stretch[0])
                alone = {at for at in stretch if self._guide[at] == name} - self._repeated
                unsettled += stretch if lead > -_CLEAR_LEAD else alone
        first = min(((at, self._guide[at]) for at in unsettled), default=None)
        return Slips(by_system, starts, first)

    def _believed(self, at: int) -> str:
        return self._systems[self._guide[at]][at]

    def _overlap(self, first: str, second: str) -> float:
        return dice(self._words(first), self._words(second))

    def _disputes(self, name: str) -> Iterator[tuple[list[int], float]]:
        """The stretches in which it differs from the guide, and how much better it fits there."""
        lines = self._systems[name]
        points = {at: self._points(name, at) for at in lines}
        for stretch, _ in _stretches(points.items(), _DISPUTE):
            ours = {at: lines[at] for at in stretch}
            theirs = {at: self._believed(at) for at in stretch}
            own, other = (sum(self._fit(t[at], at) for at in stretch) for t in (ours, theirs))
            has_moved = sum(points[at] > 1 for at in stretch) > 1
            # Free or partial translations can have no word in common, but follow the source.
            is_lost = min(own, other) < 0 and min(map(self._fit.order, (ours, theirs))) < 0.75
            if has_moved or (is_lost and abs(own - other) > _PROOF):
                majority = math.log(self._support(ours) / self._support(theirs))
                yield stretch, own - other + _FOR_A_MAJORITY * majority

    def _widened(self, name: str, stretch: list[int]) -> list[int]:
        """With the doubtful lines beside it, as neighbours can be alike enough to hide its ends."""
        lines = self._systems[name]

        def is_doubtful(at: int) -> bool:
            return at in lines and self._overlap(lines[at], self._believed(at)) < 2 * _UNRELATED

        first, last = stretch[0], stretch[-1]
        before = takewhile(is_doubtful, (first - 1, first - 2))
        return [*before, *stretch, *takewhile(is_doubtful, (last + 1, last + 2))]

    def _points(self, name: str, at: int) -> float:
        """Above 0 if the line seems to translate something else than the guide's does."""
        if self._guide[at] == name:
            return -0.5
        text = self._systems[name][at]
        here = self._overlap(text, self._believed(at))
        if here > 0.7:
            return -1
        beside = (at + step for step in _OFFSETS if at + step in self._guide)
        others = (self._believed(to) for to in beside if self._sources[to] != self._sources[at])
        near = max((self._overlap(text, other) for other in others), default=0)
        # Very short lines match and differ by chance.
        weight = min(1, (len(self._words(text)) + len(self._words(self._believed(at)))) / 12)
        if near >= max(2 * _UNRELATED, here + 0.3):
            return _MOVED * weight
        if here >= _UNRELATED:
            return 0.25 if near > here else -1
        # A line that was left untranslated is in its place, though it resembles no translation.
        copied = max(self._overlap(t, self._sources[at]) for t in (text, self._believed(at)))
        return weight if copied < 0.7 else 0

    def _support(self, texts: Lines) -> float:
        """How many systems agree with these lines."""
        pairs = ((texts[at], peer[at]) for at in texts for peer in self._peers if at in peer)
        return max(1, sum(self._overlap(*pair) >= _UNRELATED for pair in pairs) / len(texts))

    def _starts_against_source(self) -> Iterator[int]:
        """Of the stretches of the guide that are shown to belong to other lines of the source."""
        gains = [array("d") for _ in range(len(_OFFSETS) + 1)]
        for at in self._guide:
            text = self._believed(at)
            here = self._fit(text, at)
            others = [*(self._fit(text, at + step) for step in _OFFSETS), -0.25]
            for own, fit in zip(gains, others, strict=True):
                own.append(fit - here)
        # A longer text has more stretches that can fit by chance.
        proof = _PROOF + math.log(len(self._guide) + 10)
        # A poor translation fits its own line badly too, so most systems must fit other lines.
        found = [
            (stretch, gain)
            for step, own in zip([*_OFFSETS, 0], gains, strict=True)
            for stretch, gain in _stretches(zip(self._guide, own, strict=True), proof)
            if self._most_are_elsewhere(stretch, step)
        ]
        if found:
            # Of the stretches that overlap the earliest, the strongest knows best where it starts.
            end = min(stretch[-1] for stretch, _ in found)
            yield max((gain, stretch[0]) for stretch, gain in found if stretch[0] <= end)[1]

    def _most_are_elsewhere(self, stretch: list[int], step: int) -> bool:
        versions = ({at: own.get(at, self._believed(at)) for at in stretch} for own in self._peers)
        return fmean(self._fit.is_elsewhere(lines, step) for lines in versions) > 0.5


def _stretches(
    points: Iterable[tuple[int, float]], enough: float
) -> Iterator[tuple[list[int], float]]:
    """Runs of segments whose points add up to enough, each cut at its peak, with that sum."""
    run: list[int] = []
    total = peak = 0.0
    end = 0
    for at, own in chain(points, [(0, -math.inf)]):
        run.append(at)
        total += own
        if total > peak:
            peak, end = total, len(run)
        if total <= max(0, peak - 2 * enough):
            if peak >= enough:
                yield run[:end], peak
            run, total, peak = [], 0, 0
