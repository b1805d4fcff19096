import random

import pytest

import ga_mt
from ga_mt.errors import GaMtError
from ga_mt.inference.requests import ModelServer, Request
from ga_mt.inference.stages import ModelSpec, Stage
from ga_mt.languages import LanguagePair


class Speller:
    def __init__(self):
        self.calls = []

    def upper(self, words):
        self.calls.append(words)
        if "crash" in words:
            raise GaMtError("it broke")
        return [GaMtError("refused") if word == "refuse" else word.upper() for word in words]

    def lengths(self, words):
        self.calls.append(words)
        return map(len, words)


def answer(requests):
    model = Speller()
    stage = Stage((ModelSpec("speller", "none", "toy", lambda name, loader: model),))
    settings = ga_mt.Settings(merge_requests=True)
    server = ModelServer([stage], LanguagePair.parse("en-de"), settings, 1)
    return server.answer(requests), model.calls


@pytest.mark.parametrize("seed", range(5))
def test_each_method_is_called_once_and_each_request_gets_its_own_answers(seed):
    rng, methods = random.Random(seed), {"upper": str.upper, "lengths": len}
    words = ["a", "bb", "ccc", "dddd"]
    requests = [
        Request("speller", method, tuple(rng.choices(words, k=rng.randrange(4))))
        for method in rng.sample(4 * [*methods], 8)
    ]
    replies, calls = answer(requests)
    assert replies == [list(map(methods[r.method], r.items)) for r in requests]
    assert len(calls) == 2


@pytest.mark.parametrize(("word", "message"), [("crash", "it broke"), ("refuse", "refused")])
def test_an_item_that_fails_takes_only_its_own_request_with_it(word, message):
    requests = [Request("speller", "upper", items) for items in (("a",), ("b", word), ("c",))]
    first, failure, last = answer(requests)[0]
    assert (first, type(failure), str(failure), last) == (["A"], GaMtError, message, ["C"])
