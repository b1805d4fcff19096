"""Tables of systems by metrics, each tested against the first system."""

import dataclasses
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from tabulate import tabulate

from ga_mt.analysis.significance import FEWEST_FOR_SIGNIFICANCE

TABLE_FORMATS = {"text": "simple", "markdown": "github", "latex": "latex_booktabs"}
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$]")


@dataclass(frozen=True)
class Score:
    score: float
    """For a string metric, the corpus score; for the others, the mean over segments."""
    signature: str
    segments: list[float]
    higher_is_better: bool


@dataclass(frozen=True)
class ComparedScore(Score):
    """With its `difference` from the first system's, and that difference's 95% `interval` and
    two-sided `p` from a paired bootstrap. They are None where there is nothing to test."""

    difference: float | None = None
    interval: list[float] | None = None
    p: float | None = None


def markdown_text(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", " ".join(text.splitlines()))


def systems_table(systems: Mapping[str, Mapping[str, ComparedScore]], format: str) -> str:
    if format == "json":
        plain = {
            n: {m: dataclasses.asdict(s) for m, s in row.items()} for n, row in systems.items()
        }
        return json.dumps(plain)

    def literal(text: str) -> str:
        """tabulate escapes for LaTeX, but not for Markdown."""
        return markdown_text(text) if format == "markdown" else " ".join(text.splitlines())

    first = next(iter(systems.values()))
    digits = {metric: 2 if abs(found.score) >= 10 else 4 for metric, found in first.items()}
    rows = [
        [literal(name), *(_cell(found, digits[metric]) for metric, found in scores.items())]
        for name, scores in systems.items()
    ]
    headers = ["system", *map(literal, first)]
    table = tabulate(rows, headers, TABLE_FORMATS[format], disable_numparse=True)
    notes = [f"{metric}: {found.signature}" for metric, found in first.items()]
    if len(systems) > 1:
        is_tested = len(next(iter(first.values())).segments) >= FEWEST_FOR_SIGNIFICANCE
        test = (
            "its 95% interval and p (paired bootstrap)" if is_tested else "too few segments to test"
        )
        notes.insert(0, f"In brackets: the difference from the first system; {test}.")
    bullet = {"text": "", "markdown": "- ", "latex": "% "}[format]
    return "\n".join([table, "", *(bullet + literal(note) for note in notes)])


def _cell(found: ComparedScore, digits: int) -> str:
    parts = [] if found.difference is None else [f"{found.difference:+.{digits}f}"]
    if found.interval:
        parts += [" to ".join(f"{end:+.{digits}f}" for end in found.interval), f"p = {found.p:.3f}"]
    return f"{found.score:.{digits}f}" + (f" ({'; '.join(parts)})" if parts else "")
