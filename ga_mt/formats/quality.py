"""Files of quality scores, with a line for each candidate."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, Notices, stem_of
from ga_mt.text.decoding import display_name, read_lines

# comet-score prints such a line for each segment, and then one for the system.
_COMET_LINE = re.compile(r".*?\t(Segment \d+\t)?score: (\S+)")
_WORDS = re.compile(r"[^\W_]+").findall
_LETTERS_OR_DIGITS = re.compile(r"[^\W\d_]+|\d+").findall


def paired_with(files: Sequence[str], score_files: Sequence[str], notices: Notices) -> list[str]:
    """A score file for each file: by name, or by order if no name speaks against that."""
    if len(score_files) != len(files):
        raise InputError(
            f"--quality names {len(score_files)} file(s), but needs one for each of the "
            f"{len(files)} that hold candidates"
        )
    if len(files) == 1:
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
    for ours, theirs in names + hints:
        for file, path, own, other in zip(files, score_files, ours, theirs, strict=True):
            if own != other:
                raise InputError(
                    f"cannot tell whether {path} holds the scores of {file}, since the names and "
                    f"the order disagree; name each --quality file after its system, such as "
                    f"{stem_of(file)}.qe"
                )
    pairs = ", ".join(f"{p} with {file}" for file, p in zip(files, score_files, strict=True))
    notices.warn("--quality", f"the names do not match, so pairing by order: {pairs}")
    return list(score_files)


def with_scores(file: Contents, path: str) -> Contents:
    scores = _read_scores(path)
    filled = sum(len(entry.candidates) for entry in file.entries[: file.filled])
    total = sum(len(entry.candidates) for entry in file.entries)
    if not filled <= len(scores) <= total:
        name = display_name(path)
        raise InputError(
            f"{name} has {len(scores)} scores, but {file.name} has {filled} candidates"
        )
    unused = iter(scores)
    entries = [
        replace(e, candidates=tuple(replace(c, quality=next(unused, None)) for c in e.candidates))
        for e in file.entries
    ]
    return replace(file, entries=entries)


def _read_scores(path: str) -> list[float | None]:
    """A blank line is for a blank candidate."""
    scores: list[float | None] = []
    for number, line in enumerate(read_lines(path), 1):
        found = _COMET_LINE.fullmatch(line)
        if found and not found[1]:
            continue
        try:
            score = float(found[2] if found else line) if line.strip() else None
        except ValueError:
            score = math.nan
        if score is not None and not math.isfinite(score):
            raise InputError(f"{display_name(path)}, line {number}: {line[:40]!r} is not a score")
        scores.append(score)
    while scores and scores[-1] is None:
        scores.pop()
    return scores


def require_scores(file: Contents) -> None:
    for at, entry in enumerate(file.entries):
        if any(c.quality is None and c.text.strip() for c in entry.candidates):
            place = f"line {at + 1}" if file.format in ("plain", "jsonl") else file.describe(at)
            raise InputError(
                f'{file.name}, {place}: --trust given needs a number under "quality" for each '
                "candidate, or its score in a --quality file"
            )
