"""Compare a source's uniformity of surprisal with its human and machine translations'."""

import argparse
import json
from pathlib import Path
from typing import Any

from ga_mt.cli import options, reading
from ga_mt.errors import InputError

_SHOWN = ("lv", "cv", "gv")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-s", "--source", required=True, metavar="FILE", help="plain text")
    options.add_languages(parser)
    options.add_files(parser, "-r", "--references", help="human translations")
    options.add_files(parser, "-t", "--translations", help="machine translations")
    parser.add_argument("--quality", metavar="METRIC", help="for the quality-threshold curves")
    parser.add_argument("--plots", type=Path, metavar="DIR", help="where to put pictures")
    parser.add_argument(
        "--profile", type=int, nargs="+", default=[1], metavar="LINE", help="lines to plot"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with every measure")
    reading.add_reading(parser)
    options.add_settings(parser, ("source_lm",))


def run(arguments: argparse.Namespace) -> int:
    from ga_mt.api.profiling import ProfiledText, compare_texts
    from ga_mt.evaluation.comparison import threshold_curves
    from ga_mt.evaluation.plots import plot_profiles, plot_thresholds
    from ga_mt.formats.output import write_whole
    from ga_mt.languages import LanguagePair
    from ga_mt.metrics.registry import DEFAULT_MODELS
    from ga_mt.metrics.shelf import ModelLoader

    settings, languages = options.settings_from(arguments), LanguagePair.parse(arguments.languages)
    sources = reading.aligned_lines(arguments.source)
    paths = [*arguments.references, *arguments.translations]
    if not paths or (arguments.quality and not arguments.translations):
        raise InputError("give translations with -r or -t; --quality judges those of -t")
    if outside := [line for line in arguments.profile if not 1 <= line <= len(sources)]:
        raise InputError(f"{arguments.source} has no line {outside[0]}")
    files = {path: reading.aligned_lines(path, len(sources), arguments.source) for path in paths}
    how = reading.reading_from(arguments, len(sources), arguments.source)
    quality = _quality(arguments, sources, files) if arguments.quality else None
    loader, lm = ModelLoader(languages, settings), settings.lm or DEFAULT_MODELS["fluency"]
    models = loader.surprisal_model(settings.source_lm or lm), loader.surprisal_model(lm)
    source = ProfiledText.read(sources, languages.source, models[0], how)
    is_unique = len({Path(path).name for path in files}) == len(files)
    texts = {
        Path(path).name if is_unique else path: ProfiledText.read(
            lines, languages.target, models[1], how
        )
        for path, lines in files.items()
    }
    found: dict[str, Any] = {"translations": compare_texts(source, texts)}
    if quality:
        found["thresholds"] = threshold_curves({n: t.measures for n, t in texts.items()}, quality)
    if arguments.plots:
        if quality:
            plot_thresholds(
                found["thresholds"], arguments.quality, arguments.plots / "thresholds.png"
            )
        for line in arguments.profile:
            profiles = {n: t.profiles[line - 1] for n, t in {"source": source, **texts}.items()}
            plot_profiles(profiles, arguments.plots / f"profile-{line}.png")
    write_whole(None, [json.dumps(found) if arguments.json else _tables(found), "\n"])
    return 0


def _quality(
    arguments: argparse.Namespace, sources: list[str], files: dict[str, list[str]]
) -> list[float]:
    """A segment's quality is that of its worst machine translation; higher is better."""
    from ga_mt.api.scoring import score

    references = [[files[path][at] for path in arguments.references] for at in range(len(sources))]
    columns = []
    for path in arguments.translations:
        [found] = score(
            files[path],
            arguments.languages,
            [arguments.quality],
            sources=sources,
            references=references,
            settings=options.settings_from(arguments),
        ).values()
        columns.append([value if found.higher_is_better else -value for value in found.segments])
    return [min(row) for row in zip(*columns, strict=True)]


def _tables(found: dict[str, Any]) -> str:
    from tabulate import tabulate

    from ga_mt.evaluation.comparison import shown_correlation

    tables = []
    for unit in ("by_segment", "by_document"):
        rows = [
            [name, *(shown_correlation(compared[unit][m]["correlation"]) for m in _SHOWN)]
            for name, compared in found["translations"].items()
        ]
        if unit == "by_segment" or any(cell != "-" for row in rows for cell in row[1:]):
            headers = [f"r with the source, {unit.replace('_', ' ')}", *_SHOWN]
            tables.append(tabulate(rows, headers, disable_numparse=True))
    if points := found.get("thresholds"):
        rows = [[p["threshold"], p["segments"], *p["lv"].values()] for p in points]
        tables.append(
            tabulate(rows, ["mean LV from quality", "segments", *points[0]["lv"]], floatfmt=".2f")
        )
    return "\n\n".join(tables)
