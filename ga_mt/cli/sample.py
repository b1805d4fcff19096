"""Write a model's candidates and their log-probabilities, by any decoding strategy."""

import argparse
from pathlib import Path

from ga_mt.cli import options

_SETTINGS = (
    *("model", "n", "strategy", "beam_size", "epsilon", "top_k", "top_p", "diversity"),
    *("regulariser", "prompt", "seed", "device", "dtype"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source(parser, required=True, help="text to translate")
    options.add_languages(parser)
    options.add_formats(parser, "source")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
    parser.add_argument(
        "--format",
        choices=("plain", "jsonl"),
        help="plain is N lines per source (default: jsonl for a .jsonl output, else plain)",
    )
    parser.add_argument("--logprobs", type=Path, metavar="FILE", help="one for each plain line")
    options.add_settings(parser, _SETTINGS)
    parser.set_defaults(references=[], references_format=None)


def run(arguments: argparse.Namespace) -> int:
    from ga_mt.api.progress import WarningLog, with_progress
    from ga_mt.formats.inputs import read_input
    from ga_mt.formats.output import check_destination, write_whole
    from ga_mt.formats.samples import jsonl_lines, logprob_lines, plain_lines
    from ga_mt.languages import LanguagePair
    from ga_mt.metrics.registry import translation_model
    from ga_mt.metrics.shelf import ModelLoader
    from ga_mt.segment import seed_for

    settings, languages = options.settings_from(arguments), LanguagePair.parse(arguments.languages)
    [source], _ = options.source_and_references(arguments, languages)
    for path in (arguments.output, arguments.logprobs):
        check_destination(path, [source.path])
    sources = [segment.source for segment in read_input(source, languages, has_model=True).segments]
    translator = ModelLoader(languages, settings).translator(translation_model(settings, languages))
    rows, warnings = [], WarningLog()
    for at, text in with_progress(enumerate(sources), len(sources), 0, True):
        seed = seed_for(settings.seed, text)
        found, notes = translator.sample(text, settings, seed) if text.strip() else ([], [])
        rows.append(found)
        warnings.add(at, notes)
    warnings.close()
    count, named = settings.candidate_count, str(arguments.output).endswith(".jsonl")
    as_jsonl = arguments.format == "jsonl" if arguments.format else named
    write_whole(
        arguments.output, jsonl_lines(sources, rows) if as_jsonl else plain_lines(rows, count)
    )
    if arguments.logprobs:
        write_whole(arguments.logprobs, logprob_lines(rows, count))
    return 0
