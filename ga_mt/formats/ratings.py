"""A user's ratings of systems: a blind sheet, or a table of segment, system and score."""

import logging
import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from ga_mt.errors import InputError
from ga_mt.formats.sheets import could_be, read_sheet, whole_number, words_of
from ga_mt.segment import Result, Segment

_LOG = logging.getLogger("ga_mt")
SHEET_SEGMENTS = 36
SHEET_COLUMNS = ("segment", "source", "translation", "score (0 to 100, higher is better)")
_SEGMENT_COLUMNS = ("segment", "seg", "seg_id", "segment_id", "line")
_ENDINGS = r"(\.[a-z]{1,5})*"
"""A file's ending has no digits, so GPT-4.1 is not GPT-4."""


def sheet_rows(results: Iterable[Result], count: int, seed: int) -> Iterator[dict[str, Any]]:
    """Rows for one segment from each of `count` stretches of the test set."""
    usable = [
        (result.index + 1, result.source, sorted(texts.values()))
        for result in results
        if len(texts := {words_of(text): text for text in result.systems.values()}) > 1
        and result.source.strip()
    ]
    if not usable:
        raise InputError(
            "a sheet needs systems whose translations differ, and this run's records have none; "
            "translate again, with --candidates and a file for each system"
        )
    generator, count, rows = random.Random(seed), min(count, len(usable)), []
    # In the order of their reversed bits, the first few stretches are evenly spread as well.
    for at in sorted(range(count), key=lambda at: f"{at:b}"[::-1]):
        stretch = usable[at * len(usable) // count : (at + 1) * len(usable) // count]
        number, source, shown = generator.choice(stretch)
        rows += [(number, source, text, "") for text in generator.sample(shown, len(shown))]
    return (dict(zip(SHEET_COLUMNS, row, strict=True)) for row in rows)


def read_ratings(path: str | Path, segments: Sequence[Segment]) -> dict[int, dict[str, float]]:
    """By a segment's index, the mean score of each rated system. Higher is better."""
    unnamed = ("segment", "system", "score")
    rows, is_lossy = read_sheet(str(path), "score", _SEGMENT_COLUMNS, unnamed)
    by_number = {segment.index + 1: segment for segment in segments}
    systems = dict.fromkeys(c.origin for s in segments for c in s.candidates if c.origin)
    scores = defaultdict[int, dict[str, list[float]]](dict)
    skipped = []
    for place, cells in rows:
        if not cells.get("score", "").strip():
            continue
        number = next((cells[name] for name in _SEGMENT_COLUMNS if name in cells), "")
        if not (segment := by_number.get(whole_number(number) or 0)):
            raise InputError(
                f"{place}: the segment is {number!r}; write its line number in the source, "
                f"from 1 to {len(segments)}"
            )
        score = score_in(cells["score"], place)
        if "system" in cells:
            rated, what = _named(cells["system"].strip(), systems), repr(cells["system"])
        else:
            rated, what = _authors(cells, segment, is_lossy, place), "this translation"
            if score > 100:
                raise InputError(f"{place}: the score is {score:g}, and the scale ends at 100")
        if not rated:
            skipped.append(f"{place}: the run has no system for {what}")
        for system in rated:
            scores[segment.index].setdefault(system, []).append(score)
    if not scores:
        known = f"its systems are {', '.join(systems)}" if systems else "no candidate has a name"
        raise InputError(f"{skipped[0]}; {known}" if skipped else f"{path}: no score is filled in")
    if len(groups := _groups(scores.values())) > 1:
        fault = (
            f"{path}: no segment has ratings of both ({groups[0]}) and ({groups[1]}), so these "
            "groups of systems cannot be compared; rate all the translations of some segments"
        )
        # A blind sheet may be left off anywhere, and does not show its rater the systems.
        if any("system" in cells for _, cells in rows):
            raise InputError(fault)
        _LOG.warning("%s", fault)
    if skipped:
        _LOG.warning("%s; skipped %d such rating(s)", skipped[0], len(skipped))
    return {at: {name: fmean(own) for name, own in scores[at].items()} for at in sorted(scores)}


def _groups(segments: Iterable[Collection[str]]) -> list[str]:
    """The systems that shared segments link. A segment's sole rating compares nothing."""
    groups: list[set[str]] = []
    for rated in (set(systems) for systems in segments if len(systems) > 1):
        joined = rated.union(*(group for group in groups if group & rated))
        groups = [*(group for group in groups if not group & rated), joined]
    return [", ".join(sorted(group)) for group in groups]


def score_in(cell: str, place: str) -> float:
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace(",", ".").strip("' \t%")
    if not re.fullmatch(r"[-+]?(\d{1,15}\.?\d*|\.\d+)([eE][-+]?\d\d?)?", text):
        raise InputError(f"{place}: the score is {cell!r}; write a number")
    return float(text)


def _named(name: str, systems: Collection[str]) -> list[str]:
    """A system may be named as its file, with or without the ending."""
    if name in systems:
        return [name]
    pairs = {system: sorted([system, Path(name).name], key=len) for system in systems}
    found = [s for s, (a, b) in pairs.items() if re.fullmatch(re.escape(a) + _ENDINGS, b, re.I)]
    return found if len(found) == 1 else []


def _authors(cells: Mapping[str, str], segment: Segment, is_lossy: bool, place: str) -> list[str]:
    """The systems whose translation a row of the blind sheet shows."""
    if "translation" not in cells:
        raise InputError(f'{place}: a rating needs a column "system" or "translation"')
    source, shown = words_of(cells.get("source", "")), words_of(cells["translation"])
    if source and not could_be(source, words_of(segment.source), is_lossy):
        raise InputError(
            f"{place}: this is not the source of segment {segment.index + 1}; was it changed, or "
            "is the sheet of another test set?"
        )
    texts = {c.origin: words_of(c.text) for c in reversed(segment.candidates) if c.origin}
    found = {text for text in texts.values() if could_be(shown, text, is_lossy)}
    if len(found := found & {shown} or found) > 1:
        raise InputError(f"{place}: this translation has lost letters; save the sheet as UTF-8")
    return [system for system, text in texts.items() if text in found]
