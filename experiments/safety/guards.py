"""Damage, with and without the guards.

All 998 lines of WMT24 en-cs, from its 9 systems, with the `consensus` preset. A line keeps its URLs
or handles if it has every one of the source's. The counts use this script's own plain patterns, not
the guards'. CUNI-GA is the submission named after the published method, which combined other
systems.

The second table is the first 300 segments of WMT22 en-zh, from its 13 systems.
"""

import re
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import ga_mt
from experiments.corpora import Corpus
from experiments.reporting import table, write_results

URL = re.compile(r"https?://\S*[^\s.,;:!?)\"”]")
HANDLE = re.compile(r"@\w+")
DOUBLED = re.compile(r"\b([^\W\d]+) \1\b", re.IGNORECASE)
RUNS: dict[str, dict[str, Any]] = {
    "plain MBR reranking": {"generations": 0, "guards": False, "local_quotes": False},
    "ga-mt, `--no-guards`": {"guards": False},
    "ga-mt, `--generations 0`": {"generations": 0},
    "ga-mt": {},
}


def keeps(pattern: re.Pattern[str], sources: Sequence[str], outputs: Sequence[str]) -> str:
    pairs = [(pattern.findall(s), output) for s, output in zip(sources, outputs, strict=True)]
    kept = [all(span in output for span in spans) for spans, output in pairs if spans]
    return f"{sum(kept)} of {len(kept)}"


def combine(corpus: Corpus) -> dict[str, list[str]]:
    return {
        name: ga_mt.translate(
            corpus.sources,
            corpus.languages,
            candidates=corpus.candidates,
            settings=ga_mt.load_settings("consensus", **options),
        ).outputs
        for name, options in RUNS.items()
    }


def measure(arguments: Namespace) -> None:
    data = arguments.data
    czech, chinese = Corpus.open(data, "wmt24-en-cs"), Corpus.open(data, "wmt22-en-zh")
    outputs = {"CUNI-GA": czech.column(czech.folder / "CUNI-GA.cs"), **combine(czech)}
    damage = [
        (
            name,
            *(keeps(pattern, czech.sources, texts) for pattern in (URL, HANDLE)),
            sum(bool(DOUBLED.search(text)) for text in texts),
            *czech.judge(texts),
        )
        for name, texts in outputs.items()
    ]
    quality = [(name, *chinese.judge(texts)) for name, texts in combine(chinese).items()]
    write_results(
        __file__,
        __doc__,
        table(["en-cs", "URLs", "handles", "lines with a doubled word", "BLEU", "chrF"], damage),
        table(["en-zh", "BLEU", "chrF"], quality),
    )
