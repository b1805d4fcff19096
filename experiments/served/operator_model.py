"""What does a real, small model do as fusion and post-editing?

SmolLM2-360M-Instruct, through llama.cpp, gets one call for each operator, on short segments of
WMT21's TED talks from Chinese into English, with three systems as candidates. The fitness is
`embedding-source=1,chrf=0.1`, and chrF is against the human references. The local model does the
first few segments only. Replies end at 48 tokens.

In the run below, a third of the served replies were the Chinese source, which the guards refused.
The others repeated a candidate, or changed it too little to win.
"""

import json
from argparse import Namespace

import sacrebleu

import ga_mt
from experiments.rated_sets import RatedSet
from experiments.reporting import table, write_results
from experiments.served.llama_cpp import ALIAS, llama_server

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SEGMENTS, LOCAL_SEGMENTS = 20, 3
OPERATORS = {"crossover": "fusion", "mutations": "rewording,post-edit", "llm_calls": 2}


def measure(arguments: Namespace) -> None:
    rated = RatedSet.open(arguments.data / "more-ratings" / "ted21-zh-en.jsonl.gz")
    rows = [row for row in rated.rows if 15 < len(row["source"]) < 30][::5][:SEGMENTS]

    def run(name: str, size: int, **options: object) -> list[ga_mt.Result]:
        return ga_mt.translate(
            [row["source"] for row in rows[:size]],
            rated.languages,
            candidates=[[c["text"] for c in row["candidates"][:3]] for row in rows[:size]],
            settings=ga_mt.Settings.model_validate(
                {"fitness": "embedding-source=1,chrf=0.1", **options}
            ),
            run_dir=arguments.work / f"operator-model-{name}",
        ).results

    plain = run("none", SEGMENTS)
    with llama_server(arguments.work, MODEL) as url:
        served = run(
            "served",
            SEGMENTS,
            llm=ALIAS,
            llm_server=url,
            server_requests=4,
            max_tokens=48,
            **OPERATORS,
        )
    local = run("local", LOCAL_SEGMENTS, llm=MODEL, max_tokens=48, **OPERATORS)

    figures, changes = [], []
    for name, results in (("served", served), ("local", local)):
        log = arguments.work / f"operator-model-{name}" / "replies.jsonl"
        replies = [json.loads(line)["replies"][0] for line in log.read_bytes().splitlines()]
        pairs = list(zip(plain, results, strict=False))
        won = [(a, b) for a, b in pairs if a.output != b.output]
        references = [[row["references"][0] for row in rows[: len(results)]]]
        sides = ([result.output for result in side] for side in zip(*pairs, strict=True))
        scores = (sacrebleu.corpus_chrf(texts, references).score for texts in sides)
        scored = sum(b.evaluations > a.evaluations for a, b in pairs)
        cut = sum(reply[1] for reply in replies)
        figures.append([name, len(results), len(replies), cut, scored, len(won), *scores])
        changes += [[name, b.source, a.output, b.output] for a, b in won]
    headers = ["", "segments", "replies", "cut off", "segments with a new text", "won"]
    write_results(
        __file__,
        __doc__,
        table([*headers, "chrF without", "chrF with"], figures),
        *([table(["", "source", "without", "with"], changes)] if changes else []),
    )
