"""A source's uniformity against its translations'.

Table 1 and Figures 6 and 7 of Jon (2024), on small samples of WMT24: the first two paragraphs of
each en-cs news document, and the first four of each en-de literary one. Surprisal is
SmolLM2-135M's, which knows little Czech or German. Quality is `embedding-source`, not CometKiwi.
ga-mt combines the nine en-cs systems, or the two en-de ones, with the `consensus` preset. Cells are
Pearson's r with the source and its 95% interval; a document is its sampled paragraphs, read as one
text.

The paper finds machine translations closer to the source than human ones. Its r for LV, human
against two systems, is 0.43 against 0.54 and 0.58 on news, 0.39 against 0.58 and 0.42 on books, and
0.72 against 0.79 and 0.83 by document.
"""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import ga_mt
from experiments.reporting import table, write_results
from ga_mt.analysis.comparison import shown_correlation
from ga_mt.analysis.plots import plot_thresholds
from ga_mt.information.profile import documents_of
from ga_mt.text.decoding import read_lines

MODEL = "HuggingFaceTB/SmolLM2-135M"
QUALITY = "embedding-source"
SHOWN = ("lv", "cv", "gv")


def study(
    name: str,
    folder: Path,
    pair: str,
    ids: Sequence[str],
    picked: Sequence[int],
    systems: Sequence[Path],
    shown: dict[str, str],
) -> list[str]:
    def column(path: Path) -> list[str]:
        lines = read_lines(path)
        return [lines[at] for at in picked]

    sources = column(folder / "source.en")
    texts = {label: column(folder / file) for label, file in shown.items()}
    candidates = list(zip(*map(column, systems), strict=True))
    settings = ga_mt.load_settings("consensus")
    texts["ga-mt"] = ga_mt.translate(
        sources, pair, candidates=candidates, settings=settings
    ).outputs
    human, documents, rows = {"human": texts.pop("human")}, [ids[at] for at in picked], []
    for unit, context in (("by_document", "document"), ("by_segment", "line")):
        compared = ga_mt.compare(
            sources,
            pair,
            translations=texts,
            references=human,
            quality=QUALITY if context == "line" else None,
            documents=documents,
            context=context,
            settings=ga_mt.load_settings(lm=MODEL),
            progress=True,
        )
        rows += [
            (
                unit.replace("_", " "),
                label,
                *(shown_correlation(found[unit][m]["correlation"]) for m in SHOWN),
            )
            for label, found in compared["translations"].items()
        ]
    plot_thresholds(compared["thresholds"], QUALITY, Path(__file__).with_name(f"{name}.png"))
    count = len(documents_of(documents))
    return [
        f"### {name.capitalize()}, {pair}: {len(picked)} paragraphs of {count} documents",
        table(["", "translation", *SHOWN], rows),
        f"![LV against a quality threshold]({name}.png)",
    ]


def openings(ids: Sequence[str], count: int, domain: str) -> list[int]:
    return [at for lines in documents_of(ids) for at in lines[:count] if domain in ids[at]]


def measure(arguments: Namespace) -> None:
    data = arguments.data
    news, books = data / "wmt24-en-cs", data / "literary" / "wmt24-en-de"
    ids = read_lines(news / "docs.tsv")
    shown = {"human": "refA.cs", "ONLINE-W": "systems/ONLINE-W.cs"}
    systems = sorted((news / "systems").iterdir())
    sections = study("news", news, "en-cs", ids, openings(ids, 2, "news\t"), systems, shown)
    ids = read_lines(books / "docs.txt")
    shown = {"human": "refA.de", "GPT-4": "mt.GPT-4.de", "ONLINE-B": "mt.ONLINE-B.de"}
    systems = sorted(books.glob("mt.*"))
    sections += study("literary", books, "en-de", ids, openings(ids, 4, ""), systems, shown)
    write_results(__file__, __doc__, *sections)
