"""A weighted sum of metrics, with the floor and the guards in front of the costly ones."""

from collections.abc import Awaitable, Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]

REJECTED = -1e9
"""Added to a text's score if it may not win. Tournaments can still rank such texts."""
CONSENSUS = {"chrf": 0.005, "bleu": 0.005}
"""The mean of chrF and BLEU, from 0 to 1."""


class Fitness:
    """One segment's fitness. The first texts that it is given must be the candidates.

    `weights` and `string_scorers` are for the cheap metrics. `neural` gives the weighted sum of
    all the others.
    """

    def __init__(
        self,
        weights: Mapping[str, float],
        string_scorers: Mapping[str, Callable[[Sequence[str]], Scores]],
        neural: Callable[[list[str]], Awaitable[Scores]] | None,
        floor: float | None,
    ) -> None:
        self._weights = weights
        self._string_scorers = string_scorers
        self._neural = neural
        self._floor = floor if neural else None
        self._best_consensus: float | None = None
        self._to_beat = -np.inf
        self._admits: Callable[[str], bool] | None = None
        self._stand_in: Callable[[str], str] | None = None

    def constrain(
        self,
        to_beat: float,
        admits: Callable[[str], bool] | None,
        stand_in: Callable[[str], str] | None = None,
    ) -> None:
        """From now on a text must pass the guard `admits`, and the floor may judge its stand-in."""
        self._to_beat, self._admits, self._stand_in = to_beat, admits, stand_in

    async def evaluate(self, texts: list[str]) -> list[float]:
        scores = {name: scorer(texts) for name, scorer in self._string_scorers.items()}
        fitness = rank = _weighted_sum(self._weights, scores, len(texts))
        passed = np.ones(len(texts), dtype=bool)
        if self._floor is not None:
            rank = _weighted_sum(CONSENSUS, scores, len(texts))
            passed = self._clears_floor(texts, rank, self._floor)
        if self._admits:
            # Guards cost more than string metrics, so only a text that could win is checked.
            for at in np.flatnonzero(passed if self._neural else fitness > self._to_beat):
                passed[at] = self._admits(texts[at])
        fitness = np.where(passed, fitness, REJECTED + rank)
        if self._neural and passed.any():
            fitness[passed] += await self._neural([texts[at] for at in passed.nonzero()[0]])
        values: list[float] = fitness.tolist()
        return values

    def _clears_floor(self, texts: list[str], consensus: Scores, floor: float) -> NDArray[np.bool_]:
        if self._best_consensus is None:
            self._best_consensus = float(consensus.max())
        if self._stand_in:
            others = list(map(self._stand_in, texts))
            scores = {name: self._string_scorers[name](others) for name in CONSENSUS}
            consensus = np.maximum(consensus, _weighted_sum(CONSENSUS, scores, len(texts)))
        return consensus >= self._best_consensus - floor


def _weighted_sum(weights: Mapping[str, float], scores: Mapping[str, Scores], size: int) -> Scores:
    return sum((weight * scores[name] for name, weight in weights.items()), np.zeros(size))
