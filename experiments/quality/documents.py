"""Does a document keep to its choices, and at what cost?

Two lemmas are a *recurring choice* if, in two or more segments of a document, one system has one in
place of another system's other, and more systems keep to one of them than use both. Very common
words are left out. A text *switches* if it has both in those segments. A paragraph is *mixed* if a
pattern finds both forms of address in it, or a speaker of both genders. This counting shares only
simplemma and wordfreq with the product. All runs are of `consensus`. Of WMT24, every second
document is taken.

The constants were set on the other documents, WMT24 en-ru, WMT23 zh-en and the two TED sets. The
ratings judge only whole candidates, so those runs stop at reranking, with the stored CometKiwi-XXL
scores as trust where there are any.
Each long document gets a process of its own, whose baseline is taken after 20 segments.
"""

import re
import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cache
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

import psutil
import simplemma
from wordfreq import zipf_frequency

import ga_mt
from experiments.corpora import Corpus
from experiments.rated_sets import RatedSet
from experiments.reporting import table, write_results
from ga_mt.text.decoding import read_lines

Choices = dict[tuple[str, str, str], list[int]]
"""Maps a document and two lemmas to the segments in which they replace each other."""

ESTIMATOR = "CometKiwi-XXL"
CZECH_OPPOSITES = (
    (
        r"tě|tebe|tobě|tvůj|tvoje|tvé|jsi|máš|můžeš|víš|chceš",
        r"vy|vás|vám|váš|vaše|jste|[mz]áte|můžete|víte",
    ),
    (r"jsem (se |si )?\w+l|\w+l jsem", r"jsem (se |si )?\w+la|\w+la jsem"),
)


@cache
def lemmas(text: str, language: str) -> list[str]:
    words = (simplemma.lemmatize(w, language).lower() for w in re.findall(r"[^\W\d]+", text))
    return [word for word in words if len(word) > 3 and zipf_frequency(word, language) < 5.5]


def variants_in(
    texts: Sequence[str], choice: Sequence[str], places: list[int], language: str
) -> int:
    return len({word for at in places for word in lemmas(texts[at], language)}.intersection(choice))


def recurring_choices(pools: Sequence[Sequence[str]], ids: Sequence[str], language: str) -> Choices:
    found: Choices = defaultdict(list)
    for at, pool in enumerate(pools):
        pairs = set()
        for one, other in combinations([lemmas(text, language) for text in sorted(set(pool))], 2):
            for _, a, b, c, d in SequenceMatcher(None, one, other, autojunk=False).get_opcodes():
                if b - a == d - c == 1 and one[a] not in other and other[c] not in one:
                    pairs.add((min(one[a], other[c]), max(one[a], other[c])))
        for pair in sorted(pairs):
            found[(ids[at], *pair)].append(at)
    systems = list(zip(*pools, strict=True))

    def is_kept(pair: Sequence[str], places: list[int]) -> bool:
        counts = [variants_in(texts, pair, places, language) for texts in systems]
        return counts.count(1) > counts.count(2)

    return {key: at for key, at in found.items() if len(at) > 1 and is_kept(key[1:], at)}


def switches(texts: Sequence[str], choices: Choices, language: str) -> float:
    return fmean(variants_in(texts, key[1:], at, language) == 2 for key, at in choices.items())


def mixed(texts: Sequence[str]) -> int:
    return sum(
        any(all(re.search(rf"(?i)\b({side})\b", text) for side in pair) for pair in CZECH_OPPOSITES)
        for text in texts
    )


def translate(corpus: Corpus, rows: Sequence[int], ids: Sequence[str], **options: Any) -> list[str]:
    names, pools, sources = [f.stem for f in corpus.system_files], corpus.candidates, corpus.sources
    return ga_mt.translate(
        [sources[at] for at in rows],
        corpus.languages,
        candidates=[list(map(ga_mt.Candidate, pools[at], names)) for at in rows],
        documents=ids,
        settings=ga_mt.load_settings("consensus", **options),
    ).outputs


def czech(arguments: Namespace) -> str:
    corpus = Corpus.open(arguments.data, "wmt24-en-cs")
    ids = read_lines(corpus.folder / "docs.tsv")
    sample = set(list(dict.fromkeys(ids))[1::2])
    corpus = replace(corpus, picked=tuple(at for at, name in enumerate(ids) if name in sample))
    ids = corpus.column(corpus.folder / "docs.tsv")
    choices = recurring_choices(corpus.candidates, ids, "cs")

    def figures(texts: Sequence[str]) -> list[float]:
        return [100 * switches(texts, choices, "cs"), mixed(texts), corpus.judge(list(texts))[1]]

    systems = map(figures, zip(*corpus.candidates, strict=True))
    rows = [["the mean system", *map(fmean, zip(*systems, strict=True))]]
    runs: dict[str, dict[str, Any]] = {
        "reranking, `--consistency 0`": {"generations": 0, "consistency": 0},
        "reranking": {"generations": 0},
        "**the search**": {},
    }
    arguments.work.mkdir(parents=True, exist_ok=True)
    for number, (name, options) in enumerate(runs.items()):
        outputs = translate(corpus, range(len(ids)), ids, **options)
        (arguments.work / f"documents-{number}.cs").write_text("\n".join(outputs) + "\n", "utf-8")
        rows.append([name, *figures(outputs)])
    title = f"WMT24 en-cs: {len(ids)} paragraphs, {len(choices)} choices"
    return table([title, "switches, %", "mixed paragraphs", "chrF"], rows, 1)


def mqm_error(rated: RatedSet, **options: Any) -> float:
    has_scores = ESTIMATOR in rated.rows[0].get("stored", {})
    trust: dict[str, Any] = {"estimator": ESTIMATOR, "trust": "given"} if has_scores else {}
    results = rated.translate(documents=[str(row["doc"]) for row in rated.rows], **trust, **options)
    return -fmean(rated.rating(result.index, result.reranked) or 0 for result in results)


def ratings(arguments: Namespace) -> str:
    rows: list[list[Any]] = []
    for rated in RatedSet.all_in(arguments.data):
        if not rated.name.startswith("wmt24"):  # These have ESA scores, and no MQM errors.
            before, after = mqm_error(rated, consistency=0), mqm_error(rated)
            rows.append([rated.name, len(rated.rows), before, after, after / before - 1])
    rows.append(["mean", "", "", "", fmean(row[-1] for row in rows)])
    headers = ["MQM errors", "segments", "`--consistency 0`", "default", "change"]
    return table(headers, [[*row[:-1], f"{row[-1]:+.1%}"] for row in rows], 3)


def cost_of_one_document(data: Path, count: int) -> tuple[float, float]:
    """Return the CPU seconds of a search, and the MiB by which it raises this process's peak."""
    corpus = Corpus.open(data, "wmt22-en-de")
    translate(corpus, range(20), ["one"] * 20)  # This loads the libraries and their tables.
    baseline, start = psutil.Process().memory_info().rss, time.process_time()
    Path("/proc/self/clear_refs").write_text("5")  # Linux then counts the peak from here.
    translate(corpus, range(0, 2000, 2000 // count), ["one"] * count)
    [peak] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return time.process_time() - start, (int(peak) * 1024 - baseline) / 2**20


def growth(arguments: Namespace) -> str:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        rows = [
            [count, *processes.submit(cost_of_one_document, arguments.data, count).result()]
            for count in (200, 2000)
        ]
    ratios = (large / small for small, large in zip(rows[0][1:], rows[1][1:], strict=True))
    headers = [
        "Segments of WMT22 en-de as one document",
        "CPU seconds of the search",
        "Peak MiB above the baseline",
    ]
    return table(headers, [*rows, ["ratio", *ratios]], 1)


def measure(arguments: Namespace) -> None:
    write_results(__file__, __doc__, czech(arguments), ratings(arguments), growth(arguments))
