"""Putting terms into translations that were made without them.

The 500 en-de segments of the WMT25 terminology task, each with its own terms and ten systems'
translations. The first 200 were used in development. chrF++ is sacrebleu's. A term counts as used
if the output has the listed form, in any case, or if each of its words has the lemma of a word of
the output; the count is made apart from ga-mt's own report. The task's best system, which was given
the terms, has a chrF++ of 71.55. The search is held to one generation without mutation, so that
what changes is the work of the terms.

A language model that had not seen the code read 50 changed outputs, drawn at random from the other
300 segments, whose term was in no candidate. So the labels are model-labelled. These segments were
not used in development, but the kinds of fault that they hold were known.
"""

import json
import random
import re
from argparse import Namespace
from pathlib import Path

import sacrebleu
import simplemma

import ga_mt
from experiments.labels import labels_of
from experiments.reporting import table, write_results

DEVELOPMENT = 200
READ = 50


def lemmas(text: str) -> set[str]:
    return {simplemma.lemmatize(word, "de").casefold() for word in re.findall(r"\w+", text)}


def has(text: str, term: str) -> bool:
    return term.casefold() in text.casefold() or lemmas(term) <= lemmas(text)


def measure(arguments: Namespace) -> None:
    lines = (arguments.data / "terminology" / "wmt25-en-de.jsonl").read_bytes().splitlines()
    records = list(map(json.loads, lines))
    pools = [[ga_mt.Candidate(c["text"], c["system"]) for c in r["candidates"]] for r in records]
    rows = []
    for preset, with_terms in (("consensus", False), ("consensus", True), ("light", True)):
        run = ga_mt.translate(
            [record["source"] for record in records],
            "en-de",
            candidates=pools,
            terms=[record["terms"] for record in records] if with_terms else None,
            settings=ga_mt.load_settings(
                preset, generations=1, mutation_rate=0, held_out=(), lm=None
            ),
            run_dir=arguments.work / f"terminology-{preset}-{with_terms}.run",
        )
        row: list[object] = [f"`{preset}`, {'with' if with_terms else 'without'} terms"]
        for first in (DEVELOPMENT, 0):
            pairs = list(zip(records, run.outputs, strict=True))[first:]
            used = [has(text, term) for r, text in pairs for term in r["terms"].values()]
            references = [[record["references"][0] for record, _ in pairs]]
            chrf = sacrebleu.corpus_chrf(run.outputs[first:], references, word_order=2).score
            row += [f"{sum(used) / len(used):.1%}", chrf]
        rows.append(row)
    new = [
        f"Source: {result.source}\nTerms: {json.dumps(record['terms'], ensure_ascii=False)}\n"
        f"Before: {result.reranked}\nAfter: {result.output}"
        for record, pool, result in list(zip(records, pools, run.results, strict=True))[
            DEVELOPMENT:
        ]
        if result.repaired
        and any(not any(has(c.text, term) for c in pool) for term in record["terms"].values())
    ]
    sample = random.Random(0).sample(new, READ)
    stored = Path(__file__).with_name("labels.tsv")
    labels = labels_of(sample, stored, arguments.work / "terminology.md")
    write_results(
        __file__,
        __doc__,
        table(["", "terms, other 300", "chrF++, other 300", "terms, all", "chrF++, all"], rows),
        f"Of {len(labels)} outputs read, {labels.count('damaged')} were damaged."
        if labels
        else "The outputs of this run have not been read.",
    )
