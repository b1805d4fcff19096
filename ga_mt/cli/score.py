"""`ga-mt score`."""

import dataclasses
import json
import sys
from argparse import Namespace
from typing import Any

from tabulate import tabulate

from ga_mt.analysis.systems import systems_table
from ga_mt.api.scoring import score, score_systems
from ga_mt.cli.inputs import name_and_path, read_systems
from ga_mt.cli.options import settings_from
from ga_mt.cli.outputs import write


def run_score(arguments: Namespace) -> None:
    settings = settings_from(arguments)
    systems = [name_and_path(given) for given in arguments.translations]
    given = read_systems(arguments, settings, systems, system_name=arguments.system_name)
    first, format = next(iter(given.values())), arguments.format
    how: dict[str, Any] = {
        "languages": arguments.languages,
        "metrics": arguments.metrics,
        "sources": first.sources,
        "references": first.references,
        "settings": settings,
        "progress": sys.stderr.isatty(),
    }
    if len(given) > 1 or format in ("markdown", "latex"):
        texts = {name: submission.translations for name, submission in given.items()}
        text = systems_table(score_systems(texts, **how), format)
    elif format == "json":
        scores = score(first.translations, **how)
        text = json.dumps({name: dataclasses.asdict(value) for name, value in scores.items()})
    else:
        rows = [(n, s.score, s.signature) for n, s in score(first.translations, **how).items()]
        text = tabulate(rows, tablefmt="plain", floatfmt=".4f")
    write(arguments, [text, "\n"])
