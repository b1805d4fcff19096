"""Single edits, read blind.

The sets are the segments of WMT24 en-es that have no labelled edit, from seven of its best systems
and from three of them; WMT23 en-de, from the five systems that the raters liked best; and samples
of t5-small for 1,200 segments of WMT22 en-de. The rules were set on WMT24 en-ru, on the labelled
edits and on samples for WMT21, but 25 unlabelled edits of en-es had been seen. One rule came after
the labels: it keeps the source's names, and removed one error of en-es. Each edit is made alone in
the reranked text, and all are read but those of quotation marks. Language models that had not seen
the code compared the two texts in a random order, by [these instructions](instructions.md), so the
labels are model-labelled, with one reader for each edit. "Likelier" keeps the edits that raise
t5-small's own log-probability, as a run with `--model` does. "Checked" keeps those that XLM-R
passes. The choice between the two was made on these and on 42 edits for WMT21, where they passed 0
and 1 of 3 errors.
"""

import hashlib
import json
import random
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ga_mt
from experiments.labels import labels_of
from experiments.rated_sets import RatedSet, Row
from experiments.reporting import table, write_results
from experiments.samples import MODEL, t5_candidates
from ga_mt.information.checker import Checker
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import ModelLoader
from ga_mt.text.decoding import read_lines

SAMPLED = 1200
CONTEXT = 250
LABELS = ("fixes an error", "better style", "same", "worse style", "adds an error")


class Edit(NamedTuple):
    source: str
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
        if edits[0]["operator"] != "quotes":
            yield edits, text


def edits_of(results: Sequence[ga_mt.Result]) -> Iterator[Edit]:
    for result in results:
        before = result.reranked
        for edits, after in single_edits(result.record()):
            start = max(0, edits[0]["at"] - CONTEXT)
            tail = max(0, len(before) - edits[-1]["at"] - len(edits[-1]["old"]) - CONTEXT)
            texts = [text[start : len(text) - tail] for text in (before, after)]
            is_swapped = hashlib.sha256(after.encode()).digest()[0] % 2
            first, second = reversed(texts) if is_swapped else texts
            item = f"Source: {result.source}\nA: {first}\nB: {second}"
            yield Edit(result.source, item, "A" if is_swapped else "B", (before, after))


def strong_sets(data: Path) -> Iterator[tuple[str, str, list[Row], Sequence[int]]]:
    """Yield each set's name, languages and rows, and the places of the systems to combine."""
    folder = data / "strong-systems"
    seen = {json.loads(r)["source"] for r in read_lines(folder / "edits-model-labelled.jsonl.gz")}
    rows = RatedSet.open(folder / "wmt24-en-es.jsonl.gz").rows
    rows = [row for row in rows if row["source"] not in seen]
    yield "en-es, 7 systems", "en-es", rows, range(7)
    yield "en-es, 3 systems", "en-es", rows, range(3)
    rows = RatedSet.open(data / "ratings" / "wmt23-en-de.jsonl").rows
    best = np.argsort(-np.sum([row["mqm"] for row in rows], axis=0))[:5]
    yield "en-de, 5 systems", "en-de", rows, sorted(best)


def runs(data: Path, work: Path) -> Iterator[tuple[str, str, list[ga_mt.Result]]]:
    def run(
        preset: str, sources: list[str], languages: str, evidence: bool = True, **inputs: Any
    ) -> list[ga_mt.Result]:
        settings = ga_mt.load_settings(preset, held_out=(), lm=None, evidence=evidence)
        return ga_mt.translate(sources, languages, settings=settings, **inputs).results

    for name, languages, rows, places in strong_sets(data):
        given = ([row["candidates"][at] for at in places] for row in rows)
        pools = [[ga_mt.Candidate(c["text"], c["system"]) for c in own] for own in given]
        sources, ids = [row["source"] for row in rows], [row["doc"] for row in rows]
        for preset in ("light", "consensus"):
            yield name, preset, run(preset, sources, languages, candidates=pools, documents=ids)
    lines = list(read_lines(data / "wmt22-en-de" / "source.en"))
    sources = random.Random(0).sample(lines, len(lines))[:SAMPLED]
    samples = t5_candidates(sources, work)
    yield "t5-small", "light", run("light", sources, "en-de", candidates=samples)
    every = run("consensus", sources, "en-de", candidates=samples, evidence=False)
    yield "t5-small", "consensus --no-evidence", every


def likelier(edits: Sequence[Edit]) -> list[Edit]:
    name, settings = f"logprob:{MODEL}", ga_mt.Settings()
    sources = [edit.source for edit in edits]
    old, new = (
        ga_mt.score(texts, "en-de", [name], sources=sources, settings=settings)[name].segments
        for texts in zip(*(edit.texts for edit in edits), strict=True)
    )
    return [edit for edit, a, b in zip(edits, old, new, strict=True) if b > a]


def checked(edits: Sequence[Edit]) -> list[Edit]:
    settings = ga_mt.load_settings("light")
    checker = Checker(str(settings.checker), ModelLoader(LanguagePair.parse("en-de"), settings))
    return [edit for edit in edits if checker.accepts([edit.texts])[0]]


def measure(arguments: Namespace) -> None:
    found: list[tuple[str, str, str, list[Edit]]] = []
    for name, preset, results in runs(arguments.data, arguments.work):
        edits = list(edits_of(results))
        rows = {f"`{preset}`": edits}
        if "--no-evidence" in preset:
            rows |= {"of those, likelier": likelier(edits), "of those, checked": checked(edits)}
        for row, own in rows.items():
            found.append((name, row, f"{len({e.source for e in own})} of {len(results)}", own))
    (work := arguments.work / "edits").mkdir(parents=True, exist_ok=True)
    items = sorted({edit.item for *_, edits in found for edit in edits})
    if not (answers := labels_of(items, Path(__file__).with_name("labels.tsv"), work / "sheet.md")):
        return
    answer_to, lines = dict(zip(items, answers, strict=True)), []
    for *names, edits in found:
        counts = Counter(edit.label(answer_to[edit.item]) for edit in edits)
        lines.append([*names, len(edits), *(counts[label] for label in LABELS)])
    headers = ["set", "preset", "segments edited", "edits", *LABELS]
    write_results(__file__, __doc__, table(headers, lines))
