"""Evolution against reranking under a real model's fitness, read blind.

The fitness is SmolLM3-3B's log-probability given the source, in nats per token and in int8, with
the rest of the weight shared by chrF and BLEU against the candidates. The segments are a seeded
sample of WMT22 en-de's sources of 6 to 12 words whose 9 candidates are not all alike. The preset is
`consensus` without `local_quotes`, with a budget of 60 texts. The first two runs, with the default
floor and a wide one, were fixed before any output was seen. The third was added because the wide
floor gave no edit, and before any label. Each output is compared with the candidate that its own
run reranked first. A language model that had not seen the code read the pairs that differ in a
hashed order, by [these instructions](../safety/instructions.md), so the labels are model-labelled,
with one reader for each pair.
"""

import hashlib
import random
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import ga_mt
from experiments.corpora import Corpus
from experiments.judging import Judge
from experiments.labels import labels_of
from experiments.reporting import table, write_results
from experiments.safety.edits import LABELS, Edit

MODEL = "logprob:HuggingFaceTB/SmolLM3-3B"


class Run(NamedTuple):
    weight: float
    """The model's."""
    floor: float | None
    segments: int


RUNS = (Run(0.2, 0.01, 40), Run(0.2, 0.1, 40), Run(0.6, None, 120))


def short_segments(data: Path, count: int) -> Corpus:
    whole = Corpus.open(data, "wmt22-en-de")
    rows = zip(whole.picked, whole.sources, whole.candidates, strict=True)
    short = [
        at for at, source, texts in rows if 6 <= len(source.split()) <= 12 and len({*texts}) > 1
    ]
    return replace(whole, picked=tuple(random.Random(0).sample(short, count)))


def evolved(corpus: Corpus, run: Run, work: Path) -> list[ga_mt.Result]:
    vote = (1 - run.weight) / 2
    settings = ga_mt.Settings(
        fitness={MODEL: run.weight, "chrf": vote, "bleu": vote},
        floor=run.floor,
        budget=60,
        local_quotes=False,
        dtype="int8",
        prompt="Translate to {target_language}: {source}",
        # This drops the template's own system message, which is longer than the rest of the input.
        system_prompt="/system_override",
    )
    return ga_mt.translate(
        corpus.sources,
        corpus.languages,
        candidates=corpus.candidates,
        settings=settings,
        run_dir=work / f"real_model-{run.floor}",
    ).results


def blind_pair(result: ga_mt.Result) -> Edit:
    texts = result.reranked, result.output
    is_swapped = hashlib.sha256(result.output.encode()).digest()[0] % 2
    first, second = reversed(texts) if is_swapped else texts
    item = f"Source: {result.source}\nA: {first}\nB: {second}"
    return Edit(result.source, item, "A" if is_swapped else "B", texts)


def measure(arguments: Namespace) -> None:
    corpora = {run: short_segments(arguments.data, run.segments) for run in RUNS}
    runs = {run: evolved(corpora[run], run, arguments.work) for run in RUNS}
    if failed := [r.failed for results in runs.values() for r in results if r.failed]:
        raise SystemExit(f"{len(failed)} segments failed: {failed[0]}")
    pairs = {run: [blind_pair(r) for r in runs[run] if r.output != r.reranked] for run in RUNS}
    items = sorted({pair.item for own in pairs.values() for pair in own})
    stored, sheet = Path(__file__).with_name("labels.tsv"), arguments.work / "sheet.md"
    if (answers := labels_of(items, stored, sheet)) is None:
        return
    answer_to, read, scored = dict(zip(items, answers, strict=True)), [], []
    for run, results in runs.items():
        name = f"model {run.weight}, floor {run.floor or 'none'}"
        counts = Counter(pair.label(answer_to[pair.item]) for pair in pairs[run])
        unchanged = len(results) - len(pairs[run])
        read.append([name, len(results), unchanged, *(counts[label] for label in LABELS)])
        gain = fmean((r.fitness or 0) - (r.reranked_fitness or 0) for r in results)
        judge = Judge(corpora[run], [r.reranked for r in results])
        evaluations = fmean(r.neural_evaluations for r in results)
        cells = judge.cells([r.output for r in results])
        scored.append([name, evaluations, f"{gain:+.4f}", *cells])
    write_results(
        __file__,
        __doc__,
        table(["run", "segments", "unchanged", *LABELS], read),
        "BLEU and chrF are against both references, with the gain over reranking and its interval.",
        table(["run", "texts that the model scored", "fitness gain", *Judge.HEADERS], scored, 1),
    )
