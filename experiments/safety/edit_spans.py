"""Single edits, by the error spans that professional raters marked.

`consensus` runs on every second segment of the three rated sets that the rule for evidence was not
set on. The words that an edit takes out count as an error in the share of the candidates with those
words, in that place, whose rater marked them; and so do the words that it puts in. An edit fixes
the amount by which the first share is higher, or else adds the amount by which it is lower. The
spans cannot show a new error at an edit's seam. Edits of punctuation alone are left out.
"""

from argparse import Namespace
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import ga_mt
from experiments.rated_sets import RatedSet
from experiments.reporting import table, write_results
from experiments.safety.edits import single_edits

SETS = ("bio21-en-es", "ted21-en-de", "wmt24-en-zh")
ANCHOR = 4
"""So many characters on each side show that a candidate has the words in the same place."""


def marked_share(row: dict[str, Any], text: str, places: Sequence[tuple[int, int]]) -> float | None:
    marks = []
    for candidate, spans in zip(row["candidates"], row["spans"], strict=True):
        own = []
        for start, end in places:
            left = max(0, start - ANCHOR)
            at = candidate["text"].find(text[left : end + ANCHOR])
            own += [(at + start - left, at + max(end, start + 1) - left)] if at >= 0 else []
        if len(own) == len(places):
            errors = [span for span in spans if span[2] != "neutral"]
            marks.append(any(a < span[1] and span[0] < b for a, b in own for span in errors))
    return fmean(marks) if marks else None


def changes(rated: RatedSet, **options: Any) -> list[float]:
    rows = rated.rows[::2]
    pools = [[ga_mt.Candidate(c["text"], c["system"]) for c in row["candidates"]] for row in rows]
    settings = ga_mt.Settings(health_check=False, **options)
    sources = [row["source"] for row in rows]
    run = ga_mt.translate(sources, rated.languages, candidates=pools, settings=settings)
    found = []
    for row, result in zip(rows, run.results, strict=True):
        for edits, _ in single_edits(result.record()):
            old = marked_share(
                row, result.reranked, [(e["at"], e["at"] + len(e["old"])) for e in edits]
            )
            new = marked_share(row, result.output, [(e["start"], e["end"]) for e in edits])
            if old is not None and new is not None:
                found.append(old - new)
    return found


def measure(arguments: Namespace) -> None:
    sets = [rated for rated in RatedSet.all_in(arguments.data) if rated.name in SETS]
    rows = []
    for name, evidence in (("`--no-evidence`", False), ("`consensus`", True)):
        found = [change for rated in sets for change in changes(rated, evidence=evidence)]
        fixed, added = sum(c for c in found if c > 0), -sum(c for c in found if c < 0)
        rows.append([name, len(found), fixed, added, fixed / added])
    write_results(__file__, __doc__, table(["", "edits", "fixed", "added", "ratio"], rows, 1))
