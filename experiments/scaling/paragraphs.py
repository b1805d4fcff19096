"""Time against a segment's length.

The first 300 sentences of WMT22 en-de and its 9 systems, joined into paragraphs of 1 to 100
sentences and combined with the `consensus` preset. Each row is the better of two runs. The gain is
in corpus chrF over reranking the same paragraphs.
"""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial

import ga_mt
from experiments.corpora import Corpus
from experiments.measuring import best_time
from experiments.reporting import table, write_results

SENTENCES = 300


def joined(lines: Sequence[str], size: int) -> list[str]:
    return [" ".join(lines[at : at + size]) for at in range(0, len(lines), size)]


def joined_rows(rows: Sequence[Sequence[str]], size: int) -> list[tuple[str, ...]]:
    return list(zip(*(joined(column, size) for column in zip(*rows, strict=True)), strict=True))


def measure(arguments: Namespace) -> None:
    data = arguments.data
    corpus = Corpus(data / "wmt22-en-de", "en-de", tuple(range(SENTENCES)))
    rows, times = [], {}
    for size in (1, 10, 100):
        run = partial(
            ga_mt.translate,
            joined(corpus.sources, size),
            "en-de",
            candidates=joined_rows(corpus.candidates, size),
            settings=ga_mt.load_settings("consensus"),
        )
        chrf = run(references=joined_rows(corpus.references, size)).summary["references"]["chrf"]
        times[size] = 1000 * best_time(run, 2) * size / SENTENCES
        ratio = times[size] / times[size // 10] if size // 10 in times else ""
        rows.append((size, times[size], ratio, f"{chrf['output'] - chrf['reranked']:+.2f}"))
    headers = ["sentences", "ms per paragraph", "against a tenth the length", "chrF gain"]
    write_results(__file__, __doc__, table(headers, rows, 1))
