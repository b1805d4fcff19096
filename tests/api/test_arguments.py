"""The public functions take any iterable, and `report` takes a run as it was returned."""

import json
from pathlib import Path

import numpy as np
import pytest

import ga_mt
from ga_mt.formats.aces import COLUMNS


def lazily(value):
    if isinstance(value, dict):
        return {name: lazily(item) for name, item in value.items()}
    return (lazily(item) for item in value) if isinstance(value, list) else value


@pytest.fixture
def calls(example, tiny, server):
    sources, first = example.sources, [row[0] for row in example.candidates]
    given = {"sources": sources, "references": example.references}
    pooled = given | {"candidates": example.candidates}
    settings = ga_mt.Settings(model=tiny("marian"), lm=tiny("gpt2"), entropy_samples=2)
    served = {"settings": ga_mt.Settings(server=server.url, model="m", n=2)}
    served |= {"documents": list("aabbb")}
    return {
        "translate": pooled | served | {"pseudo_references": example.candidates, "terms": [{}] * 5},
        "attack": pooled | {"target": "bleu", "held_out": ["chrf"], "budget": 50},
        "tune": pooled
        | {"settings": ga_mt.Settings(), "trials": 2, "objective": ["chrf"], "fixed": ["fitness"]},
        "score": given | {"translations": first, "metrics": ["chrf"]},
        "score_systems": given | {"systems": {"a": first, "b": sources}, "metrics": ["chrf"]},
        "challenge": {"pairs": [dict.fromkeys(COLUMNS, "Zug")], "metrics": ["chrf"]},
        "sample": served | {"sources": sources},
        "entropy": {"sources": sources, "translations": {"a": first}, "settings": settings},
        "surprisal": {"texts": sources, "documents": list("aabbb"), "settings": settings},
        "compare": {"sources": sources, "translations": {"a": first}, "settings": settings}
        | {"references": {"b": sources}, "documents": list("aabbb"), "profile": [1]},
        "fetch": {"settings": ga_mt.Settings(), "metrics": [f"fluency:{tiny('gpt2')}"]},
    }


@pytest.mark.parametrize(
    "name",
    [
        *("translate", "attack", "tune", "score", "score_systems", "challenge", "sample"),
        *("entropy", "surprisal", "compare", "fetch"),
    ],
)
def test_generators_give_what_lists_give(calls, name):
    given = calls[name] | ({} if name == "surprisal" else {"languages": "en-de"})
    function = getattr(ga_mt, name)
    assert repr(function(**lazily(given))) == repr(function(**given))


def translate(example, **options):
    given = {"sources": example.sources, "candidates": example.candidates} | options
    return ga_mt.translate(languages="en-de", settings=ga_mt.Settings(), **given)


def test_arrays_and_a_glob(cli, example):
    arrays = {"sources": np.array(example.sources), "candidates": np.array(example.candidates)}
    for number in "12":
        translate(example, **arrays, shard=f"{number}/2", run_dir=f"part{number}")
    assert ga_mt.merge(Path().glob("part*")).results == translate(example).results


@pytest.mark.parametrize("name", ["sources", "candidates", "references", "terms", "documents"])
@pytest.mark.parametrize("value", [5, "text!", {"a": ["b"]}, [5] * 4])
def test_what_is_no_list_is_named(example, name, value):
    with pytest.raises(ga_mt.InputError, match=name.removesuffix("s")):
        translate(example, **{name: value})


def contents(page):
    found = json.loads(page.read_text("utf-8").split('application/json">')[1].split("</script>")[0])
    return found | {"name": None}


@pytest.mark.parametrize("name", ["translate", "attack"])
def test_a_returned_run_gives_its_folders_report(cli, calls, name):
    function = getattr(ga_mt, name)
    kept = function(languages="en-de", **calls[name], run_dir="kept")
    expected = contents(ga_mt.report("kept", "expected.html"))
    assert ga_mt.report(kept).samefile("kept/report.html")
    assert contents(Path("kept/report.html")) == expected

    Path("report.html").write_text("mine")
    page = ga_mt.report(function(languages="en-de", **calls[name]))
    assert (page, contents(page)) == (Path("report-2.html"), expected)
    assert Path("report.html").read_text() == "mine"


def test_a_report_of_something_else_is_refused():
    with pytest.raises(ga_mt.InputError, match="what translate or attack returned"):
        ga_mt.report(["a"])
