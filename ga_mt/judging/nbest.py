"""The texts that a record keeps beside its output, and which of them is clearly worse."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ga_mt.evolution.fitness import may_win
from ga_mt.evolution.search import Outcome
from ga_mt.segment import Result

KEPT = 10
"""A record keeps so many of the best texts, and the worst."""
_TRUST_MARGIN = 3.0
"""In standard deviations of a segment's quality estimates."""
_FITNESS_MARGIN = 0.3
"""For each unit of the fitness's weights."""

Entry = dict[str, Any]


def nbest(outcome: Outcome, starts: Iterable[str], trust: Mapping[str, float]) -> list[Entry]:
    """The output, and then the candidates by their fitness."""
    output = outcome.history[-1]
    values = {text: outcome.scores.known[text] for text in starts} | {output.text: output.fitness}
    entries: list[Entry] = [
        {
            "text": text,
            "fitness": values[text] if may_win(values[text]) else None,
            "scores": outcome.fitness.scores_of(text),
            "trust": trust.get(text),
        }
        for text in sorted(values, key=lambda text: (text != output.text, -values[text]))
    ]
    worst = _worst(entries, "trust") or _worst(entries, "fitness")
    return entries[:KEPT] + [entry for entry in entries[KEPT:] if entry is worst]


def _worst(entries: Sequence[Entry], key: str) -> Entry | None:
    known = (entry for entry in entries if entry[key] is not None)
    return min(known, key=lambda entry: entry[key], default=None)


def entries_of(result: Result, first: str) -> list[Entry]:
    """`first` is the output, or the user's edit of it, which may have no scores. An earlier release
    kept only the fitness of the output and of the best candidate."""
    kept = {entry["text"]: entry for entry in result.nbest}
    fitness = {result.reranked: result.reranked_fitness, result.output: result.fitness}
    return [
        kept.get(text, {"text": text, "fitness": fitness.get(text), "scores": {}, "trust": None})
        for text in dict.fromkeys([first, result.output, *(kept or fitness)])
    ]


def clearly_worse(result: Result, total_weight: float, margin: float) -> str | None:
    """Trust decides if the run has it. No model scores an evolved output for trust, so that has
    the trust of the candidate that it grew from. `margin` multiplies the least gap."""
    best, *others = entries = entries_of(result, result.output)
    trusted = {entry["text"]: entry["trust"] for entry in entries if entry["trust"] is not None}
    key, own, least = "fitness", best["fitness"], _FITNESS_MARGIN * total_weight
    if trusted:
        key, least = "trust", _TRUST_MARGIN
        own = trusted.get(result.output, trusted.get(result.reranked))
    worst = _worst(
        [entry for entry in others if entry["text"].split() != best["text"].split()], key
    )
    if own is None or worst is None or own - worst[key] <= margin * least:
        return None
    return str(worst["text"])
