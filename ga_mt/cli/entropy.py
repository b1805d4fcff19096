"""Estimate a translation model's entropy for each source, and place translations against it."""

import argparse
import json
import sys
from pathlib import Path

from ga_mt.cli import options, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-s", "--source", required=True, metavar="FILE", help="plain text")
    options.add_languages(parser)
    options.add_files(parser, "-t", "--translations", help="texts to place against H")
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.jsonl", help="a record a source")
    names = "model", "prompt", "entropy_samples", "seed", "device", "dtype", "batch_tokens"
    options.add_settings(parser, names)


def run(arguments: argparse.Namespace) -> int:
    from tabulate import tabulate

    from ga_mt.api.expectation import UNITS, locate, summarise_places
    from ga_mt.api.progress import WarningLog, with_progress
    from ga_mt.formats.output import check_destination, write_whole
    from ga_mt.languages import LanguagePair
    from ga_mt.metrics.registry import translation_model
    from ga_mt.metrics.shelf import ModelLoader

    settings, languages = options.settings_from(arguments), LanguagePair.parse(arguments.languages)
    check_destination(arguments.output, [arguments.source, *arguments.translations])
    sources = reading.aligned_lines(arguments.source)
    files = {
        p: reading.aligned_lines(p, len(sources), arguments.source) for p in arguments.translations
    }
    translator = ModelLoader(languages, settings).translator(translation_model(settings, languages))
    records, warnings = [], WarningLog()
    for at, source in with_progress(enumerate(sources), len(sources), 0, True):
        if source.strip():
            texts = {path: lines[at] for path, lines in files.items()}
            records.append({"index": at, **locate(translator, source, texts, settings)})
            warnings.add(at, records[-1]["warnings"])
    warnings.close()
    write_whole(arguments.output, (json.dumps(r, ensure_ascii=False) + "\n" for r in records))
    rows = [
        [p, unit, *summarise_places(records, p, unit).values()] for p in files for unit in UNITS
    ]
    if rows:
        headers = ["", "", "below", "within H ± σ", "above", "mean bits from H", "p"]
        print(f"\n{tabulate(rows, headers, floatfmt='.3g')}", file=sys.stderr)
    return 0
