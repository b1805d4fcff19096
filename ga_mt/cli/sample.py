"""`ga-mt sample` and `ga-mt entropy`, which ask a translation model about each source."""

import argparse
import json
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING

from ga_mt.cli import options
from ga_mt.cli.outputs import Finished, run_and_write
from ga_mt.errors import InputError
from ga_mt.segment import Candidate
from ga_mt.settings import SERVER_SETTINGS, TOPICS

if TYPE_CHECKING:
    from ga_mt.runner.run_folder import RunFolder

_SHARED_SETTINGS = (
    *("prompt", "system_prompt", "seed", "device", "dtype", "batch_tokens"),
    *options.RUNNER_SETTINGS,
)
_DECODING = ("strategy", "beam_size", "epsilon", "top_k", "top_p", "diversity", "regulariser")


def add_sample_output(flags: options.Flags) -> None:
    flags.add_argument(
        "--format",
        choices=("plain", "jsonl"),
        help="of samples; plain is N lines per source (default: jsonl for a .jsonl output)",
    )
    flags.add_argument(
        "--logprobs", type=Path, metavar="FILE", help="a log-probability for each plain sample"
    )


def _add_sample(parser: options.CommandParser) -> None:
    options.add_source(parser.files, required=True, help="text to translate")
    options.add_languages(parser.files)
    options.add_output(parser.files, help="the candidates")
    add_sample_output(parser.files)
    options.add_formats(parser, "source")
    options.add_run_folder(parser)
    options.add_settings(parser, ("model", "n", *_DECODING, *_SHARED_SETTINGS))
    options.add_documents(parser.groups["sampling from a model"])
    options.add_settings(parser, ("temperature", "min_p", "context_segments"))
    options.add_settings(parser, (*SERVER_SETTINGS, "max_tokens", "extra_body"))


def _sample(arguments: argparse.Namespace) -> None:
    from ga_mt.api.sampling import prepare_sampling
    from ga_mt.cli.inputs import read_segments

    settings = options.settings_from(arguments)
    if arguments.logprobs and settings.server:
        raise InputError("a server's samples have no log-probabilities for --logprobs")
    given = read_segments(arguments, settings, system_name=None)
    prepared = prepare_sampling(given, arguments.languages, settings)
    run_and_write(arguments, prepared, finish_samples, only_to_resume=True)


def finish_samples(folder: "RunFolder", arguments: argparse.Namespace) -> Finished:
    """The samples are written in the shapes that `ga-mt translate` and mbrs read."""
    from ga_mt.api.sampling import read_samples

    rows, count = read_samples(folder), folder.manifest()["options"]["candidates"]
    # Readers of N lines per source need exactly N, so a short row repeats itself.
    padded = [c for row in rows for c in islice(cycle(row or [Candidate("", logprob=0.0)]), count)]
    if arguments.format == "jsonl":
        lines = map(_json_line, (record["source"] for record in folder.records()), rows)
    else:
        lines = map(_plain_line, padded)
    files: list[tuple[Path | None, Iterable[str]]] = [(arguments.output, lines)]
    if arguments.logprobs:
        files.append((arguments.logprobs, (f"{c.logprob}\n" for c in padded)))
    return Finished(files)


def _json_line(source: str, row: list[Candidate]) -> str:
    candidates = [{"text": candidate.text, "logprob": candidate.logprob} for candidate in row]
    return json.dumps({"source": source, "candidates": candidates}) + "\n"


def _plain_line(candidate: Candidate) -> str:
    return " ".join(candidate.text.splitlines()) + "\n"


def _add_entropy(parser: options.CommandParser) -> None:
    options.add_source(parser.files, required=True, help="the source text")
    options.add_languages(parser.files)
    options.add_files(parser.files, "-t", "--translations", help="texts to place against H")
    options.add_output(parser.files, "OUT.jsonl", "a record for each source")
    options.add_formats(parser, "source", "translations")
    options.add_run_folder(parser)
    options.add_settings(parser, ("model", "entropy_samples"), TOPICS[0])
    options.add_settings(parser, _SHARED_SETTINGS)


def _entropy(arguments: argparse.Namespace) -> None:
    from ga_mt.api.sampling import prepare_entropy
    from ga_mt.cli.inputs import read_columns

    settings = options.settings_from(arguments)
    given = read_columns(arguments, settings)
    placed = given.translations if arguments.translations else given.references | given.translations
    prepared = prepare_entropy(given.texts, placed, arguments.languages, settings)
    run_and_write(arguments, prepared, finish_entropy, only_to_resume=True)


def finish_entropy(folder: "RunFolder", arguments: argparse.Namespace) -> Finished:
    from tabulate import tabulate

    from ga_mt.api.sampling import read_entropy

    found = read_entropy(folder)
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in found.records)
    rows = [
        [name, unit, *figures.values()]
        for name, units in found.summary.items()
        for unit, figures in units.items()
    ]
    headers = ["", "", "below", "within H ± σ", "above", "mean bits from H", "p"]
    table = tabulate(rows, headers, floatfmt=".3g") if rows else ""
    return Finished([(arguments.output, lines)], table)


SAMPLE = options.Command(
    "sample",
    "Write a model's candidates and their log-probabilities.",
    "(-s FILE | --test-set NAME) -l en-de",
    "-s source.en -l en-de --model google-t5/t5-small -n 20 -o samples.jsonl",
    _add_sample,
    _sample,
)
ENTROPY = options.Command(
    "entropy",
    "Estimate a translation model's entropy, and place translations against it.",
    "(-s FILE | --test-set NAME) -l en-de",
    "-s source.en -l en-de -t reference.de --model google-t5/t5-small -o entropy.jsonl",
    _add_entropy,
    _entropy,
)
