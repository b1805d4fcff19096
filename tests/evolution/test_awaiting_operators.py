"""An operator may await a model, while other segments run and draw random numbers."""

import asyncio
import random

import pytest

from ga_mt import GaMtError, load_settings
from ga_mt.evolution.loop import Individual, evolve
from ga_mt.inference.client import LoadedModels, ModelClient, ReplyCache
from ga_mt.inference.requests import Request
from ga_mt.languages import LanguagePair

SETTINGS = load_settings("consensus", population=4, generations=6, patience="none")
LOADED = LoadedModels(LanguagePair.parse("en-de"), SETTINGS, {"writer": "stage"})


class AskingOperators:
    def __init__(self, models):
        self.models = models

    def populate(self, candidates, size):
        return [Individual((text,), text) for text in candidates]

    async def cross(self, mother, father):
        return mother, father

    async def mutate(self, individual):
        [word] = await self.models.ask(Request("writer", "next_words", (individual.text,)))
        text = f"{individual.text} {word}{random.randrange(10)}"
        return Individual((text,), text)


async def search(seed, asked, fail=False):
    async def fake_model(requests):
        waiting = asyncio.get_running_loop().create_future()
        asyncio.get_running_loop().call_soon(
            *((waiting.set_exception, GaMtError("it broke")) if fail else (waiting.set_result, 0))
        )
        await waiting
        asked.extend(request.items for _, request in requests)
        return [["zwei"]] * len(requests)

    async def evaluate(texts):
        return [text.count("zwei") for text in texts]

    operators = AskingOperators(ModelClient(LOADED, fake_model, ReplyCache()))
    return await evolve({"eins": 0}, operators, evaluate, SETTINGS, seed)


def test_the_models_words_get_in_and_it_is_asked_nothing_twice():
    asked = []
    evolution = asyncio.run(search(0, asked))
    assert evolution.best.fitness == evolution.best.text.count("zwei") >= 4
    assert len(asked) == len(set(asked)) > 4


def test_searches_that_wait_in_turn_keep_their_own_random_numbers():
    async def together():
        return await asyncio.gather(*(search(seed, []) for seed in range(3)))

    apart = [asyncio.run(search(seed, [])) for seed in range(3)]
    random.seed(1)
    assert asyncio.run(together()) == apart
    assert len({evolution.best.text for evolution in apart}) == 3
    assert random.random() == random.Random(1).random()


def test_a_models_failure_reaches_the_caller():
    with pytest.raises(GaMtError, match="it broke"):
        asyncio.run(search(0, [], fail=True))
