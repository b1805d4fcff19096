"""Files of quality scores: a number on each line, comet-score's log, or MetricX's JSON Lines."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from unicodedata import normalize

from ga_mt.errors import InputError
from ga_mt.formats import jsonl
from ga_mt.formats.contents import Contents, Notices, Rows, stem_of
from ga_mt.segment import Candidate
from ga_mt.text.decoding import display_name, read_lines

# A progress bar may have left its text, and a carriage return, before the file's name.
_COMET_LINE = re.compile(r"(?:.*\r)?([^\t\r]*)\tSegment (\d{1,9})\tscore: (\S+)\s*").fullmatch
_WORDS = re.compile(r"[^\W_]+").findall
_LETTERS_OR_DIGITS = re.compile(r"[^\W\d_]+|\d+").findall


@dataclass(frozen=True, eq=False)
class _Column:
    """A file's scores for one system. A blank line, which is None, is for a blank candidate."""

    path: str
    scores: list[float | None]
    system: str = ""
    """The file of translations that comet-score names."""

    def __str__(self) -> str:
        return display_name(self.path) + (f" (of {self.system})" if self.system else "")


class ScoreFiles:
    """Gives the candidates in `files` their scores, each by what its score file says of it."""

    def __init__(
        self, files: Sequence[str], paths: Sequence[str], sign: int, notices: Notices
    ) -> None:
        """`sign` is -1 if lower is to be better. A tool's own output is turned that way."""
        self._files, self._sign, self._notices = files, sign, notices
        self._columns: list[_Column] = []
        self._by_text: dict[tuple[str, ...], float] = {}
        directions = {self._read(path): display_name(path) for path in paths}
        if len(directions) > 1:
            raise InputError(
                f"lower scores are better in {directions[-1]}, but higher ones in {directions[1]}; "
                "score every system with one metric, and give --trust given:lower for MetricX"
            )

    def _read(self, path: str) -> int:
        """Return -1 if lower scores are better in the file, and otherwise 1."""
        lines, name = read_lines(path), display_name(path)
        placed = [(f"{name}, line {number}", line) for number, line in enumerate(lines, 1)]
        if logged := [(place, found) for place, line in placed if (found := _COMET_LINE(line))]:
            systems: dict[str, list[float | None]] = {}
            for place, found in logged:
                own = systems.setdefault(found[1], [])
                if int(found[2]) != len(own):
                    raise InputError(f"{place}: segment {len(own)} of {found[1]} should come here")
                own.append(self._sign * _score(found[3], place))
            self._columns += [_Column(path, own, system) for system, own in systems.items()]
            return 1
        if "".join(lines).lstrip().startswith("{"):
            for place, record in jsonl.records(lines, name):
                text = jsonl.text_in(record, ["hypothesis"], place)
                if text is None or "prediction" not in record:
                    raise InputError(f'{place}: MetricX writes a "hypothesis" and a "prediction"')
                key = _key(jsonl.text_in(record, ["source"], place) or "", text)
                self._by_text[key] = -self._sign * _score(str(record["prediction"]), place)
            return -1
        scores = [_score(line, place) if line.strip() else None for place, line in placed]
        while scores and scores[-1] is None:
            scores.pop()
        self._columns.append(_Column(path, scores))
        return self._sign

    def _named(self, names: Sequence[str]) -> dict[str, _Column]:
        """Pair each name with the logged file that is most like it, if that holds both ways."""
        likeness = {(n, c): _likeness(n, c.system) for n in names for c in self._columns}
        return {
            name: column
            for (name, column), own in likeness.items()
            if own
            and all(own > likeness[name, c] for c in self._columns if c is not column)
            and all(own > likeness[n, column] for n in names if n != name)
        }

    @cached_property
    def _of_files(self) -> dict[str, _Column]:
        named = self._named(self._files)
        files = [file for file in self._files if file not in named]
        rest = [c for c in self._columns if c not in named.values() and (files or not c.system)]
        if self._by_text and len(rest) < len(files):
            return named
        # A log that names another file counts only if it is itself named after its system.
        is_unnamed = not any(column.system for column in rest)
        paths = [column.path for column in rest]
        can_pair = len(files) == len(rest) == len(set(paths)) and (len(files) > 1 or not named)
        if not (is_unnamed or can_pair):
            held = ", ".join(map(str, rest))
            raise InputError(f"--quality has no scores of {files[0]}, but it has {held}")
        paths = paired_with(files, paths, self._notices, by_order=is_unnamed)
        by_path = {column.path: column for column in rest}
        return named | {file: by_path[path] for file, path in zip(files, paths, strict=True)}

    def by_position(self, file: Contents, path: str) -> Contents:
        if not self._columns:
            return file
        systems = list({c.origin: None for entry in file.entries for c in entry.candidates})
        # A system's name gets an ending, since its own dots are none.
        named = self._named([f"{system}.txt" for system in systems])
        if len(named) == len(systems) > 1:
            unused = {s: _unused(named[f"{s}.txt"], file, [s]) for s in systems}
        elif column := self._of_files.get(path):
            unused = dict.fromkeys(systems, _unused(column, file, systems))
        else:
            return file

        def scored(candidate: Candidate) -> Candidate:
            return replace(candidate, quality=next(unused[candidate.origin], None))

        entries = [replace(e, candidates=tuple(map(scored, e.candidates))) for e in file.entries]
        return replace(file, entries=entries)

    def completed(self, file: Contents, sources: Sequence[str], rows: Rows) -> Rows:
        """Add the scores that go by a candidate's text, and refuse a candidate that has none."""

        def scored(c: Candidate, at: int) -> Candidate:
            if self._by_text:
                found = (self._by_text.get(_key(source, c.text)) for source in (sources[at], ""))
                own = c.quality if self._columns else None
                c = replace(c, quality=next((q for q in found if q is not None), own))
            if c.quality is None and c.text.strip():
                unit = "line" if file.format in ("plain", "jsonl") else "segment"
                raise InputError(
                    f"{file.name}, {unit} {at + 1}: --trust given needs a number under "
                    f'"quality" for {c.text[:40]!r}, or its score in a --quality file'
                )
            return c

        return [tuple(scored(c, at) for c in row) for at, row in enumerate(rows)]


def _key(*texts: str) -> tuple[str, ...]:
    return tuple("".join(normalize("NFC", text).split()) for text in texts)


def _score(text: str, place: str) -> float:
    with suppress(ValueError):
        if math.isfinite(score := float(text)):
            return score
    raise InputError(f"{place}: {text[:40]!r} is not a score")


def _likeness(path: str, logged: str) -> float:
    """The parts in which two paths end alike. The stem alone counts a little less than the name."""
    ours, theirs = Path(path), Path(logged)
    ends = [[stem_of(own.name), *reversed(own.parent.parts)] for own in (ours.absolute(), theirs)]
    shared = sum(takewhile(bool, map(str.__eq__, *ends))) if logged else 0
    return shared and shared - 0.5 * (ours.name != theirs.name)


def _unused(column: _Column, file: Contents, systems: Sequence[str]) -> Iterator[float | None]:
    counts = [sum(c.origin in systems for c in entry.candidates) for entry in file.entries]
    if not (filled := sum(counts[: file.filled])) <= len(column.scores) <= sum(counts):
        raise InputError(
            f"{column} has {len(column.scores)} scores, but {file.name} has {filled} candidates"
        )
    return iter(column.scores)


def paired_with(
    files: Sequence[str], score_files: Sequence[str], notices: Notices, *, by_order: bool = True
) -> list[str]:
    """A score file for each file: by name, or `by_order` if no name speaks against that."""
    if len(score_files) != len(files):
        raise InputError(
            f"--quality names {len(score_files)} file(s), but needs one for each of the "
            f"{len(files)} that hold candidates"
        )
    if len(files) < 2:
        return list(score_files)
    stems = {stem_of(path) for path in files}

    def longest_stem(path: str) -> set[str]:
        words = f" {' '.join(_WORDS(Path(path).name))} "
        found = [stem for stem in stems if f" {' '.join(_WORDS(stem))} " in words]
        return {stem for stem in found if len(stem) == max(map(len, found))}

    def marks(parts: Callable[[str], set[str]]) -> list[list[frozenset[str]]]:
        """For both lists, the parts of each path that tell files apart in both."""
        sides = [list(map(parts, paths)) for paths in (files, score_files)]
        ours, theirs = (set.union(*side) - set.intersection(*side) for side in sides)
        return [[frozenset(own & ours & theirs) for own in side] for side in sides]

    names = [
        marks(lambda path: {stem_of(path)}),
        marks(longest_stem),
        marks(lambda path: set(_WORDS(path.casefold()))),
    ]
    for ours, theirs in names:
        by_mark = dict(zip(theirs, score_files, strict=True))
        if all(ours) and len(by_mark) == len(files) and by_mark.keys() == set(ours):
            return [by_mark[mark] for mark in ours]
    hints = [
        marks(lambda path: set(_LETTERS_OR_DIGITS(stem_of(path).casefold()))),
        marks(lambda path: {s for s in stems if len(s) > 2 and s.casefold() in path.casefold()}),
    ]
    cause = "the names and the order disagree" if by_order else "it names another file"
    for ours, theirs in names + hints:
        for file, path, own, other in zip(files, score_files, ours, theirs, strict=True):
            if own != other or not by_order:
                raise InputError(
                    f"cannot tell whether {path} holds the scores of {file}, since {cause}; "
                    f"name each --quality file after its system, such as {stem_of(file)}.qe"
                )
    pairs = ", ".join(f"{p} with {file}" for file, p in zip(files, score_files, strict=True))
    notices.warn("--quality", f"the names do not match, so pairing by order: {pairs}")
    return list(score_files)
