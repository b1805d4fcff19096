"""`ga-mt surprisal` and `ga-mt compare`, which read texts with a language model."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ga_mt.api import DEFAULT_CONTEXT, DEFAULT_LANGUAGE, DEFAULT_PROFILE
from ga_mt.cli import options
from ga_mt.cli.outputs import Finished, run_and_write
from ga_mt.formats.output import write_whole
from ga_mt.information import DEFAULT_EXPONENT
from ga_mt.settings import TOPICS

if TYPE_CHECKING:
    from ga_mt.runner.run_folder import RunFolder

_SHOWN_MEASURES = ("lv", "cv", "gv")


def _add_reading(parser: options.CommandParser) -> None:
    parser.files.add_argument(
        "--documents", metavar="FILE", help="a document id for each line (default: the file's own)"
    )
    options.add_settings(parser, ["lm"], TOPICS[0])
    flags = parser.groups[TOPICS[0]]
    flags.add_argument(
        "--context",
        metavar="{line,document}",
        default=DEFAULT_CONTEXT,
        help="what a word is read after (default: %(default)s)",
    )
    flags.add_argument(
        "--exponent",
        type=float,
        default=DEFAULT_EXPONENT,
        metavar="K",
        help="k of SL and SLOR (default: %(default)s)",
    )
    options.add_settings(parser, ("device", "dtype", "batch_tokens"))


def add_surprisal_summary(flags: options.Flags) -> None:
    flags.add_argument(
        "--summary", type=Path, metavar="FILE.json", help="surprisal's means, and each document's"
    )


def _add_surprisal(parser: options.CommandParser) -> None:
    files = parser.files
    files.add_argument("file", metavar="FILE", help="the text; - is standard input")
    files.add_argument(
        "-l",
        "--language",
        default=DEFAULT_LANGUAGE,
        metavar="en",
        help="for SLOR's frequencies (default: %(default)s)",
    )
    options.add_output(files, "OUT.jsonl", "a record for each line")
    add_surprisal_summary(files)
    files.add_argument(
        "--system-name", metavar="NAME", help="read this system's translations, not the sources"
    )
    _add_reading(parser)
    options.add_formats(parser, "source")
    options.add_run_folder(parser, shards_of="passages (64 lines, or a document)")
    options.add_settings(parser, options.RUNNER_SETTINGS)


def _surprisal(arguments: argparse.Namespace) -> None:
    from ga_mt.api.information import prepare_surprisal
    from ga_mt.cli.inputs import check_paths, document_ids
    from ga_mt.formats.detection import InputFile
    from ga_mt.formats.inputs import read_monolingual
    from ga_mt.languages import Language

    settings, language = options.settings_from(arguments), Language.parse(arguments.language)
    paths = [arguments.file, *filter(None, [arguments.documents])]
    check_paths(arguments, settings, paths, arguments.output, arguments.summary)
    file = InputFile(arguments.file, arguments.source_format)
    given = read_monolingual(file, language, arguments.system_name)
    ids = document_ids(arguments.documents, len(given.texts), file.path) or given.documents
    prepared = prepare_surprisal(
        given.texts, language, ids, arguments.context, arguments.exponent, settings
    )
    progress = sys.stderr.isatty()
    run_and_write(arguments, prepared, finish_surprisal, only_to_resume=True, progress=progress)


def finish_surprisal(folder: "RunFolder", arguments: argparse.Namespace) -> Finished:
    from tabulate import tabulate

    from ga_mt.api.information import read_surprisal

    found = read_surprisal(folder)
    lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in found.records)
    summary = [(arguments.summary, [json.dumps(found.summary, indent=2), "\n"])]
    measures = found.summary["measures"]
    rows = [(name, *figures.values()) for name, figures in measures.items()]
    rows += [(name, found.summary[name], None) for name in ("ttr", "mtld")]
    table = tabulate(rows, ["", "mean", "deviation"], floatfmt=".3f")
    if cv := measures.get("cv"):
        language = folder.manifest()["languages"].partition("-")[0]
        norm = f"{language}={cv['mean']:.3f}:{cv['deviation']:.3f}"
        table += f"\n\nfor the uniformity metric: --uniformity-norms {norm}"
    return Finished([(arguments.output, lines), *(summary if arguments.summary else ())], table)


def _add_compare(parser: options.CommandParser) -> None:
    files = parser.files
    options.add_source(files, required=True, help="the source text")
    options.add_languages(files)
    options.add_files(files, "-r", "--references", help="human translations")
    options.add_files(files, "-t", "--translations", help="machine translations")
    files.add_argument("--quality", metavar="METRIC", help="for the quality-threshold curves")
    files.add_argument("--plots", type=Path, metavar="DIR", help="where to put pictures")
    options.add_overwrite(files)
    files.add_argument(
        "--profile",
        type=int,
        nargs="+",
        default=DEFAULT_PROFILE,
        metavar="LINE",
        help="lines to plot",
    )
    files.add_argument("--json", action="store_true", help="print JSON, with every measure")
    _add_reading(parser)
    options.add_settings(parser, ["source_lm"], TOPICS[0])
    options.add_formats(parser, "source", "references", "translations")


def _compare(arguments: argparse.Namespace) -> None:
    from ga_mt.api.information import compare
    from ga_mt.cli.inputs import read_columns

    settings = options.settings_from(arguments)
    pictures = arguments.plots.glob("*.png") if arguments.plots else ()
    given = read_columns(arguments, settings, *pictures)
    names = {path: Path(path).name for path in (*given.references, *given.translations)}
    if len(set(names.values())) < len(names):
        names = {path: path for path in names}
    found = compare(
        given.texts,
        arguments.languages,
        translations={names[path]: texts for path, texts in given.translations.items()},
        references={names[path]: texts for path, texts in given.references.items()},
        quality=arguments.quality,
        documents=given.documents,
        context=arguments.context,
        exponent=arguments.exponent,
        plots=arguments.plots,
        overwrite=arguments.overwrite,
        profile=arguments.profile,
        settings=settings,
        progress=sys.stderr.isatty(),
    )
    write_whole(None, [json.dumps(found) if arguments.json else _tables(found), "\n"])


def _tables(found: dict[str, Any]) -> str:
    from tabulate import tabulate

    from ga_mt.analysis.closeness import TEST_HEADERS, shown_tests
    from ga_mt.analysis.comparison import shown_correlation

    tables = []
    for unit in ("by_segment", "by_document"):
        rows = [
            [name, *(shown_correlation(compared[unit][m]["correlation"]) for m in _SHOWN_MEASURES)]
            for name, compared in found["translations"].items()
        ]
        if unit == "by_segment" or any(cell != "-" for row in rows for cell in row[1:]):
            headers = [f"r with the source, {unit.replace('_', ' ')}", *_SHOWN_MEASURES]
            tables.append(tabulate(rows, headers, disable_numparse=True))
    gaps = [
        [name, *(compared["by_segment"][m]["standardised_gap"] for m in _SHOWN_MEASURES)]
        for name, compared in found["translations"].items()
    ]
    headers = ["standardised gap to the source", *_SHOWN_MEASURES]
    tables.append(tabulate(gaps, headers, floatfmt=".2f", missingval="-", disable_numparse=[0]))
    for unit, tests in found.get("machines_against_people", {}).items():
        if rows := shown_tests(tests, _SHOWN_MEASURES):
            resampled = "documents" if tests["keeps_documents_whole"] else "lines"
            tables.append(
                f"Do machines follow the source more closely than people, {unit.replace('_', ' ')}?"
                f"\nIf so, their correlation is higher and their gap lower. The test resamples "
                f"{resampled}.\n{tabulate(rows, TEST_HEADERS, disable_numparse=True)}"
            )
        elif unit == "by_segment":
            tables.append("There are too few lines to test machines against people.")
    if points := found.get("thresholds"):
        rows = [[p["threshold"], p["segments"], *p["lv"].values()] for p in points]
        tables.append(
            tabulate(rows, ["mean LV from quality", "segments", *points[0]["lv"]], floatfmt=".2f")
        )
    return "\n\n".join(tables)


SURPRISAL = options.Command(
    "surprisal",
    "Give each word its surprisal, and measure how evenly that is spread.",
    "FILE",
    "reference.de -l de -o surprisal.jsonl",
    _add_surprisal,
    _surprisal,
)
COMPARE = options.Command(
    "compare",
    "Compare a source's uniformity of surprisal with its translations'.",
    "(-s FILE | --test-set NAME) -l en-de",
    "-s source.en -l en-de -r reference.de -t systems/*.de --plots plots",
    _add_compare,
    _compare,
)
