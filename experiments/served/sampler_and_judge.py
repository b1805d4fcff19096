"""Do the sampler and the judge work against llama.cpp? This is no measure of quality.

The first two WMT22 en-de sentences of 5 to 10 words are translated with the `consensus` preset
from four samples each, and the run is repeated with `--overwrite`. The same model, as `llm-qe`,
rates each sentence's reference, and the next sentence's reference in its place.
"""

import argparse
from statistics import fmean

import sacrebleu

import ga_mt
from experiments.reporting import table, write_results
from experiments.served.llama_cpp import ALIAS, SLOTS, llama_server

SEGMENTS = 2


def _rating(source: str, text: str, url: str) -> float | None:
    metric = f"llm-qe:{ALIAS}"
    settings = ga_mt.Settings(llm_server=url, extra_body={"max_tokens": 10})
    try:
        found = ga_mt.score([text], "en-de", [metric], sources=[source], settings=settings)
    except ga_mt.GaMtError as error:
        print(error)
        return None
    return found[metric].score


def measure(arguments: argparse.Namespace) -> None:
    folder = arguments.data / "wmt22-en-de"
    columns = ((folder / name).read_text("utf-8").splitlines() for name in ("source.en", "refA.de"))
    pairs = [pair for pair in zip(*columns, strict=True) if 5 <= len(pair[0].split()) <= 10]
    sources, references = map(list, zip(*pairs[:SEGMENTS], strict=True))
    replies = arguments.work / "served" / "replies.jsonl"
    with llama_server(arguments.work, arguments.model) as url:
        settings = ga_mt.Settings(server=url, model=ALIAS, n=SLOTS, max_tokens=40)
        runs, saved = [], []
        for _ in range(2):
            runs.append(
                ga_mt.translate(
                    sources, "en-de", settings=settings, run_dir=replies.parent, overwrite=True
                )
            )
            saved.append(len(replies.read_bytes().splitlines()))
        ratings = {
            name: [_rating(*pair, url) for pair in zip(sources, texts, strict=True)]
            for name, texts in (("right", references), ("wrong", [*references[1:], references[0]]))
        }
    rows: list[list[object]] = [
        ["Segments translated", f"{sum(not r.failed for r in runs[0].results)} of {SEGMENTS}"],
        ["chrF", sacrebleu.corpus_chrf(runs[0].outputs, [references]).score],
        ["Requests answered in the repeated run", saved[1] - saved[0]],
        ["Its output is the same", "yes" if runs[0].outputs == runs[1].outputs else "no"],
    ]
    for name, found in ratings.items():
        scores = [score for score in found if score is not None]
        mean = f", with a mean of {fmean(scores):.0f}" if scores else ""
        rows.append([f"Scores given to the {name} reference", f"{len(scores)} of {SEGMENTS}{mean}"])
    write_results(__file__, __doc__, table(["", arguments.model], rows, digits=1))
