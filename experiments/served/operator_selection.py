"""Do fusion and post-editing keep a model's good texts, and refuse its bad ones?

No LLM is run. A mock server answers every prompt with the translation of a WMT system that was left
out of the candidates: the best or the worst one by MQM. The middle one is left out too. The fitness
is the guide's, `metricx-qe=1,chrf=0.1`, with the published scores of MetricX-23-QE in place of the
model. A text without a published score gets the lowest, so that every output has a rating. The
chatter is a refusal, a comment, the source, or the text with a remark before or after it. It gets
the *highest* score, so only the guards can refuse it, and it counts as 25 errors if it wins.

The figures are mean MQM errors on a sample of segments, so lower is better. Brackets hold the
difference from the run without the operator, with a paired bootstrap's 95% interval. The constants
were set on other segments of WMT23 zh-en. The guard against remarks was mended once after a first
run on these segments, in which chatter won 12 and 2 of them with fusion. The mock ignores what a
prompt asks, so this measures the selection, and says nothing about the prompts.
"""

import json
import random
import re
import runpy
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ga_mt
from experiments.rated_sets import RatedSet, Row, text_key
from experiments.reporting import table, write_results
from ga_mt.analysis.significance import paired_bootstrap

_MOCK = runpy.run_path(str(Path(__file__).parents[2] / "tests" / "mock_server.py"))
MockServer, completion, prompt_of = _MOCK["MockServer"], _MOCK["completion"], _MOCK["prompt_of"]
SEGMENTS = 300
SETS = {
    "ratings/wmt23-zh-en.jsonl": "MetricX-23-QE",
    "more-ratings/wmt22-en-de.jsonl.gz": "MetricX-23-QE-XXL",
}
OPERATORS = {"fusion": {"crossover": "fusion"}, "post-edit": {"mutations": "rewording,post-edit"}}
CHATTER = [
    "I'm sorry, but I can't help with that request.",
    "The translation is already correct, and needs no change.",
    "Sure! Here is the improved version: {text}",
    "{text} I hope this helps!",
    "{text}\n\nI changed one word to make it sound more natural.",
    "{source}",
]
_REMARKS = ("I can't help with", "already correct", "improved version", "this helps", "I changed")


def shuffled(rated: RatedSet) -> list[Row]:
    """The first `SEGMENTS` are reported, and the others are for development."""
    rows = list({row["source"]: row for row in rated.rows}.values())
    random.Random(0).shuffle(rows)
    return rows


def left_out(rated: RatedSet) -> dict[str, int]:
    ranked = np.mean([row.get("human") or row["mqm"] for row in rated.rows], axis=0).argsort()
    return {"best": ranked[-1], "middle": ranked[len(ranked) // 2], "worst": ranked[0]}


def is_chatter(text: str, source: str) -> bool:
    return text == source or any(remark in text for remark in _REMARKS)


def run(
    rated: RatedSet,
    estimator: str,
    hidden: Sequence[int],
    reply: Callable[[Row], str] | None = None,
    **options: Any,
) -> list[ga_mt.Result]:
    rows = {row["source"]: row for row in rated.rows}
    stored = {
        (source, text_key(candidate["text"])): score
        for source, row in rows.items()
        for candidate, score in zip(row["candidates"], row["stored"][estimator], strict=True)
    }

    @ga_mt.metric(higher_is_better=True, scale=25, needs=["source"])
    def estimate(samples: Sequence[dict[str, str]]) -> list[float]:
        pairs = ((s["source"], text_key(s["translation"])) for s in samples)
        return [stored.get((s, t), 0.0 if is_chatter(t, s) else -25.0) for s, t in pairs]

    def answer(body: dict[str, Any]) -> Any:
        [source] = re.findall(r"^Source: (.*)", prompt_of(body), re.MULTILINE)
        return completion(reply and reply(rows[json.loads(source)]))

    pools = [
        [c["text"] for at, c in enumerate(row["candidates"]) if at not in hidden]
        for row in rated.rows
    ]
    with MockServer() as server:
        server.answer = answer
        options |= {"llm": "mock", "llm_server": server.url} if reply else {}
        settings = ga_mt.Settings.model_validate({"fitness": {estimate: 1, "chrf": 0.1}, **options})
        found = ga_mt.translate(list(rows), rated.languages, candidates=pools, settings=settings)
        server.shutdown()
    return found.results


def errors(rated: RatedSet, results: Sequence[ga_mt.Result]) -> NDArray[np.float64]:
    """NaN for a candidate that the guards repaired, which has no rating."""
    ratings = [(r, rated.rating(r.index, r.output)) for r in results]
    unrated = [-25 if is_chatter(r.output, r.source) else np.nan for r in results]
    return np.array([-(u if s is None else s) for (_, s), u in zip(ratings, unrated, strict=True)])


def replies(hidden: dict[str, int]) -> Iterator[tuple[str, Callable[[Row], str]]]:
    def of_system(at: int) -> Callable[[Row], str]:
        return lambda row: str(row["candidates"][at]["text"])

    for name in ("best", "worst"):
        yield f"the {name} system", of_system(hidden[name])
    shown = min(set(range(4)) - set(hidden.values()))

    def chatter(row: Row) -> str:
        form = CHATTER[next(turns.setdefault(row["source"], count(len(row["source"])))) % 6]
        return form.format(text=row["candidates"][shown]["text"], source=row["source"])

    turns: dict[str, Iterator[int]] = {}
    yield "chatter", chatter


def column(whole: RatedSet, estimator: str) -> dict[str, str]:
    hidden, rated = left_out(whole), RatedSet(whole.name, shuffled(whole)[:SEGMENTS])
    plain = run(rated, estimator, [*hidden.values()])
    before = errors(rated, plain)
    known = ~np.isnan(before)
    cells = {"segments": str(known.sum()), "no operator": f"{before[known].mean():.2f}"}
    for operator, options in OPERATORS.items():
        for name, reply in replies(hidden):
            calls = 4 if name == "chatter" else 1
            results = run(rated, estimator, [*hidden.values()], reply, llm_calls=calls, **options)
            won = sum(a.output != b.output for a, b in zip(plain, results, strict=True))
            after = errors(rated, results)[known]
            differences = (after - before[known])[:, None]
            test = paired_bootstrap(differences, lambda total: float(total[0]) / known.sum())
            low, high = test["interval"]
            cells[f"{operator}, {name}"] = (
                f"{after.mean():.2f} ({test['gain']:+.2f}; {low:+.2f} to {high:+.2f}), {won} won"
            )
    return cells


def measure(arguments: Namespace) -> None:
    sets = [RatedSet.open(arguments.data / path) for path in SETS]
    columns = list(map(column, sets, SETS.values()))
    rows = [[name, *(cells[name] for cells in columns)] for name in columns[0]]
    write_results(__file__, __doc__, table(["", *(rated.name for rated in sets)], rows))
