"""Give each word of a text its surprisal, and measure how evenly that is spread."""

import argparse
import json
import sys
from pathlib import Path

from ga_mt.cli import options, reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="plain text; - is standard input")
    parser.add_argument(
        "-l", "--language", default="en", help="for SLOR's frequencies (default: en)"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="OUT.jsonl", help="a record a line")
    parser.add_argument(
        "--summary", type=Path, metavar="FILE.json", help="means, and each document"
    )
    reading.add_reading(parser)


def run(arguments: argparse.Namespace) -> int:
    from tabulate import tabulate

    from ga_mt.api.profiling import ProfiledText
    from ga_mt.formats.output import check_destination, write_whole
    from ga_mt.languages import Language, LanguagePair
    from ga_mt.metrics.registry import DEFAULT_MODELS
    from ga_mt.metrics.shelf import ModelLoader

    settings, language = options.settings_from(arguments), Language.parse(arguments.language)
    for path in (arguments.output, arguments.summary):
        check_destination(path, [arguments.file, *filter(None, [arguments.documents])])
    lines = reading.aligned_lines(arguments.file)
    how = reading.reading_from(arguments, len(lines), arguments.file)
    loader = ModelLoader(LanguagePair(language, language), settings)
    model = loader.surprisal_model(settings.lm or DEFAULT_MODELS["fluency"])
    text = ProfiledText.read(lines, language, model, how)
    records = (
        {"words": profile.words, "bits": profile.bits, "measures": measures}
        for profile, measures in zip(text.profiles, text.measures, strict=True)
    )
    write_whole(arguments.output, (json.dumps(r, ensure_ascii=False) + "\n" for r in records))
    summary = text.summary(how.documents)
    if arguments.summary:
        write_whole(arguments.summary, [json.dumps(summary, indent=2), "\n"])
    rows = [(name, *found.values()) for name, found in summary["measures"].items()]
    rows += [(name, summary[name], None) for name in ("ttr", "mtld")]
    print(tabulate(rows, ["", "mean", "deviation"], floatfmt=".3f"), file=sys.stderr)
    if cv := summary["measures"].get("cv"):
        norm = f"{language.code}={cv['mean']:.3f}:{cv['deviation']:.3f}"
        print(f"\nfor the uniformity metric: --uniformity-norms {norm}", file=sys.stderr)
    return 0
