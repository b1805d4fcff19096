"""`ga-mt score`."""

import json
from argparse import Namespace
from collections.abc import Mapping

from tabulate import tabulate

from ga_mt.analysis.paper_table import markdown_text
from ga_mt.analysis.systems import ComparedScore, Score
from ga_mt.api.scoring import score_systems
from ga_mt.cli.inputs import name_and_path, read_systems
from ga_mt.cli.options import settings_from
from ga_mt.cli.outputs import write

_STYLES = {"text": ("simple", ""), "markdown": ("github", "- "), "latex": ("latex_booktabs", "% ")}
"""For each format, tabulate's name for it, and what a note begins with."""


def run_score(arguments: Namespace) -> None:
    settings, format = settings_from(arguments), arguments.format
    systems = [name_and_path(given) for given in arguments.translations]
    given = read_systems(arguments, settings, systems, system_name=arguments.system_name)
    name, first = next(iter(given.items()))
    found = score_systems(
        {name: submission.translations for name, submission in given.items()},
        arguments.languages,
        arguments.metrics,
        sources=first.sources,
        references=first.references,
        settings=settings,
    )
    if format == "json":
        alone = {m: {k: vars(s)[k] for k in Score.__annotations__} for m, s in found[name].items()}
        text = json.dumps(found if len(found) > 1 else alone, default=vars)
    elif format == "text" and len(found) == 1:
        rows = [(metric, own.score, own.signature) for metric, own in found[name].items()]
        text = tabulate(rows, tablefmt="plain", floatfmt=".4f")
    else:
        text = _comparison(found, format)
    write(arguments, [text, "\n"])


def _comparison(systems: Mapping[str, Mapping[str, ComparedScore]], format: str) -> str:
    def literal(text: str) -> str:
        """tabulate escapes for LaTeX, but not for Markdown."""
        return markdown_text(text) if format == "markdown" else " ".join(text.splitlines())

    (first, *others), (style, bullet) = systems.values(), _STYLES[format]
    digits = [2 if abs(found.score) >= 10 else 4 for found in first.values()]
    rows = [[literal(name), *map(_cell, own.values(), digits)] for name, own in systems.items()]
    table = tabulate(rows, ["system", *map(literal, first)], style, disable_numparse=True)
    notes = [f"{metric}: {found.signature}" for metric, found in first.items()]
    if others:
        test = "its 95% interval and p (paired bootstrap)"
        test = test if any(s.interval for s in others[0].values()) else "too few segments to test"
        notes.insert(0, f"In brackets: the difference from the first system; {test}.")
    return "\n".join([table, "", *(bullet + literal(note) for note in notes)])


def _cell(found: ComparedScore, digits: int) -> str:
    parts = [] if found.difference is None else [f"{found.difference:+.{digits}f}"]
    if found.interval:
        parts += [" to ".join(f"{end:+.{digits}f}" for end in found.interval), f"p = {found.p:.3f}"]
    return f"{found.score:.{digits}f}" + (f" ({'; '.join(parts)})" if parts else "")
