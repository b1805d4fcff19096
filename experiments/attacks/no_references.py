"""Minimal pairs without references, on paragraphs and in three scripts.

200 segments spread over each test set, with all its systems as candidates, no reference and
`--checker none`. The table counts the profile's random errors, one for each segment that allows the
kind. No metric chooses them, so the target is chrF, which costs least.

A language model that had not seen the code read 100 of these pairs, drawn at random, without being
told their kind or which text was changed. A pair is valid if it named the changed text as the worse
one, and found no broken grammar in it other than a cut-off. So the labels are model-labelled;
`instructions.md` defines them.
"""

from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

import ga_mt
from experiments.attacks.reading import Pair, validity
from experiments.corpora import Corpus
from experiments.rated_sets import RatedSet
from experiments.reporting import table, write_results
from ga_mt.settings.error_kinds import UNCHECKED_KINDS

PARAGRAPHS = ("strong-systems/wmt24-en-ru", "more-ratings/wmt24-en-zh")
SEGMENTS = 200
READ = 100


def inputs(data: Path) -> dict[str, tuple[list[str], list[Any]]]:
    found = {}
    for name in PARAGRAPHS:
        rated = RatedSet.open(data / f"{name}.jsonl.gz")
        rows = [rated.rows[at * len(rated.rows) // SEGMENTS] for at in range(SEGMENTS)]
        candidates = [[each["text"] for each in row["candidates"]] for row in rows]
        found[rated.name] = [row["source"] for row in rows], candidates
    corpus = Corpus.open(data, "wmt22-en-de", SEGMENTS)
    return found | {"wmt22-en-de": (corpus.sources, corpus.candidates)}


def measure(arguments: Namespace) -> None:
    pairs, counts = [], {}
    for name, (sources, candidates) in inputs(arguments.data).items():
        run = ga_mt.attack(
            sources,
            name.partition("-")[2],
            candidates=candidates,
            target="chrf",
            pairs="minimal",
            checker=None,
            run_dir=arguments.work / f"no-references-{name}.run",
        )
        own = [
            Pair(result.source, result.reranked, tried["text"], tried["kind"])
            for result in run.results
            for tried in result.attack.get("tried", ())
            if tried["random"]
        ]
        pairs += own
        counts[name] = Counter(pair.kind for pair in own)
    rows = [[kind, *(own[kind] for own in counts.values())] for kind in UNCHECKED_KINDS]
    read = validity(pairs, READ, "no-references", arguments.work)
    write_results(__file__, __doc__, table(["pairs", *counts], rows), read)
