"""Single edits, read blind.

Segments are taken in a random order from WMT24 en-cs, WMT24 en-zh and WMT22 en-de, without any that
the rules were developed on, until each has given 67 edits or ends. An edit is a rewording or an
exchanged sentence, made alone in the reranked text. Edits that change only punctuation are left
out, and a segment gives at most two. Language models that had not seen the code compared the two
texts in a random order, by [these instructions](instructions.md), so the labels are model-labelled,
with one reader for each edit.
"""

import hashlib
import json
import random
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import ga_mt
from experiments.corpora import Corpus
from experiments.labels import labels_of
from experiments.rated_sets import RatedSet
from experiments.reporting import table, write_results

EDITS_PER_SET = 67
CONTEXT = 150
LABELS = ("fixes an error", "better style", "same", "worse style", "adds an error")
Row = tuple[str, Sequence[str], str]


class Edit(NamedTuple):
    operator: str
    item: str
    side: str
    """The letter under which the reader sees the edited text."""
    texts: tuple[str, str]
    """The whole text before the edit and after it."""

    def label(self, answer: str) -> str:
        side, _, fault = answer.partition(" ")
        if not fault:
            return "same"
        distance = 2 if fault == "damaged" else 1
        return LABELS[2 + distance if side == self.side else 2 - distance]


def single_edits(result: dict[str, Any]) -> Iterator[tuple[list[dict[str, Any]], str]]:
    """Yield each group's edits, with their places in the reranked text, and the text with them."""
    shift, groups = 0, dict[int, list[dict[str, Any]]]()
    for edit in result["edits"]:
        groups.setdefault(edit["group"], []).append(edit | {"at": edit["start"] - shift})
        shift += len(edit["new"]) - len(edit["old"])
    for edits in groups.values():
        text = result["reranked"]
        for edit in reversed(edits):
            text = text[: edit["at"]] + edit["new"] + text[edit["at"] + len(edit["old"]) :]
        if any(letter.isalnum() for edit in edits for letter in edit["old"] + edit["new"]):
            yield edits, text


def drawn_edits(rows: Sequence[Row], languages: str, preset: str, kept: Path) -> Iterator[Edit]:
    settings = ga_mt.load_settings(preset, held_out=(), lm=None)
    kept.touch()
    known = list(map(json.loads, kept.read_bytes().splitlines()))
    for at, (source, candidates, reference) in enumerate(random.Random(0).sample(rows, len(rows))):
        if at == len(known):
            run = ga_mt.translate([source], languages, candidates=[candidates], settings=settings)
            known.append(run.results[0].record())
            with kept.open("a") as file:
                print(json.dumps(known[at]), file=file)
        found, before = list(single_edits(known[at])), known[at]["reranked"]
        for edits, after in random.Random(at).sample(found, min(2, len(found))):
            start = max(0, edits[0]["at"] - CONTEXT)
            tail = max(0, len(before) - edits[-1]["at"] - len(edits[-1]["old"]) - CONTEXT)
            texts = [text[start : len(text) - tail] for text in (before, after)]
            is_swapped = hashlib.sha256(after.encode()).digest()[0] % 2
            first, second = reversed(texts) if is_swapped else texts
            item = f"Source: {source}\nReference: {reference}\nA: {first}\nB: {second}"
            yield Edit(edits[0]["operator"], item, "A" if is_swapped else "B", (before, after))


def test_sets(data: Path) -> dict[str, list[Row]]:
    rated = {each.name: each.rows for each in RatedSet.all_in(data)}
    seen = {row["source"] for row in rated["wmt24-en-cs"]}
    sets: dict[str, list[Row]] = {}
    for name in ("wmt24-en-cs", "wmt22-en-de"):
        corpus = Corpus.open(data, name)
        rows = zip(corpus.sources, corpus.candidates, corpus.references, strict=True)
        sets[name] = [(s, texts, references[0]) for s, texts, references in rows if s not in seen]
    sets["wmt24-en-zh"] = [
        (row["source"], [c["text"] for c in row["candidates"]], row["references"][0])
        for row in rated["wmt24-en-zh"]
    ]
    return sets


def sampled_edits(arguments: Namespace, preset: str) -> list[Edit]:
    (work := arguments.work / "edits").mkdir(parents=True, exist_ok=True)
    return [
        edit
        for name, rows in test_sets(arguments.data).items()
        for edit in islice(
            drawn_edits(rows, name[-5:], preset, work / f"{name}-{preset}.jsonl"), EDITS_PER_SET
        )
    ]


def measure(arguments: Namespace) -> None:
    samples = {preset: sampled_edits(arguments, preset) for preset in ("consensus", "light")}
    stored, sheet = Path(__file__).with_name("labels.tsv"), arguments.work / "edits" / "sheet.md"
    items = sorted({edit.item for edits in samples.values() for edit in edits})
    if not (answers := labels_of(items, stored, sheet)):
        return
    answer_to, lines = dict(zip(items, answers, strict=True)), []
    for preset, edits in samples.items():
        for kind in ("all", "sentence", "rewording"):
            own = [edit for edit in edits if kind in ("all", edit.operator)]
            counts = Counter(edit.label(answer_to[edit.item]) for edit in own)
            lines.append([f"`{preset}`", kind, len(own), *(counts[label] for label in LABELS)])
    write_results(__file__, __doc__, table(["preset", "edits", "read", *LABELS], lines))
