"""`ga-mt surprisal` and `ga-mt compare`, which read texts with a language model."""

import json
from pathlib import Path
from typing import Any

from tabulate import tabulate

from ga_mt.analysis.closeness import TEST_HEADERS, shown_tests
from ga_mt.analysis.comparison import shown_correlation
from ga_mt.api.information import compare, read_surprisal, surprisal_job
from ga_mt.cli.inputs import check_paths, document_ids, read_columns
from ga_mt.cli.options import Arguments
from ga_mt.cli.outputs import run_and_write, write
from ga_mt.formats.detection import InputFile
from ga_mt.formats.inputs import read_monolingual
from ga_mt.formats.output import write_whole
from ga_mt.languages import Language
from ga_mt.runner.run_folder import RunFolder

_SHOWN_MEASURES = ("lv", "cv", "gv")
_COMPARE_FLAGS = ("quality", "context", "exponent", "plots", "overwrite", "profile", "settings")


def run_surprisal(arguments: Arguments) -> None:
    settings, language = arguments.settings, Language.parse(arguments.language)
    check_paths(arguments, [arguments.file, *filter(None, [arguments.documents])])
    file = InputFile(arguments.file, arguments.source_format)
    given = read_monolingual(file, language, arguments.system_name)
    ids = document_ids(arguments.documents, given.documents, file.path)
    job = surprisal_job(language, arguments.context, arguments.exponent, settings)
    run_and_write(arguments, (job, job.passages(given.texts, ids)), finish_surprisal)


def finish_surprisal(folder: RunFolder, arguments: Arguments) -> str:
    found = read_surprisal(folder)
    write(arguments, (json.dumps(record, ensure_ascii=False) + "\n" for record in found.records))
    if arguments.summary:
        write(arguments, [json.dumps(found.summary, indent=2), "\n"], arguments.summary)
    measures = found.summary["measures"]
    rows = [(name, *figures.values()) for name, figures in measures.items()]
    rows += [(name, found.summary[name], None) for name in ("ttr", "mtld")]
    table = tabulate(rows, ["", "mean", "deviation"], floatfmt=".3f")
    if cv := measures.get("cv"):
        language = folder.manifest()["languages"].partition("-")[0]
        norm = f"{language}={cv['mean']:.3f}:{cv['deviation']:.3f}"
        table += f"\n\nfor the uniformity metric: --uniformity-norms {norm}"
    return table


def run_compare(arguments: Arguments) -> None:
    pictures = arguments.plots.glob("*.png") if arguments.plots else ()
    given = read_columns(arguments, *pictures)
    names = {path: Path(path).name for path in (*given.references, *given.translations)}
    if len(set(names.values())) < len(names):
        names = {path: path for path in names}
    found = compare(
        given.texts,
        arguments.languages,
        translations={names[path]: texts for path, texts in given.translations.items()},
        references={names[path]: texts for path, texts in given.references.items()},
        documents=given.documents,
        **{flag: getattr(arguments, flag) for flag in _COMPARE_FLAGS},
    )
    write_whole(None, [json.dumps(found) if arguments.json else _tables(found), "\n"])


def _tables(found: dict[str, Any]) -> str:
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
        headers = ["mean LV from quality", "segments", *points[0]["lv"]]
        tables.append(tabulate(rows, headers, floatfmt=".2f"))
    return "\n\n".join(tables)
