"""Which genes are admitted, and what a record says about them."""

import random
from unittest.mock import AsyncMock

import pytest

import ga_mt
from ga_mt.inference.checker import CheckerClient
from ga_mt.jobs import search_job
from ga_mt.sampling.translator import Translator
from tests.evolution.test_sentences import BRED, POOL, SOURCE, estimator, run

FRAME = "Der {} Mann kaufte gestern in der Stadt ein {} und fuhr dann mit seinem {} nach {}."
SLOTS = [
    ["alte", "greise", "betagte"],
    ["Auto", "Vehikel", "Fahrzeug"],
    ["Sohn", "Kind", "Jungen"],
    ["Hause", "Wien", "Linz"],
]


def test_a_majority_replaces_what_one_candidate_alone_says():
    assert run(SOURCE, POOL).output == BRED


@pytest.mark.parametrize("slots", [("ein", "das"), ("neues", "neuen"), ("Mustang", "Wildpferd")])
def test_a_majority_changes_no_function_word_ending_or_name_of_the_source(slots):
    frame = "Der Mann kaufte gestern {} Auto und fuhr dann mit seinem {} sofort nach {} zurück."
    own, usual = slots
    rows = [(own, "Sohn", "Hause"), (usual, "Bruder", "Hause"), (usual, "Sohn", "Linz")]
    pool, source = [frame.format(*row) for row in rows], "The man bought a Mustang and drove home."
    weights = {"system_weights": {"system 0": 1.5}}
    assert run(source, pool, evidence=False, **weights).output == frame.format(usual, *rows[0][1:])
    assert run(source, pool, **weights).output == pool[0]


def test_a_majority_does_not_replace_what_two_candidates_say():
    rows = ["greise Auto Sohn Hause", "greise Karren Freund Hause", "alte Auto Enkelkind Salzburg"]
    rows += ["alte Motorrad Sohn Innsbruck", "alte Fahrzeug Begleiter Hause"]
    pool = [FRAME.format(*row.split()) for row in rows]
    assert run(SOURCE, pool, evidence=False).output == pool[0].replace("greise", "alte")
    assert run(SOURCE, pool).output == pool[0]


@pytest.mark.parametrize(("lead", "is_made"), [(0.001, False), (0.1, True)])
def test_a_metric_of_the_fitness_must_prefer_an_edit_clearly(lead, is_made):
    pool = ["Der Mann ging heim . Es war spät", "Der Herr ging heim . Die Nacht kam"]
    lone = "Der Herr ging heim . Es war spät"
    wants = estimator(lambda text: ("spät" in text) / 2 + lead * ("Herr" in text))
    assert (run(SOURCE, pool, fitness=wants, floor=None).output == lone) == is_made


@pytest.mark.parametrize(
    ("sign", "others", "is_made"), [(1, 0, True), (-1, 0, False), (1, 1, False)]
)
def test_a_model_is_a_witness_only_among_its_own_samples(tiny, monkeypatch, sign, others, is_made):
    """The edit changes an ending, for which a majority is not enough."""
    frame = "Der Mann kaufte gestern ein {} Auto und fuhr dann mit seinem {} sofort nach {} zurück."
    rows = [("neuen", "Sohn", "Hause"), ("neues", "Bruder", "Hause"), ("neues", "Sohn", "Linz")]
    pool = [ga_mt.Candidate(frame.format(*row), "epsilon") for row in rows * 2 + rows[:1]]

    def logprobs(self, asked):
        return [[(sign * ("neues" in text) - 2.0, 1) for text in texts] for _, texts in asked]

    monkeypatch.setattr(search_job, "sample_candidates", AsyncMock(return_value=(pool, [])))
    monkeypatch.setattr(Translator, "logprobs", logprobs)
    settings, given = ga_mt.Settings(model=tiny("t5")), [[pool[0].text]] * others or None
    [result] = ga_mt.translate([SOURCE], "en-de", candidates=given, settings=settings).results
    assert result.reranked == pool[0].text and ("neues" in result.output) == is_made


def test_a_presets_checker_is_not_loaded_for_a_majoritys_edits_but_ones_own_is(tiny, monkeypatch):
    monkeypatch.setattr(CheckerClient, "accepts", AsyncMock(return_value=False))
    missing = {"FacebookAI/xlm-roberta-base": "no/such-model"}
    light = {"preset": "light", "held_out": (), "lm": None, "replace_model": missing}
    assert run(SOURCE, POOL, **light).output == BRED
    assert run(SOURCE, POOL, checker=tiny("gpt2")).output in POOL


def paragraph_pool(seed):
    draw = random.Random(seed)
    count = draw.choice([1, 3, 9])

    def sentence(at):
        text = FRAME.format(*(draw.choices(slot, [5, 1, 1])[0] for slot in SLOTS))
        return text.replace("Stadt", draw.choice(['"Stadt"', "„Stadt“"])).replace("Mann", f"Q{at}")

    source = " ".join(
        f"The old Q{n} bought a car in town and then drove home with his son." for n in range(count)
    )
    return source, [" ".join(map(sentence, range(count))) for _ in range(5)]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("evidence", [True, False])
def test_scaling_the_weights_changes_no_output(seed, evidence):
    options = {"evidence": evidence, "least_gain": 0.003}
    outputs = {
        run(*paragraph_pool(seed), fitness={"chrf": n, "bleu": 3 * n}, **options).output
        for n in (1e-4, 0.25, 300)
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"evidence": False},
        {"veto": "chrf++"},
        {"operators": "paper", "population": 20, "generations": 9},
    ],
)
def test_a_record_is_of_one_run(seed, options):
    result = run(*paragraph_pool(seed), **options)
    assert result.generations[-1]["best"] == result.fitness
    assert [row["best"] for row in result.generations] == result.fitness_by_generation[1:]
    text = result.output
    for edit in reversed(result.edits):
        assert text[edit["start"] : edit["end"]] == edit["new"] != edit["old"]
        text = text[: edit["start"]] + edit["old"] + text[edit["end"] :]
    assert text == result.reranked


def test_each_edit_is_credited_to_its_own_gene():
    pool = [text.replace("Stadt", '"Stadt"') for text in POOL]
    pool.append("Ein betagter Herr hat in der „Stadt“ einen Wagen gekauft.")
    edits = run(SOURCE, pool, system_weights={"system 3": 0}).edits
    found = [(e["operator"], e["new"].strip() in ("„", "“")) for e in edits]
    assert sorted(found) == [("quotes", True), ("quotes", True), ("rewording", False)]


def test_a_users_crossover_may_be_called_fusion():
    def fusion(first, second):
        return first

    assert run(SOURCE, POOL, crossover=fusion).output == BRED


def test_a_users_fusion_does_not_get_past_the_floor_as_an_llms_does():
    def fusion(first, second):
        return "Gestern erwarb der Senior im Ort einen Wagen."

    fitness = {"chrf": 0.1, estimator(lambda text: float("Senior" in text)): 1}
    options = {"crossover": fusion, "crossover_rate": 1, "mutation_rate": 0, "fitness": fitness}
    assert "Senior" in run(SOURCE, POOL, floor=None, **options).output
    assert "Senior" not in run(SOURCE, POOL, **options).output
