"""Files of quality scores, with a line for each candidate."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, stem_of
from ga_mt.text.decoding import display_name, read_lines

# comet-score prints such a line for each segment, and then one for the system.
_COMET_LINE = re.compile(r".*?\t(Segment \d+\t)?score: (\S+)")


def paired_with(files: Sequence[str], score_files: Sequence[str]) -> list[str]:
    """A score file for each file: by name if the names tell, and otherwise by order."""
    if len(score_files) != len(files):
        raise InputError(
            f"--quality names {len(score_files)} file(s), but needs one for each of the "
            f"{len(files)} that hold candidates"
        )
    by_stem = {stem_of(path): path for path in score_files}
    named = [by_stem.get(stem_of(f)) or by_stem.get(f.rpartition("/")[2], "") for f in files]
    return named if sorted(named) == sorted(score_files) else list(score_files)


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
