"""Find input systems that are broken as a whole, or on some lines, before they vote."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, pairwise
from statistics import fmean
from typing import Any

import ftfy
import regex
from ftfy.badness import is_bad
from rapidfuzz.distance import Indel

from ga_mt.languages import Language, LanguagePair
from ga_mt.segment import Candidate, Segment
from ga_mt.text.language_id import other_language

Lines = Mapping[int, str]
"""One system's translations, by segment. Blank ones are left out."""

_FEWEST_LINES = 3
"""Fewer say nothing about a system as a whole."""
_ENOUGH_LINES = 200
_MOST_PEERS = 10
_LANGUAGE_SAMPLES = 5
_UNRELATED = 0.25
"""Two translations of one source nearly always share more of their words than this."""
_SHORTEST_SLIP = 4

_WORDS = re.compile(r"\w+").findall
_SUBWORD_MARK = re.compile(r"@@(?<=\w@@)(?: |$)|▁|##(?<=\w ##)\w|￭").search
# UTF-8's lead and continuation bytes, as single-byte encodings show them. ftfy is far slower.
_MAY_BE_MOJIBAKE = re.compile(r"[\xc2-\xefРС][^\0-\x7fa-zа-яß-ÿ]|[ÂÃ] ").search
_HAS_MARK = regex.compile(r"[,.](?: |$)|\p{Han} ?\p{Han}").search
_IS_TOKENISED = regex.compile(r"\w [,.](?: (?!\.)|$)|\p{Han} \p{Han}+ \p{Han}+ \p{Han}").search


@dataclass(frozen=True)
class Finding:
    system: str
    problem: str
    first: int | None
    """The first segment that shows it, if any is at fault."""
    left_out: tuple[int, ...] | None = ()
    """The segments in which the system's text is not used; None for all."""

    @property
    def consequence(self) -> str:
        if self.left_out is None:
            return "; the system is left out (--no-health-check keeps it)"
        return f"; {len(self.left_out)} of its segments are left out" if self.left_out else ""


def healthy(segment: Segment, findings: Sequence[Finding]) -> list[Candidate]:
    """The segment's candidates without the bad ones, unless no others have any text."""
    bad = {f.system for f in findings if f.left_out is None or segment.index in f.left_out}
    kept = [candidate for candidate in segment.candidates if candidate.origin not in bad]
    return kept if any(c.text.strip() for c in kept) else list(segment.candidates)


def in_one_form(candidates: list[Candidate]) -> list[Candidate]:
    """With decomposed Unicode composed, unless all of them are decomposed."""
    texts = [_composed(candidate.text) for candidate in candidates]
    if sum(t != c.text for t, c in zip(texts, candidates, strict=True)) in (0, len(texts)):
        return candidates
    return [replace(c, text=text) for c, text in zip(candidates, texts, strict=True)]


def _composed(text: str) -> str:
    """Only where that joins letters and accents: NFC would also split some Hindi letters."""
    joined = unicodedata.normalize("NFC", text)
    return joined if len(joined) < len(text) else text


def lines_by_system(segments: Sequence[Segment]) -> dict[str, dict[int, str]]:
    """Of a system's several candidates for a segment, the first."""
    systems: dict[str, dict[int, str]] = {}
    for segment in segments:
        for candidate in segment.candidates:
            lines = systems.setdefault(candidate.origin, {})
            if candidate.text.strip() and segment.source.strip():
                lines.setdefault(segment.index, candidate.text)
    return systems


def looks_reversed(segments: Sequence[Segment], languages: LanguagePair) -> bool:
    sources = {s.index: s.source for s in segments if s.source.strip()}
    found = _other_language(sources, languages.source)
    return found is not None and found[0] == languages.target.code


class HealthCheck:
    def __init__(self, segments: Sequence[Segment], languages: LanguagePair) -> None:
        self._segments = segments
        self._languages = languages
        self._systems = {n: lines for n, lines in lines_by_system(segments).items() if lines}
        units = _WORDS if languages.target.uses_spaces else pairwise
        self._words = lru_cache(4 * _MOST_PEERS)(lambda text: set(units(text.casefold())))

    def findings(self) -> list[Finding]:
        found = {name: list(self._alone(name, lines)) for name, lines in self._systems.items()}
        sound = [name for name in found if all(f.left_out is not None for f in found[name])]
        findings = [finding for own in found.values() for finding in own]
        if not sound:
            # With nothing better to use, the user can only be told.
            return [Finding(f.system, f.problem, f.first) for f in findings]
        return findings + list(self._slips(sound))

    def _alone(self, name: str, lines: Lines) -> Iterator[Finding]:
        def where(holds: Callable[[str], object], among: Iterable[int] = lines) -> list[int]:
            """What the source has too is no fault of the system."""
            return [at for at in among if holds(lines[at]) and not holds(self._source(at))]

        def is_usual(bad: Sequence[int], among: int, share: float = 0.5) -> bool:
            return len(bad) >= max(_FEWEST_LINES, share * among)

        copies = [at for at, text in lines.items() if text == self._source(at)]
        copies = [at for at in copies if len(self._source(at).split()) > 3 or len(lines[at]) > 30]
        if self._languages.source != self._languages.target and is_usual(copies, len(lines)):
            yield Finding(name, "it is the source text", copies[0], None)
            return
        accented = sum(not text.isascii() for text in lines.values())
        for problem, bad, among, share in (
            ("it holds subword marks", where(_SUBWORD_MARK), len(lines), 0.1),
            ("it holds mojibake", where(_is_mojibake), accented, 0.5),
        ):
            if is_usual(bad, among, share):
                yield Finding(name, problem, bad[0], None)
                return
            if bad:
                yield Finding(name, problem, bad[0], tuple(bad))
        if found := _other_language(lines, self._languages.target):
            wanted = self._languages.target.name
            problem = f"it looks like {Language.parse(found[0]).name}, not {wanted}"
            yield Finding(name, problem, found[1], None)
            return
        marked = list(islice((at for at in lines if _HAS_MARK(lines[at])), _ENOUGH_LINES))
        if is_usual(spaced := where(_IS_TOKENISED, marked), len(marked)):
            yield Finding(name, "it is tokenised", spaced[0], None)
        if is_usual(split := where(lambda text: _composed(text) != text), accented):
            yield Finding(name, "its Unicode is decomposed, and is read as composed", split[0])
        same = [at for at, text in lines.items() if text in self._segments[at].references]
        if is_usual(same, len(lines), 0.9):
            problem = "it is a reference too, so scores against it mean nothing"
            yield Finding(name, problem, None)

    def _source(self, index: int) -> str:
        return self._segments[index].source

    def _slips(self, names: Sequence[str]) -> Iterator[Finding]:
        """A stretch that resembles no other system. Between two systems that is mutual, so the
        stretch must also fit the source's lengths worse than the others do."""
        unrelated: dict[str, dict[int, bool]] = {name: {} for name in names}
        for at in range(len(self._segments)):
            present = [name for name in names if at in self._systems[name]]
            for name in present if len(present) > 1 else ():
                peers = (other for other in present[:_MOST_PEERS] if other != name)
                texts = (self._systems[peer][at] for peer in peers)
                own = self._words(self._systems[name][at])
                unrelated[name][at] = not any(_overlap(own, self._words(t)) for t in texts)
        for name in names:
            bad: list[int] = []
            for stretch in _stretches(unrelated[name]):
                misfits = [self._misfit(peer, stretch) for peer in names[:_MOST_PEERS]]
                if self._misfit(name, stretch) > 1.5 * min(misfits) + 0.05:
                    bad += stretch
            if bad:
                left_out = None if 5 * len(bad) >= len(self._systems[name]) else tuple(bad)
                problem = "it has slipped out of line with the source"
                yield Finding(name, problem, self._start_of_slip(name, bad[0], names), left_out)

    def _start_of_slip(self, name: str, first: int, names: Sequence[str]) -> int:
        """Neighbouring sentences can be alike enough to hide a slip's first lines."""
        own, peer = self._systems[name], self._systems[next(n for n in names if n != name)]

        def likeness(at: int, other: int) -> float:
            return Indel.normalized_similarity(own.get(at, ""), peer.get(other, ""))

        while (at := first - 1) >= 0 and (
            max(likeness(at, at - 1), likeness(at, at + 1)) > likeness(at, at)
        ):
            first = at
        return first

    def _misfit(self, name: str, stretch: Sequence[int]) -> float:
        """How far its lengths stray from a constant multiple of the source's."""
        lines = self._systems[name]
        ratios = [
            math.log((len(lines[at]) + 5) / (len(self._source(at)) + 5))
            for at in stretch
            if at in lines
        ]
        if len(ratios) < _SHORTEST_SLIP:
            return math.inf
        mean = fmean(ratios)
        return fmean(abs(ratio - mean) for ratio in ratios)


def _overlap(first: set[Any], second: set[Any]) -> bool:
    return 2 * len(first & second) >= _UNRELATED * (len(first) + len(second))


def _stretches(flags: Mapping[int, bool]) -> Iterator[list[int]]:
    """Runs in which flagged segments outnumber the others by enough, each cut at its peak."""
    run: list[int] = []
    lead = peak = end = 0
    for at, is_flagged in flags.items():
        run.append(at)
        lead += 1 if is_flagged else -1
        if lead > peak:
            peak, end = lead, len(run)
        if lead <= max(0, peak - 2 * _SHORTEST_SLIP):
            if peak >= _SHORTEST_SLIP:
                yield run[:end]
            run, lead, peak = [], 0, 0
    if peak >= _SHORTEST_SLIP:
        yield run[:end]


def _is_mojibake(text: str) -> bool:
    return bool(_MAY_BE_MOJIBAKE(text)) and is_bad(text) and ftfy.fix_encoding(text) != text


def _other_language(lines: Lines, expected: Language) -> tuple[str, int] | None:
    """The language of most of a few passages from all over the text, and where the first starts."""
    places = list(lines)
    if len(places) < _FEWEST_LINES:
        return None
    starts = range(0, len(places), math.ceil(len(places) / _LANGUAGE_SAMPLES))
    guesses = [
        other_language(" ".join(lines[at] for at in places[start : start + 5]), expected)
        for start in starts
    ]
    [(found, count)] = Counter(guesses).most_common(1)
    is_usual = found and 2 * count > len(guesses)
    return (found, places[starts[guesses.index(found)]]) if found and is_usual else None
