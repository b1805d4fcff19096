"""Does an edit leave the text better than it found it?

For each test set and preset, segments are combined in a random order until 100 outputs differ from
their reranked candidate. Every fourth segment is left out, since those were read while the search
was developed. A language model that had not seen the code then read each pair blind: the source, a
reference, and the two texts in random order. So the labels are model-labelled, by one reader each.
*Damaged* means that the output has an error of grammar or meaning that the reranked text lacks.

`labels.tsv` has a hash of each pair, and no text. Pairs without a label are written to the work
folder as sheets; `--answers` reads the reader's replies, which `instructions.md` describes.
"""

import hashlib
import json
import random
from argparse import Namespace
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import ga_mt
from experiments.corpora import Corpus
from experiments.labels import read_table
from experiments.reporting import table, write_results
from ga_mt.judging.provenance import edits_between

SETS = ("wmt22-cs-en", "wmt22-en-de", "wmt24-en-cs")
PRESETS = ("consensus", "light")
LABELS = ("better", "same", "worse style", "damaged")
SAMPLE = 100
_QUOTES = str.maketrans(dict.fromkeys("„“”«»", '"'))


@dataclass(frozen=True)
class Pair:
    source: str
    reference: str
    reranked: str
    output: str

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{self.reranked}\n{self.output}".encode()).hexdigest()[:10]

    @property
    def output_side(self) -> str:
        return random.Random(self.key).choice("AB")

    def blind(self) -> str:
        a, b = (self.output, self.reranked)[:: 1 if self.output_side == "A" else -1]
        places = "; ".join(f"{e.old.strip()!r} / {e.new.strip()!r}" for e in edits_between(a, b))
        return (
            f"## {self.key}\nSource: {self.source}\nReference: {self.reference}\n"
            f"A: {a}\nB: {b}\nThey differ in (A / B): {places}\n"
        )

    def label(self, answer: str) -> str:
        side, _, fault = answer.partition(" ")
        return "same" if side == "same" else fault if side == self.output_side else "better"


def changed_pairs(corpus: Corpus, preset: str, work: Path) -> tuple[list[Pair], int]:
    """The sample, and how many segments it took. Each result is kept, since `light` is slow."""
    rows = list(zip(corpus.sources, corpus.candidates, corpus.references, strict=True))
    rows = [row for at, row in enumerate(rows) if at % 4]
    random.Random(0).shuffle(rows)
    settings = ga_mt.load_settings(preset, held_out=None, lm=None, ray="off")
    kept = work / f"{corpus.folder.name}-{preset}.jsonl"
    kept.touch()
    known = list(map(json.loads, kept.read_bytes().splitlines()))
    pairs: list[Pair] = []
    for at, (source, candidates, references) in enumerate(rows):
        if at == len(known):
            run = ga_mt.translate(
                [source], corpus.languages, candidates=[candidates], settings=settings
            )
            known.append([run.results[0].reranked, run.outputs[0]])
            with kept.open("a") as file:
                print(json.dumps(known[at]), file=file)
        if known[at][0] != known[at][1]:
            pairs.append(Pair(source, references[0], *known[at]))
        if len(pairs) == SAMPLE:
            break
    return pairs, at + 1


def _row(name: str, pairs: list[Pair], segments: int, labels: dict[str, str]) -> list[object]:
    counts = Counter(labels[pair.key] for pair in pairs)
    quotes = sum(p.output.translate(_QUOTES) == p.reranked.translate(_QUOTES) for p in pairs)
    return [name, f"{len(pairs) / segments:.0%}", len(pairs), *map(counts.get, LABELS), quotes]


def measure(arguments: Namespace) -> None:
    work, stored = arguments.work / "damage", Path(__file__).with_name("labels.tsv")
    work.mkdir(parents=True, exist_ok=True)
    samples = {
        (name, preset): changed_pairs(Corpus.open(arguments.data, name), preset, work)
        for preset in PRESETS
        for name in SETS
    }
    pairs = {pair.key: pair for sample, _ in samples.values() for pair in sample}
    labels = read_table(stored) if stored.exists() else {}
    for path in arguments.answers:
        labels |= {
            k: pairs[k].label(answer) for k, answer in read_table(path).items() if k in pairs
        }
    stored.write_text("".join(f"{k}\t{labels[k]}\n" for k in sorted(pairs) if k in labels))
    if unlabelled := pairs.keys() - labels:
        for name in SETS:
            keys = {p.key for preset in PRESETS for p in samples[name, preset][0]} & unlabelled
            sheet = "\n".join(pairs[key].blind() for key in sorted(keys))
            (work / f"{name}.md").write_text(sheet, "utf-8")
        raise SystemExit(f"{len(unlabelled)} pairs in the sheets in {work} need labels")
    rows = [
        _row(f"{name}, `{preset}`", *found, labels) for (name, preset), found in samples.items()
    ]
    headers = ["", "segments changed", "read", *LABELS, "only quotation marks changed"]
    write_results(__file__, __doc__, table(headers, rows))
