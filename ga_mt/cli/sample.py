"""`ga-mt sample` and `ga-mt entropy`, which ask a translation model about each source."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from ga_mt.cli import options
from ga_mt.cli.outputs import Finished, RunOutputs
from ga_mt.cli.paths import check_paths
from ga_mt.errors import InputError
from ga_mt.settings import SERVER_SETTINGS, TOPICS

if TYPE_CHECKING:
    from ga_mt.runner.run_folder import RunFolder

_SHARED_SETTINGS = ("prompt", "seed", "device", "dtype", "batch_tokens", *options.RUNNER_SETTINGS)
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
    options.add_settings(parser, (*SERVER_SETTINGS, "max_tokens"))


def _sample(arguments: argparse.Namespace) -> None:
    from ga_mt.formats.inputs import read_input
    from ga_mt.jobs.sample import SampleJob, sampler_for, with_context
    from ga_mt.languages import LanguagePair
    from ga_mt.runner.run import run_job

    settings, languages = options.settings_from(arguments), LanguagePair.parse(arguments.languages)
    how = options.run_options(arguments, only_to_resume=True)
    [source], _ = options.source_and_references(arguments, languages)
    paths = [source.path, *filter(None, [arguments.documents])]
    check_paths(arguments, settings, paths, arguments.output, arguments.logprobs)
    if arguments.logprobs and settings.server:
        raise InputError("a server's samples have no log-probabilities for --logprobs")
    given = read_input(source, languages, has_model=True, system_name=None)
    ids = options.asked_documents(arguments, given, source.path)
    segments = with_context(given.segments, ids, sampler_for(settings, languages), settings)
    outputs = RunOutputs(arguments, SampleJob.command, finish_samples)
    with run_job(SampleJob(languages=languages, settings=settings), segments, how) as folder:
        outputs.finish(folder)


def finish_samples(folder: "RunFolder", arguments: argparse.Namespace) -> Finished:
    from ga_mt.api.sampling import read_samples
    from ga_mt.formats.samples import jsonl_lines, logprob_lines, plain_lines

    rows, count = read_samples(folder), folder.manifest()["options"]["candidates"]
    named = "jsonl" if str(arguments.output).endswith(".jsonl") else "plain"
    if (arguments.format or named) == "jsonl":
        files = [(arguments.output, jsonl_lines([r["source"] for r in folder.records()], rows))]
    else:
        files = [(arguments.output, plain_lines(rows, count))]
    if arguments.logprobs:
        files.append((arguments.logprobs, logprob_lines(rows, count)))
    return Finished(files)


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
    from ga_mt.api.sampling import entropy_segments
    from ga_mt.formats.inputs import read_parallel
    from ga_mt.jobs.sample import EntropyJob
    from ga_mt.languages import LanguagePair
    from ga_mt.runner.run import run_job

    settings, languages = options.settings_from(arguments), LanguagePair.parse(arguments.languages)
    how = options.run_options(arguments, only_to_resume=True)
    [source], published = options.source_and_references(arguments, languages)
    translations = options.input_files(arguments, "translations", arguments.translations)
    check_paths(
        arguments, settings, [file.path for file in (source, *translations)], arguments.output
    )
    given = read_parallel(source, languages, published, translations)
    placed = given.translations if translations else given.references | given.translations
    job = EntropyJob(languages=languages, settings=settings)
    outputs = RunOutputs(arguments, job.command, finish_entropy)
    with run_job(job, entropy_segments(given.texts, placed), how) as folder:
        outputs.finish(folder)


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
