"""Find input systems that are broken as a whole, or on some lines, before the search."""

import math
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import regex

from ga_mt.candidates.slips import Lines, SlipSearch
from ga_mt.errors import InputError
from ga_mt.formats.contents import Locate
from ga_mt.languages import Language, LanguagePair
from ga_mt.runner.manifest import Manifest, digest
from ga_mt.segment import Candidate, Segment
from ga_mt.text.language_id import other_language

_FEWEST_LINES = 3
"""Fewer lines say nothing about a system as a whole."""
_ENOUGH_LINES = 200
_MOST_UNNAMED = 16
_LANGUAGE_SAMPLES = 5

_SUBWORD_MARK = re.compile(r"@@(?<=\w@@)(?: |$)|▁|##(?<=\w ##)\w|￭").search
# UTF-8's lead and continuation bytes, as single-byte encodings show them. ftfy is far slower.
# A lead byte from à on has two continuation bytes, which Czech "ář" lacks.
_TAIL = r"[^\0-\x7fa-zа-яß-ÿ]"
_MAY_BE_MOJIBAKE = re.compile(rf"[Â-ïРС](?:€|(?<![à-ï]){_TAIL}|{_TAIL}{{2}}|(?<=[ÂÃ]) )").search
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

    def leaves_out(self, index: int) -> bool:
        if self.left_out is None:
            return True
        at = bisect_left(self.left_out, index)
        return index in self.left_out[at : at + 1]

    @property
    def consequence(self) -> str:
        if self.left_out is None:
            return "; the system is left out (--no-health-check keeps it)"
        return f"; {len(self.left_out)} of its segments are left out" if self.left_out else ""


def fingerprints(checked: Sequence[Segment], count: int) -> str:
    """A short hash of each segment, by which a later run knows what has been checked."""
    rows = {s.index: [s.source, *((c.origin, c.text) for c in s.candidates)] for s in checked}
    return " ".join(digest([rows[at]])[:12] if at in rows else "-" for at in range(count))


def saved_findings(run: Manifest, checked: str) -> list[Finding] | None:
    """Return another run's findings if it checked these segments, and maybe others."""
    whole, part = (run.get("health_checked") or "").split(), checked.split()
    if not set(part) <= set(whole):
        return None
    saved = (Finding(**fields) for fields in run["health"])
    findings = [f if f.left_out is None else replace(f, left_out=tuple(f.left_out)) for f in saved]
    if whole == part:
        return findings
    kept = [replace(finding, first=None) for finding in findings if finding.left_out is None]
    for finding in findings:
        bad = {whole[index] for index in finding.left_out or ()}
        if left_out := tuple(index for index, own in enumerate(part) if own in bad):
            kept.append(replace(finding, first=left_out[0], left_out=left_out))
    return kept


def healthy(segment: Segment, findings: Sequence[Finding]) -> list[Candidate]:
    """Return the segment's candidates without the bad ones, unless no others have any text."""
    bad = {finding.system for finding in findings if finding.leaves_out(segment.index)}
    kept = [c for at, c in enumerate(segment.candidates) if not bad & {c.origin, _name(c, at)}]
    return kept if any(c.text.strip() for c in kept) else list(segment.candidates)


def _name(candidate: Candidate, place: int) -> str:
    """A program may list its systems' texts in one order, and name none."""
    return candidate.origin or f"#{place + 1}"


def in_one_form(candidates: list[Candidate]) -> list[Candidate]:
    """Compose decomposed Unicode, unless all the candidates are decomposed."""
    texts = [_composed(candidate.text) for candidate in candidates]
    if sum(t != c.text for t, c in zip(texts, candidates, strict=True)) in (0, len(texts)):
        return candidates
    return [replace(c, text=text) for c, text in zip(candidates, texts, strict=True)]


def _composed(text: str) -> str:
    """Compose only where that joins letters and accents, since NFC splits some Hindi letters."""
    joined = unicodedata.normalize("NFC", text)
    return joined if len(joined) < len(text) else text


def looks_reversed(segments: Sequence[Segment], languages: LanguagePair) -> bool:
    sources = {s.index: s.source for s in segments if s.source.strip()}
    found = _other_language(sources, languages.source)
    return found is not None and found[0] == languages.target.code


class HealthCheck:
    def __init__(self, segments: Sequence[Segment], languages: LanguagePair) -> None:
        self._segments = {segment.index: segment for segment in segments}
        self._is_sample = len(segments) <= max(self._segments, default=-1)
        self._languages = languages
        self._sources = {s.index: s.source for s in segments if s.source.strip()}

    def _systems(self, findings: Sequence[Finding] = ()) -> dict[str, dict[int, str]]:
        """Map each system to its first candidate for each segment, unless that is left out."""
        systems: dict[str, dict[int, str]] = {}
        for at in self._sources:
            bad = {finding.system for finding in findings if finding.leaves_out(at)}
            for place, c in enumerate(self._segments[at].candidates):
                name = _name(c, place)
                if c.text.strip() and name not in bad and (c.origin or place < _MOST_UNNAMED):
                    systems.setdefault(name, {}).setdefault(at, c.text)
        return systems

    def findings(self, locate: Locate) -> list[Finding]:
        """Refuses the input if a segment would be left with another segment's translation."""
        systems = self._systems()
        findings = [f for name, lines in systems.items() for f in self._alone(name, lines)]
        if {f.system for f in findings if f.left_out is None} == systems.keys():
            # With nothing better to use, the user can only be told.
            findings = [Finding(f.system, f.problem, f.first) for f in findings]
        return findings + list(self._slips(findings, locate))

    def _alone(self, name: str, lines: Lines) -> Iterator[Finding]:
        def where(holds: Callable[[str], object], among: Iterable[int] = lines) -> list[int]:
            """What the source has too is no fault of the system."""
            return [at for at in among if holds(lines[at]) and not holds(self._sources[at])]

        def is_usual(bad: Sequence[int], among: int, share: float = 0.5) -> bool:
            return len(bad) >= max(_FEWEST_LINES, share * among)

        copies = [at for at, text in lines.items() if text == self._sources[at]]
        copies = [at for at in copies if len(self._sources[at].split()) > 3 or len(lines[at]) > 30]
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

    def _slips(self, findings: Sequence[Finding], locate: Locate) -> Iterator[Finding]:
        systems, uses_spaces = self._systems(findings), self._languages.target.uses_spaces
        slips = SlipSearch(self._sources, systems, uses_spaces=uses_spaces).slips()
        if slips.unsettled:
            first, suspect = slips.unsettled
            raise InputError(
                f"{locate(None, first)}: from about here, the source and {locate(suspect, None)} "
                "have slipped out of line, and no other system is known to be in line; look for a "
                "lost or added line, or give --no-health-check"
            )
        wrong = {name: own.keys() & slips.by_system.get(name, ()) for name, own in systems.items()}
        sound = [name for name in systems if 5 * len(wrong[name]) < len(systems[name])]
        covered = {at for name in sound for at in systems[name].keys() - wrong[name]}
        for name, first in slips.starts.items():
            is_needed = name in sound or not systems[name].keys() <= covered
            # A sample cannot show on which lines a slip starts and ends.
            left_out = tuple(sorted(wrong[name])) if is_needed and not self._is_sample else None
            yield Finding(name, "it has slipped out of line with the source", first, left_out)


def _is_mojibake(text: str) -> bool:
    if not _MAY_BE_MOJIBAKE(text):
        return False
    import ftfy.badness

    return ftfy.badness.is_bad(text) and ftfy.fix_encoding(text) != text


def _other_language(lines: Lines, expected: Language) -> tuple[str, int] | None:
    """If most of a few passages from all over the text are in another language, return that
    language and the segment at which the first such passage starts."""
    places = list(lines)
    if len(places) < _FEWEST_LINES:
        return None
    starts = range(0, len(places), math.ceil(len(places) / _LANGUAGE_SAMPLES))
    guesses = [
        other_language(" ".join(lines[at] for at in places[start : start + 5]), expected)
        for start in starts
    ]
    [(found, count)] = Counter(guesses).most_common(1)
    is_usual = 2 * count > len(guesses)
    return (found, places[starts[guesses.index(found)]]) if found and is_usual else None
