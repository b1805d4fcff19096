import asyncio

import numpy as np
import pytest

from ga_mt.evolution.fitness import REJECTED, Fitness

CHRF = {"best": 80, "near": 79, "far": 70, "better": 90}


def by_table(texts):
    return np.array([CHRF[text] for text in texts], dtype=float)


def evaluate(floor, *batches):
    seen = []

    async def neural(texts):
        seen.extend(texts)
        return np.full(len(texts), 0.25)

    fitness = Fitness({"chrf": -0.01}, {"chrf": by_table, "bleu": by_table}, neural, floor)
    values = [value for batch in batches for value in asyncio.run(fitness.evaluate(batch))]
    return values, seen


def test_it_is_a_weighted_sum_with_any_sign():
    assert evaluate(None, ["best", "far"])[0] == pytest.approx([0.25 - 0.8, 0.25 - 0.7])


def test_the_floor_is_set_by_the_candidates_and_shields_the_neural_metrics():
    values, seen = evaluate(0.02, ["best", "far"], ["better"], ["near"])
    assert seen == ["best", "better", "near"]
    assert values[1] < REJECTED + 1 < min(values[0], *values[2:])
