"""Mutations, crossovers and selections of the user's own."""

import asyncio
import json
from pathlib import Path

import pytest
from deap import tools

import ga_mt
from ga_mt.inference.checker import CheckerClient
from tests.evolution.test_loop import KINDS, as_metric, right_words, search

MINE = """
import time
import ga_mt

@ga_mt.metric(higher_is_better=False, scale=1, needs=[])
def fillers(samples):
    return [sum(s["translation"].count(w) for w in (" halt", " eben")) for s in samples]

@ga_mt.mutation
def drop(text, context):
    print("noise")
    return text.replace(context.random.choice([" halt", " eben"]), "", 1)

@ga_mt.mutation
def crash(text, context):
    return text[0] + 1

@ga_mt.mutation
def hang(text, context):
    time.sleep(30)

@ga_mt.mutation
async def nothing(text, context):
    return None

@ga_mt.crossover
def first(mother, father):
    return mother

def lone(text):
    return text
"""


@pytest.fixture
def command(write):
    write("mine.py", MINE)
    files = ["-s", write("s.en", "That is just how it is, you see.")]
    files += ["--candidates", write("a.de", "Das ist halt so, wie es eben ist."), "-l", "en-de"]
    fitness = ["--fitness", "python:mine.py:fillers", "--floor", "none"]
    return ["translate", *files, "--preset", "consensus", *fitness]


@pytest.mark.parametrize("kind", KINDS)
def test_a_mutation_in_a_file_is_mixed_with_built_in_ones(cli, command, records, kind):
    options = ["--operators", kind, "--population", "16", "--generations", "8", "--run-dir", "run"]
    outcome = cli(*command, *options, "--mutations", "rewording=1,python:mine.py:drop=2")
    assert outcome.out == "Das ist so, wie es ist.\n"
    assert [edit["operator"] for edit in records("run")[0]["edits"]] == ["drop"] * 2
    assert "mut:rewording=1,drop=2" in outcome.err


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("crash", "crashed: TypeError: can only concatenate str"),
        ("hang", "gave no answer in 0.5 s"),
        ("nothing", "returned None, not a text"),
    ],
)
def test_a_faulty_mutation_gets_a_message_and_costs_no_translation(cli, command, name, message):
    outcome = cli(*command, "--mutations", f"python:mine.py:{name}", "--plugin-timeout", "0.5")
    assert outcome.status == 1 and f"mutation python:mine.py:{name} {message}" in outcome.err
    assert outcome.out == "Das ist halt so, wie es eben ist.\n" and "Traceback" not in outcome.err


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [
        ("--mutations", "reword", "unknown mutation 'reword'; choose from dictionary, paper,"),
        ("--mutations", "python:gone.py:drop", "there is no file gone.py"),
        ("--mutations", "python:mine.py:gone", "mine.py has no attribute 'gone'"),
        ("--mutations", "python:mine.py:first", "is marked as a crossover"),
        ("--mutations", "python:mine.py:lone", "must take (text, context)"),
        ("--mutations", "rewording=0", "at least one mutation"),
        ("--selection", "roulette", "choose from tournament, nsga2"),
    ],
)
def test_a_wrong_operator_is_refused_before_the_run(cli, command, flag, value, message):
    assert message in cli(*command, flag, value).refusal()


def test_a_resume_notices_an_edited_operator(cli, command):
    command += ["--mutations", "python:op.py:drop", "--run-dir", "run"]
    Path("op.py").write_text(MINE)
    assert cli(*command).status == cli(*command).status == 0
    Path("op.py").write_text(MINE.replace('"", 1', '"", 2'))
    assert "the code of mutation python:op.py:drop changed" in cli(*command).refusal()


@pytest.mark.parametrize("kind", KINDS)
def test_a_mutation_builds_on_its_own_results(kind):
    @ga_mt.mutation
    def count_on(text, context):
        order = ["one", "two", "three", "four", "five", "six", "X"]
        return f"{text} {order[min(6, len(text.split()))]}"

    result, _ = search(["one"], kind, mutations=count_on, population=8)
    assert result.output == "one two three four five six"
    assert [edit["operator"] for edit in result.edits] == ["count_on"]


def test_an_async_mutation_may_await_the_models_and_anything_else(write):
    seen = {}

    @ga_mt.mutation
    async def best_of_two(text, context):
        await asyncio.sleep(0)
        seen.update(source=context.source, pool=context.candidates, entries=context.dictionary)
        options = [text.replace("X", word) for word in ("Y", "two")]
        scores = await context.models.score("judge", options)
        return options[scores.index(max(scores))]

    entries = write("d.tsv", "eins\tone")
    result, _ = search(["one X", "Z"], mutations=best_of_two, dictionary=entries)
    assert result.output == "one two"
    assert seen == {"source": "eins", "pool": ("one X", "Z"), "entries": {"eins": ["one"]}}


def test_a_held_out_metric_cannot_steer_a_mutation():
    async def peek(text, context):
        await context.models.score("chrf++", [text])

    chosen = ga_mt.load_settings("consensus", mutations=peek, held_out="chrf++")
    [result] = ga_mt.translate(["eins"], "de-en", candidates=[["one"]], settings=chosen).results
    assert "chrf++ is not in the fitness" in result.failed


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("both", [False, True])
def test_a_crossover_gets_two_texts(kind, both):
    def halves(mother, father):
        return " ".join(mother.split()[:3] + father.split()[3:])

    def two_children(mother, father, context):
        return halves(mother, father), halves(father, mother)

    pool, crossover = (
        ["one two three X Y Z", "U V W four five six"],
        two_children if both else halves,
    )
    result, _ = search(
        pool, kind, crossover=ga_mt.crossover(crossover), mutation_rate=0, crossover_rate=1
    )
    assert result.output == "one two three four five six"
    assert [edit["operator"] for edit in result.edits] == [crossover.__name__]


@pytest.mark.parametrize("selection", [tools.selBest, tools.selRoulette, tools.selTournament])
def test_any_selection_of_deaps_will_do(selection):
    pool = ["one two three X Y Z", "U V W four five six"]
    name = f"python:deap.tools:{selection.__name__}"
    by_name, by_function = (search(pool, "paper", selection=s)[0] for s in (name, selection))
    assert by_name == by_function and by_name.fitness > by_name.reranked_fitness


def test_the_users_selection_chooses_the_parents():
    options = {"mutation_rate": 0, "crossover": "none", "generations": 1}
    result, _ = search(
        ["one two", "one"], "paper", selection=lambda all, k: tools.selWorst(all, 1), **options
    )
    assert result.generations == [{"best": 2, "mean": 1, "diversity": 0}]


@pytest.mark.parametrize("kind", KINDS)
def test_the_guards_apply_to_a_users_mutation(kind):
    def cut(text, context):
        return text.replace(context.random.choice([" https://a.example", " bitte"]), "")

    options = {"fitness": as_metric(len, higher_is_better=False), "floor": None, "population": 8}
    chosen = ga_mt.load_settings(
        "consensus", mutations=cut, operators=kind, generations=5, **options
    )
    pool = [["Siehe bitte https://a.example heute."]]
    run = ga_mt.translate(
        ["See https://a.example today."], "en-de", candidates=pool, settings=chosen
    )
    assert run.outputs == ["Siehe https://a.example heute."]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("selection", ["tournament", "nsga2"])
def test_the_checker_applies_to_a_users_mutation(tiny, monkeypatch, kind, selection):
    async def accepts(self, before, after):
        seen.append(after)
        return "two" not in after

    def fill(text, context):
        return text.replace(*context.random.choice([("X", "two"), ("Y", "four")]))

    seen = []
    monkeypatch.setattr(CheckerClient, "accepts", accepts)
    options = {"mutations": fill, "checker": tiny("gpt2"), "selection": selection, "generations": 5}
    result, _ = search(["one X . a b three Y"], kind, **options)
    assert result.output == "one X . a b three four"
    assert all(right_words(text) > result.reranked_fitness for text in seen)


def test_a_callback_sees_each_generation(tmp_path):
    seen = []
    chosen = ga_mt.load_settings("consensus", operators="paper", population=10, generations=3)
    pools = [["one two", "one too"], ["three", "three four"]]
    run = ga_mt.translate(
        ["a", "b"], "de-en", candidates=pools, settings=chosen, on_generation=seen.append
    )
    assert [(g.index, g.generation) for g in seen] == [(i, n) for i in (0, 1) for n in (1, 2, 3)]
    rows = [row for result in run.results for row in result.generations]
    assert json.dumps([[g.best, g.mean, g.diversity] for g in seen]) == json.dumps(
        [list(row.values()) for row in rows]
    )


def test_the_edits_to_list_follow_the_population():
    seen = set()

    @ga_mt.mutation
    def watch(text, context):
        seen.add(context.most_edits)

    settings = ga_mt.load_settings("consensus", mutations={watch: 1}, population=5, checker="none")
    ga_mt.translate(["A dog."], "en-de", candidates=[["Ein Hund.", "Der Hund."]], settings=settings)
    assert seen == {10}
