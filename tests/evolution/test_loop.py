"""The loop and its recipes, under metrics whose optimum is known."""

import asyncio
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ga_mt
from ga_mt.evolution.context import Context
from ga_mt.evolution.fitness import ScoreCache
from ga_mt.evolution.loop import Mutation, Recipe, evolve
from ga_mt.evolution.mutations.paper import PaperGenome
from ga_mt.evolution.selection import Individual, tournament
from ga_mt.languages import LanguagePair

CANDIDATES = ["one X. three Y. five Z", "one two. three Y. five W", "one V. three four. five six"]
CANDIDATES = [text.replace(".", " . a b") for text in CANDIDATES]
KINDS = ["aligned", "paper"]


def right_words(text):
    words, goal = set(text.split()), {"one", "two", "three", "four", "five", "six"}
    return len(words & goal) - 0.1 * len(words - goal - {".", "a", "b"})


def as_metric(function, asked=None, name="judge", higher_is_better=True):
    @ga_mt.metric(higher_is_better=higher_is_better, scale=1, needs=[])
    def judge(samples):
        texts = [sample["translation"] for sample in samples]
        if asked is not None:
            asked.extend(texts)
        return list(map(function, texts))

    judge.__name__ = name
    return judge


def search(candidates, kind="aligned", metric=right_words, **options):
    asked = []
    options = {"fitness": as_metric(metric, asked), "floor": None, "guards": False, **options}
    if kind == "paper":
        options = {"population": 100, "generations": 40, **options}
    chosen = ga_mt.load_settings("consensus", operators=kind, **options)
    [result] = ga_mt.translate(["eins"], "de-en", candidates=[candidates], settings=chosen).results
    assert not result.failed, result.failed
    return result, asked


@pytest.mark.parametrize("kind", KINDS)
def test_it_writes_a_text_that_no_candidate_is(kind):
    result, asked = search(CANDIDATES, kind)
    assert (result.reranked, result.fitness) == (CANDIDATES[2], 6)
    assert result.evaluations == len(asked) == len(set(asked))


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40)
@given(
    st.lists(st.text("ab ,茶", min_size=1).filter(str.strip), min_size=1, max_size=4),
    st.integers(),
    st.sampled_from(["tournament", "nsga2"]),
)
def test_the_result_is_never_below_the_reranked_candidate(kind, candidates, seed, selection):
    def noise(text):
        return random.Random(text).random()

    options = {"seed": seed, "population": 8, "generations": 4, "selection": selection}
    result, _ = search(candidates, kind, noise, **options)
    assert result.reranked_fitness == max(map(noise, candidates))
    assert result.fitness == noise(result.output) >= result.reranked_fitness


def test_no_generations_is_reranking():
    result, asked = search(CANDIDATES * 2, generations=0)
    assert (asked, result.output, result.generations) == (CANDIDATES, result.reranked, [])


@pytest.mark.parametrize("kind", KINDS)
def test_the_budget_holds(kind):
    assert len(search(CANDIDATES, kind, budget=5)[1]) == 5


def test_it_stops_when_patience_runs_out():
    result, _ = search(CANDIDATES, "paper", lambda text: 0, patience=3)
    assert (len(result.generations), result.output) == (3, CANDIDATES[0])


@pytest.mark.parametrize("kind", KINDS)
def test_wordlist_words_get_in(kind, write):
    result, _ = search(["one X three"], kind, wordlist=write("words.txt", "two"))
    assert "two" in result.output.lower().split()


@pytest.mark.parametrize("kind", KINDS)
def test_one_word_candidates_do_not_break_crossover(kind):
    assert search(["one", "no"], kind, crossover_rate=1)[0].output == "one"


@pytest.mark.parametrize(("least_gain", "is_edited"), [(1.0, True), (1.2, False)])
def test_a_gain_below_the_least_is_not_taken(least_gain, is_edited):
    result, _ = search(CANDIDATES, least_gain=least_gain)  # 1.1 is to be had.
    assert (result.output != result.reranked) == is_edited


def test_crossover_alone_joins_the_good_halves_of_two_parents():
    parents = ["one two three X Y Z", "U V W four five six"]
    options = {"mutation_rate": 0, "crossover_rate": 0.5}
    result, _ = search(parents, "paper", **options)
    assert result.output == "one two three four five six"
    assert {edit["operator"] for edit in result.edits} == {"one-point"}
    assert search(parents, "paper", **options, crossover="none")[0].output in parents


def test_the_greedy_text_is_among_the_founders():
    pool = ["one X . a b three Y . a b five six", "U two . a b three V . a b W Z"]
    pool += ["U T . a b three four . a b W Z", "one two . a b S . a b R", "Q . a b three four"]
    assert search(pool, generations=1)[0].fitness == 6


def test_evolution_finds_what_greedy_search_misses():
    """The best single edit goes with neither of the two that are best together."""
    values = {(): 0, ("A",): 3, ("B",): 2, ("C",): 2, ("B", "C"): 5}

    def judge(text):
        return values.get(tuple(word for word in text.split() if word.isupper()), -1)

    pool = [f"{a} . x y {b} . z w {c}" for a, b, c in ("abc", "Abc", "aBc", "abC")]
    pool = [f"{'u' if at else 'v'} . s t {text}" for at, text in enumerate(pool)]
    metric = lambda text: judge(text) - 9 * text.count("u")  # noqa: E731
    assert search(pool, metric=metric, generations=1)[0].fitness == 3
    assert search(pool, metric=metric)[0].fitness == 5


def test_tournaments_drive_the_population_to_its_best_member():
    pool = [" ".join(["one", "two", "three", "four", "five"][: at + 1]) for at in range(5)]
    options = {"mutation_rate": 0, "crossover": "none", "generations": 6}
    last = search(pool, "paper", **options)[0].generations[-1]
    assert last == {"best": 5, "mean": 5, "diversity": 0}


def test_the_elite_survives_a_mutation_that_only_harms():
    @ga_mt.mutation
    def spoil(text, context):
        return f"{text} x{context.random.randrange(10**6)}"

    options = {"mutations": spoil, "crossover": "none", "generations": 5, "population": 10}
    for elite, is_kept in ((1, True), (0, False)):
        result, _ = search(["one two"], "paper", elite=elite, **options)
        assert (result.generations[-1]["mean"] > 1.58) == is_kept


@pytest.mark.parametrize("kind", KINDS)
def test_the_front_holds_the_texts_that_no_other_dominates(kind):
    asked = []
    fitness = {as_metric(right_words, asked): 1, as_metric(len, None, "length", False): 0.01}
    pool = [*CANDIDATES, "one", "one two"]
    result, _ = search(pool, kind, fitness=fitness, selection="nsga2", generations=8, population=20)
    points = {(right_words(text), len(text)) for text in asked}
    front = {p for p in points if not any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in points)}
    listed = [(row["scores"]["judge"], row["scores"]["length"]) for row in result.front]
    assert sorted(listed) == sorted(front) and len(front) > 2
    assert result.output == result.front[0]["text"]
    assert result.fitness == pytest.approx(max(words - 0.01 * size for words, size in points))


def test_a_candidate_that_only_adds_a_word_stays_on_the_front():
    pool = ["the fox ran home", "the fox ran home", "the fox quickly ran home"]
    fitness = {"chrf": 1, as_metric(len): 1e-4}
    result, _ = search(pool, fitness=fitness, selection="nsga2")
    assert [row["text"] for row in result.front] == pool[1:]


def test_the_floor_is_set_by_the_candidates_and_shields_a_plug_in():
    pool = ["the red fox ran home"] * 2 + ["the red fox ran back home", "a dog sat"]
    asked = []
    fitness = {as_metric(lambda text: -len(text), asked): 1, "chrf": -0.5}
    result, _ = search(pool, fitness=fitness, floor=0.3, generations=0)
    assert asked == pool[1:3] and result.output == pool[0]
    assert search(pool, fitness=fitness, generations=0)[0].output == pool[3]


def test_other_users_of_random_neither_affect_it_nor_notice_it():
    def meddling(text):
        draws.append(random.random())
        return right_words(text)

    draws = []
    random.seed(7)
    assert search(CANDIDATES, "paper", meddling)[1] == search(CANDIDATES, "paper")[1]
    random.seed(7)
    assert draws == [random.random() for _ in draws]


async def waiting_search(seed, evaluate=None, accepts=None):
    async def append(individual):
        await asyncio.sleep(0)
        return Individual((), f"{individual.text}{random.randrange(10)}")

    async def length(texts):
        return list(map(len, texts))

    recipe = Recipe([Mutation("append", append)], None, tournament(3), accepts)
    chosen = ga_mt.Settings(population=4, generations=6)
    return await evolve([Individual((), "x")], recipe, ScoreCache(evaluate or length), chosen, seed)


def test_searches_that_wait_in_turn_keep_their_own_random_numbers():
    async def together():
        return await asyncio.gather(*map(waiting_search, range(3)))

    apart = [asyncio.run(waiting_search(seed)) for seed in range(3)]
    assert asyncio.run(together()) == apart
    assert len({evolution.best.text for evolution in apart}) == 3


def test_a_text_that_the_checker_refuses_never_wins():
    async def accepts(text):
        return len(text) < 4

    assert len(asyncio.run(waiting_search(0, accepts=accepts)).best.text) == 3


def test_nan_is_refused():
    async def nan(texts):
        return [float("nan")] * len(texts)

    with pytest.raises(ValueError, match="NaN"):
        asyncio.run(waiting_search(0, nan))


def test_paper_chromosomes_and_mutation_rate():
    texts = [" ".join("abcdefghij"), "a b"]
    genome = PaperGenome(texts, Context("", ["new"], LanguagePair.parse("de-en"), random, None))
    long, short = map(genome.read, texts)
    assert len(long.genes) == len(short.genes) == 22
    assert short.genes[:5] == (" a", "", " b", "", "")
    random.seed(0)

    async def mutate():
        return [(await genome.mutate(long)).genes for _ in range(20_000)]

    mutants = asyncio.run(mutate())
    rate = {
        gene: sum(m[at] == gene for m in mutants) / 20_000 for at, gene in [(0, " new"), (2, "")]
    }
    assert rate == pytest.approx({" new": 0.9 / 22, "": 0.1 / 22}, rel=0.25)
    assert sum(m[1] == " new" for m in mutants) / 20_000 == pytest.approx(0.09 / 22, rel=0.25)
