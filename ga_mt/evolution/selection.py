"""Individuals, and the built-in ways to choose among them."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from deap import base, tools


class DeapFitness(base.Fitness):  # type: ignore[misc]
    """Values to maximise, in the form that DEAP's selections read."""

    def __init__(self, values: Sequence[float]) -> None:
        self.weights = (1.0,) * len(values)
        self.wvalues = tuple(values)


@dataclass(slots=True, eq=False)
class Individual:
    """A plain class, because those of DEAP's `creator` pickle badly and clone slowly."""

    genes: tuple[Any, ...]
    text: str
    score: float = -float("inf")
    """The weighted sum of its metrics."""
    objectives: DeapFitness | None = None

    @property
    def fitness(self) -> DeapFitness:
        return DeapFitness([self.score]) if self.objectives is None else self.objectives


Selection = Callable[[list[Individual], int], Sequence[Individual]]
"""Chooses so many parents from a population. This is DEAP's signature."""


def tournament(size: int) -> Selection:
    return partial(tools.selTournament, tournsize=size, fit_attr="score")


def nsga2(population: list[Individual], count: int) -> list[Individual]:
    """Hold tournaments of two, which go to the one that dominates or else to the less crowded."""
    tools.emo.assignCrowdingDist(population)

    def winner(*pair: Individual) -> Individual:
        first, second = (individual.fitness for individual in pair)
        if first.dominates(second) or second.dominates(first):
            return pair[0] if first.dominates(second) else pair[1]
        return max(pair, key=lambda individual: individual.fitness.crowding_dist)

    return [winner(*random.choices(population, k=2)) for _ in range(count)]


def pareto_front(individuals: Sequence[Individual]) -> list[Individual]:
    """The individuals that no other dominates. Of those with equal objectives, the first stays."""
    # In this order, an individual can be dominated only by an earlier one.
    ordered = sorted(individuals, key=lambda individual: individual.fitness.wvalues, reverse=True)
    values = np.array([individual.fitness.wvalues for individual in ordered])
    kept: list[int] = []
    for at, own in enumerate(values):
        if not (values[kept] >= own).all(axis=1).any():
            kept.append(at)
    return [ordered[at] for at in kept]
