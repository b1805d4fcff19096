"""`ga-mt score` and `ga-mt table`, which score several systems' translations."""

import json
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial, reduce
from pathlib import Path
from typing import Any

from tabulate import tabulate

from ga_mt.analysis.paper_table import Table, markdown_text
from ga_mt.analysis.systems import ComparedScore, Score
from ga_mt.api.runs import run_as_input
from ga_mt.api.scoring import score_systems, table
from ga_mt.cli.inputs import check_paths, text_files
from ga_mt.cli.options import Arguments
from ga_mt.cli.outputs import write
from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents
from ga_mt.formats.detection import InputFile
from ga_mt.formats.inputs import read_submissions
from ga_mt.formats.plain import lines_for

_SET = "{set}"
_STYLES = {"text": ("simple", ""), "markdown": ("github", "- "), "latex": ("latex_booktabs", "% ")}
"""For each format, tabulate's name for it, and what a note begins with."""


def _name_and_path(given: str, test_set: str = _SET) -> tuple[str, str]:
    """Split [NAME=]FILE. Either may hold an equals sign, so the file that exists decides."""
    splits = [("", given), *((given[:i], given[i + 1 :]) for i, c in enumerate(given) if c == "=")]
    return next((s for s in splits if Path(s[1].replace(_SET, test_set)).exists()), splits[-1])


def _read_systems(
    arguments: Arguments, rows: Sequence[tuple[str, str]], every_row: bool = False, **options: Any
) -> dict[str, Any]:
    """Return arguments for `table`. Each of the `rows` is a name, and a file or run folder."""
    names, arguments.translations = zip(*rows, strict=True)
    languages, files = text_files(arguments)
    systems: list[InputFile | Contents] = []
    for file in files["translations"]:
        run = run_as_input(file.path, every_row=every_row) if Path(file.path).is_dir() else {}
        systems += run.values() or [file]
    names = tuple(run) if every_row and run else names
    source = next(iter(files["source"]), None)
    read = read_submissions(systems, languages, source, files["references"], names=names, **options)
    return vars(read) | {f: getattr(arguments, f) for f in ("languages", "metrics", "settings")}


def run_score(arguments: Arguments) -> None:
    systems = list(map(_name_and_path, arguments.translations))
    given = _read_systems(arguments, systems, system_name=arguments.system_name)
    del given["domains"]
    found, format = score_systems(**given), arguments.format
    first = next(iter(found.values()))
    if format == "json":
        alone = {m: {k: vars(s)[k] for k in Score.__annotations__} for m, s in first.items()}
        text = json.dumps(found if len(found) > 1 else alone, default=vars)
    elif format == "text" and len(found) == 1:
        rows = [(metric, own.score, own.signature) for metric, own in first.items()]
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
    text = tabulate(rows, ["system", *map(literal, first)], style, disable_numparse=True)
    notes = [f"{metric}: {found.signature}" for metric, found in first.items()]
    if others:
        test = "its 95% interval and p (paired bootstrap)"
        test = test if any(s.interval for s in others[0].values()) else "too few segments to test"
        notes.insert(0, f"In brackets: the difference from the first system; {test}.")
    return "\n".join([text, "", *(bullet + literal(note) for note in notes)])


def _cell(found: ComparedScore, digits: int) -> str:
    parts = [] if found.difference is None else [f"{found.difference:+.{digits}f}"]
    if found.interval:
        parts += [" to ".join(f"{end:+.{digits}f}" for end in found.interval), f"p = {found.p:.3f}"]
    return f"{found.score:.{digits}f}" + (f" ({'; '.join(parts)})" if parts else "")


def _row(given: str, test_set: str) -> tuple[str, str]:
    """Return its name, which is by default the file's, and its path."""
    name, path = _name_and_path(given, test_set)
    plain = Path(path.replace(_SET, "").removesuffix(".gz").rstrip("/").removesuffix(".run"))
    return name or plain.stem.strip("._-") or path, path.replace(_SET, test_set)


def _read_set(arguments: Arguments, name: str) -> Callable[[], Table]:
    """Return what makes its table, so that every set is read before a model loads."""
    rows, own = [_row(given, name) for given in arguments.translations], copy(arguments)
    for flag in ("languages", "source", "test_set", "domains"):
        setattr(own, flag, (value := getattr(own, flag)) and value.replace(_SET, name))
    own.references = [path.replace(_SET, name) for path in own.references]
    own.documents = own.domains
    scores = dict(_row(given, name) for given in own.scores)
    check_paths(own, list(scores.values()))
    is_alone = [path.replace(_SET, name) for path in own.translations] == [rows[0][1]]
    given = _read_systems(own, rows, every_row=is_alone, is_strict=True)
    if own.domains is None:
        del given["domains"]
    elif own.domains:
        lines = lines_for(own.domains, len(given["domains"]), rows[0][1])
        given["domains"] = [line.partition("\t")[0] for line in lines]
    elif not any(given["domains"]):
        raise InputError("these files name no domains; give --domains WMT's .docs or the like")
    return partial(table, **given, scores=scores, baseline=own.baseline, name=name or None)


def run_table(arguments: Arguments) -> None:
    if bool(arguments.sets) != all(_SET in given for given in arguments.translations):
        raise InputError(f"--sets goes with {_SET} in every row's file, as in -t mine={_SET}.de")
    sets = [_read_set(arguments, name) for name in dict.fromkeys(arguments.sets or [""])]
    made = reduce(Table.beside, (make() for make in sets))
    if arguments.format == "json":
        write(arguments, [json.dumps(made, default=vars), "\n"])
    else:
        write(arguments, [made.latex() if arguments.format == "latex" else made.markdown()])
