"""A signature names only what the run used."""

import json
from pathlib import Path

import pytest

import ga_mt


@ga_mt.metric(higher_is_better=False, scale=100, needs=[])
def length(samples):
    return [len(sample["translation"]) for sample in samples]


def fields(run):
    return dict(field.split(":", 1) for field in run.summary["signature"].split("|"))


@pytest.fixture
def translate(example):
    def run(given=None, **settings):
        rows = [[ga_mt.Candidate(t, quality=len(t)) for t in row] for row in example.candidates]
        options = {"candidates": rows, "settings": ga_mt.Settings(**settings)} | (given or {})
        return ga_mt.translate(example.sources, "en-de", **options)

    return run


@pytest.mark.parametrize(("trust", "name"), [(length, "length"), ("given", "given")])
def test_an_ignored_trust_leaves_no_trace(cli, translate, example, trust, name):
    assert fields(translate(trust=trust))["trust"] == name
    given = {"pseudo_references": example.candidates}
    assert translate(given | {"run_dir": "run"}, trust=trust) == translate(given)
    assert json.loads(Path("run/run.json").read_text())["settings"]["trust"] is None


def test_the_floor_and_the_search_are_named_if_they_ran(translate):
    assert {"floor", "ops", "pop"} <= fields(translate(fitness=length)).keys()
    assert not {"floor", "ops", "pop"} & fields(translate(generations=0)).keys()


def test_an_attack_names_its_own_settings_and_the_model_that_ran(example, tiny):
    given = {"candidates": example.candidates, "references": example.references, "budget": 10}
    given |= {"target": "bleu", "held_out": "fluency:big", "replace_model": {"big": tiny("gpt2")}}
    found = fields(ga_mt.attack(example.sources, "en-de", **given))
    assert not {"trust", "floor", "ops"} & found.keys()
    assert found["against"] == f"fluency:{tiny('gpt2')}=-0.1"
