"""`ga-mt table`."""

import json
from argparse import Namespace
from functools import reduce
from pathlib import Path
from typing import Any

from ga_mt.analysis.paper_table import Table
from ga_mt.api.scoring import table
from ga_mt.cli.inputs import check_paths, lines_for, name_and_path, read_systems
from ga_mt.cli.options import settings_from
from ga_mt.cli.outputs import write
from ga_mt.errors import InputError
from ga_mt.settings import Settings

_SET = "{set}"


def _row(given: str, test_set: str) -> tuple[str, str]:
    """Return its name, which is by default the file's, and its path."""
    name, path = name_and_path(given, lambda path: path.replace(_SET, test_set))
    plain = Path(path.replace(_SET, "").removesuffix(".gz").rstrip("/").removesuffix(".run"))
    return name or plain.stem.strip("._-") or path, path.replace(_SET, test_set)


def _read_set(arguments: Namespace, settings: Settings, name: str) -> dict[str, Any]:
    """Return the arguments of `table` that differ between test sets."""
    rows = [_row(given, name) for given in arguments.translations]
    own = Namespace(**vars(arguments))
    for flag in ("languages", "source", "test_set", "domains"):
        setattr(own, flag, (value := getattr(own, flag)) and value.replace(_SET, name))
    own.references = [path.replace(_SET, name) for path in own.references]
    own.documents = own.domains
    scores = dict(_row(given, name) for given in own.scores)
    check_paths(own, settings, list(scores.values()), own.output)
    is_alone = [path.replace(_SET, name) for path in own.translations] == [rows[0][1]]
    given = read_systems(own, settings, rows, every_row=is_alone, is_strict=True)
    first, domains = next(iter(given.values())), None
    if own.domains:
        lines = lines_for(own.domains, len(first.translations), rows[0][1])
        domains = [line.partition("\t")[0] for line in lines]
    elif own.domains is not None and not any(domains := first.domains):
        raise InputError("these files name no domains; give --domains a file, such as WMT's .docs")
    return {
        "systems": {row: submission.translations for row, submission in given.items()},
        "languages": own.languages,
        "sources": first.sources,
        "references": first.references,
        "scores": scores,
        "domains": domains,
        "name": name or None,
    }


def run_table(arguments: Namespace) -> None:
    if bool(arguments.sets) != all(_SET in given for given in arguments.translations):
        raise InputError(f"--sets goes with {_SET} in every row's file, as in -t mine={_SET}.de")
    settings = settings_from(arguments)
    sets = [_read_set(arguments, settings, name) for name in dict.fromkeys(arguments.sets or [""])]
    how = {"metrics": arguments.metrics, "baseline": arguments.baseline, "settings": settings}
    made = reduce(Table.beside, (table(**own, **how) for own in sets))
    if arguments.format == "json":
        write(arguments, [json.dumps(made, default=vars), "\n"])
    else:
        write(arguments, [made.latex() if arguments.format == "latex" else made.markdown()])
