import asyncio
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ga_mt import load_settings
from ga_mt.evolution.aligned import AlignedSearch, SearchInputs
from ga_mt.evolution.loop import evolve
from ga_mt.evolution.paper import PaperOperators
from ga_mt.evolution.vocabulary import MutationVocabulary, words_of

CANDIDATES = ["one X. three Y. five Z", "one two. three Y. five W", "one V. three four. five six"]
CANDIDATES = [text.replace(".", " . a b") for text in CANDIDATES]
KINDS = ["aligned", "paper"]


def right_words(text):
    words, goal = set(text.split()), {"one", "two", "three", "four", "five", "six"}
    return len(words & goal) - 0.1 * len(words - goal - {".", "a", "b"})


def search(candidates, kind, metric=right_words, seed=0, wordlist=(), check=None, **options):
    asked = []
    vocabulary = MutationVocabulary(words_of(candidates), (), wordlist)
    operators = PaperOperators(vocabulary, uses_spaces=True)
    if kind == "paper":
        options = {"population": 100, "generations": 40, **options}

    async def evaluate(texts):
        asked.extend(texts)
        return [metric(text) for text in texts]

    async def run():
        distinct = list(dict.fromkeys(candidates))
        scores = dict(zip(distinct, await evaluate(distinct), strict=True))
        settings = load_settings(operators=kind, seed=seed, **options)
        if kind == "aligned" and settings.generations:
            inputs = SearchInputs(distinct, distinct, wordlist=wordlist)
            return await AlignedSearch(scores, evaluate, check, None, settings).run("", inputs)
        return await evolve(scores, operators, evaluate, settings, seed)

    return asyncio.run(run()), asked


@pytest.mark.parametrize("kind", KINDS)
def test_it_writes_a_text_that_no_candidate_is(kind):
    evolution, asked = search(CANDIDATES, kind)
    assert evolution.reranked.text == CANDIDATES[2]
    assert evolution.best.fitness == 6
    assert evolution.evaluations == len(asked) == len(set(asked))


@pytest.mark.parametrize("kind", KINDS)
@given(
    st.lists(st.text("ab ,茶", min_size=1).filter(str.strip), min_size=1, max_size=4), st.integers()
)
def test_the_result_is_never_below_the_reranked_candidate(kind, candidates, seed):
    def noise(text):
        return random.Random(text).random()

    evolution, _ = search(candidates, kind, noise, seed=seed, population=8, generations=4)
    assert evolution.reranked.fitness == max(map(noise, candidates))
    assert evolution.best.fitness == noise(evolution.best.text) >= evolution.reranked.fitness


def test_no_generations_is_reranking():
    evolution, asked = search(CANDIDATES * 2, "aligned", generations=0)
    assert (asked, evolution.best) == (CANDIDATES, evolution.reranked)


@pytest.mark.parametrize("kind", KINDS)
def test_the_budget_holds(kind):
    assert len(search(CANDIDATES, kind, budget=5)[1]) == 5


def test_it_stops_when_patience_runs_out():
    evolution, _ = search(CANDIDATES, "paper", lambda text: 0, patience=3)
    assert len(evolution.best_by_generation) == 1 + 3
    assert evolution.best.text == CANDIDATES[0]


@pytest.mark.parametrize("kind", KINDS)
def test_wordlist_words_get_in(kind):
    evolution, _ = search(["one X three"], kind, wordlist=["two"])
    assert "two" in evolution.best.text.split()


@pytest.mark.parametrize("kind", KINDS)
def test_one_word_candidates_do_not_break_crossover(kind):
    evolution, _ = search(["one", "no"], kind, crossover_rate=1)
    assert evolution.best.text == "one"


def test_other_users_of_random_neither_affect_it_nor_notice_it():
    def meddling(text):
        draws.append(random.random())
        return right_words(text)

    draws = []
    random.seed(7)
    assert search(CANDIDATES, "aligned", meddling) == search(CANDIDATES, "aligned")
    random.seed(7)
    assert draws == [random.random() for _ in draws]


def test_nan_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        search(CANDIDATES, "aligned", lambda text: float("nan"))


def test_paper_chromosomes_and_mutation_rate():
    operators = PaperOperators(MutationVocabulary(["new"]), uses_spaces=True)
    long, short = operators.populate([" ".join("abcdefghij"), "a b"], 2)
    assert len(long.genes) == len(short.genes) == 22
    assert short.genes[:5] == (" a", "", " b", "", "")
    random.seed(0)

    async def mutate():
        return [(await operators.mutate(long)).genes for _ in range(20_000)]

    mutants = asyncio.run(mutate())
    rate = {
        gene: sum(m[at] == gene for m in mutants) / 20_000 for at, gene in [(0, " new"), (2, "")]
    }
    assert rate == pytest.approx({" new": 0.9 / 22, "": 0.1 / 22}, rel=0.25)
    assert sum(m[1] == " new" for m in mutants) / 20_000 == pytest.approx(0.09 / 22, rel=0.25)


@pytest.mark.parametrize(("least_gain", "is_edited"), [(1.0, True), (1.2, False)])
def test_a_gain_below_the_least_is_not_taken(least_gain, is_edited):
    evolution, _ = search(CANDIDATES, "aligned", least_gain=least_gain)  # 1.1 is to be had.
    assert (evolution.best != evolution.reranked) == is_edited


def test_the_check_sees_only_winners_and_refuses_only_the_edit():
    seen = []

    async def check(before, after):
        seen.append(after)
        return "two" not in after

    candidates = ["one . a b X . a b Y . a b five six", "Z . a b two . a b three . a b V"]
    evolution, _ = search(candidates, "aligned", check=check)
    assert evolution.best.text == "one . a b X . a b three . a b five six"
    assert all(right_words(text) > evolution.reranked.fitness for text in seen)
