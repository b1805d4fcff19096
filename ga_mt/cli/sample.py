"""`ga-mt sample` and `ga-mt entropy`, which ask a translation model about each source."""

import json
from itertools import cycle, islice

from tabulate import tabulate

from ga_mt.api.sampling import prepare_entropy, prepare_sampling, read_entropy, read_samples
from ga_mt.cli.inputs import read_columns, read_segments
from ga_mt.cli.options import Arguments
from ga_mt.cli.outputs import run_and_write, write
from ga_mt.errors import InputError
from ga_mt.runner.run_folder import RunFolder
from ga_mt.segment import Candidate, Record


def run_sample(arguments: Arguments) -> None:
    if arguments.logprobs and arguments.settings.server:
        raise InputError("a server's samples have no log-probabilities for --logprobs")
    given = read_segments(arguments, system_name=None)
    prepared = prepare_sampling(given, arguments.languages, arguments.settings)
    run_and_write(arguments, prepared, finish_samples)


def finish_samples(folder: RunFolder, arguments: Arguments) -> str:
    """The samples are written in the shapes that `ga-mt translate` and mbrs read."""
    rows, count = read_samples(folder), folder.manifest()["options"]["candidates"]
    # Readers of N lines per source need exactly N, so a short row repeats itself.
    padded = [c for row in rows for c in islice(cycle(row or [Candidate("", logprob=0.0)]), count)]
    if arguments.format == "jsonl":
        write(arguments, map(_json_line, folder.records()))
    else:
        write(arguments, (" ".join(c.text.splitlines()) + "\n" for c in padded))
    if arguments.logprobs:
        write(arguments, (f"{c.logprob}\n" for c in padded), arguments.logprobs)
    return ""


def _json_line(record: Record) -> str:
    candidates = [{"text": own["text"], "logprob": own["logprob"]} for own in record["candidates"]]
    return json.dumps({"source": record["source"], "candidates": candidates}) + "\n"


def run_entropy(arguments: Arguments) -> None:
    given = read_columns(arguments)
    placed = given.translations if arguments.translations else given.references | given.translations
    prepared = prepare_entropy(given.texts, placed, arguments.languages, arguments.settings)
    run_and_write(arguments, prepared, finish_entropy)


def finish_entropy(folder: RunFolder, arguments: Arguments) -> str:
    found = read_entropy(folder)
    write(arguments, (json.dumps(record, ensure_ascii=False) + "\n" for record in found.records))
    rows = [
        [name, unit, *figures.values()]
        for name, units in found.summary.items()
        for unit, figures in units.items()
    ]
    headers = ["", "", "below", "within H ± σ", "above", "mean bits from H", "p"]
    return tabulate(rows, headers, floatfmt=".3g") if rows else ""
