"""A held-out judge of whole systems, and what the trusted metric is spared."""

import json
import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import ga_mt
from ga_mt import Candidate, InputError
from ga_mt.candidates.standings import Means
from tests.mock_server import completion, prompt_of

QUALITY = {"good": 3.0, "fair": 2.0, "tuned": 0.5, "poor": 0.0, "bad": -1.0, "worst": -2.0}
ESTIMATE = QUALITY | {"tuned": 6.0}
SOURCES = [f"This is sentence {number}." for number in range(150)]
ASKED = {"estimate": [], "judge": []}


def noisy(level, sample, salt):
    return level + random.Random(salt + sample["source"] + sample["translation"]).gauss(0, 1)


def system_of(text):
    return text.split()[0]


@ga_mt.metric(higher_is_better=True, scale=10, needs=["source"])
def estimate(samples):
    ASKED["estimate"] += [(s["source"], s["translation"]) for s in samples]
    return [noisy(ESTIMATE[system_of(s["translation"])], s, "a") for s in samples]


@ga_mt.metric(higher_is_better=False, scale=10, needs=["source"])
def judge(samples):
    ASKED["judge"] += [(s["source"], s["translation"]) for s in samples]
    return [-noisy(QUALITY[system_of(s["translation"])], s, "b") for s in samples]


@ga_mt.metric(higher_is_better=True, scale=1, needs=["source"])
def dice(samples):
    return [noisy(0, s, "c") for s in samples]


@ga_mt.metric(higher_is_better=True, scale=100, needs=["source"])
def flatterer(samples):
    return [99.9] * len(samples)


def text(system, at):
    return f"{system} {system[::-1]} Satz {at}."


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for asked in ASKED.values():
        asked.clear()

    def translate(folder="run", references=None, shard=None, **settings):
        found = ga_mt.translate(
            SOURCES,
            "en-de",
            candidates=[[Candidate(text(s, at), s) for s in QUALITY] for at in range(len(SOURCES))],
            references=references,
            settings=ga_mt.load_settings(
                "consensus", generations=0, health_check=False, guards=False, **settings
            ),
            run_dir=folder,
            shard=shard,
        )
        return found, json.loads(Path(folder, "run.json").read_text()).get("first_pass")

    return translate


def winner(translation):
    return Counter(map(system_of, translation.outputs)).most_common(1)[0][0]


@pytest.mark.parametrize("trust", [estimate, None])
def test_the_judge_finds_the_best_system_with_few_calls(run, trust):
    found, learnt = run(trust=trust, system_judge=judge)
    assert winner(found) == learnt["judge"]["best"] == "good"
    assert learnt["judge"]["overrated"] == (["tuned"] if trust else [])
    assert learnt["judge"]["calls"] < 200
    assert len(set(ASKED["judge"])) == len(ASKED["judge"]) <= 360
    assert "|judge:judge|" in found.summary["signature"]


def test_the_output_is_checked_on_segments_that_set_no_standing(run):
    found, learnt = run(trust=estimate, system_judge=judge)
    seen = {source for source, _ in ASKED["judge"][: learnt["judge"]["calls"]]}
    checked = [result for result in found.results if result.judged]
    assert len(checked) == 60 and not seen & {result.source for result in checked}
    for result in checked:
        own, best = (
            noisy(QUALITY[system_of(t)], {"source": result.source, "translation": t}, "b")
            for t in (result.output, result.systems["good"])
        )
        assert result.judged["output"] - result.judged["best"] == pytest.approx(own - best)


@pytest.mark.parametrize("calls", [1, 13, 70])
def test_the_cap_holds(run, calls):
    run(trust=estimate, system_judge=judge, system_judge_calls=calls)
    assert len(ASKED["judge"]) <= calls


@pytest.mark.parametrize("trust", [estimate, None])
@pytest.mark.parametrize("useless", [dice, flatterer])
def test_a_judge_that_tells_nothing_apart_changes_nothing(run, trust, useless):
    found, learnt = run(trust=trust, system_judge=useless)
    assert not learnt["judge"]["tells_apart"]
    assert found.results == run("plain", trust=trust)[0].results
    assert useless is dice or learnt["judge"]["segments"] == 20


def test_the_metric_is_asked_only_about_texts_that_may_count(run):
    found, _ = run(trust=estimate)
    assert winner(found) == "tuned"
    assert len(ASKED["estimate"]) == 50 * 6 + 100 * 3


def test_shards_and_a_resumed_run_ask_the_judge_nothing_twice(run, monkeypatch):
    whole, _ = run("apart/whole", trust=estimate, system_judge=judge)
    once, fit, fits = sorted(ASKED["judge"]), Means.fit, iter(range(3))
    ASKED["judge"].clear()

    def interrupted(rows):
        if next(fits, None) == 2:
            raise KeyboardInterrupt
        return fit(rows)

    monkeypatch.setattr(Means, "fit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run("1", shard="1/2", trust=estimate, system_judge=judge)
    assert ASKED["judge"]
    parts = [run(n, shard=f"{n}/2", trust=estimate, system_judge=judge)[0] for n in "12"]
    assert sorted(ASKED["judge"]) == once
    assert sorted(parts[0].results + parts[1].results, key=lambda r: r.index) == whole.results


def test_ratings_are_a_judge(run):
    rows = (
        f"{at},{s},{q + at % 3 * len(s) / 5}" for at in range(1, 13) for s, q in QUALITY.items()
    )
    Path("ratings.csv").write_text("\n".join(rows))
    found, learnt = run(trust=estimate, ratings="ratings.csv")
    assert winner(found) == "good" and learnt["judge"]["overrated"] == ["tuned"]


def test_a_rating_that_is_alone_on_its_segment_changes_nothing(run):
    rows = [f"{at},good,{5 + at % 3}\n{at},poor,{at % 2}" for at in range(1, 13)]
    Path("pairs.csv").write_text("\n".join(rows))
    Path("more.csv").write_text("\n".join([*rows, "20,tuned,9"]))
    pairs, more = (
        run(name, trust=estimate, ratings=f"{name}.csv")[1] for name in ("pairs", "more")
    )
    assert pairs["judge"]["tells_apart"] and more == pairs


def references_like(*systems, count=40):
    return [[" ".join(text(s, at) for s in systems)] * (at < count) for at in range(len(SOURCES))]


def test_references_for_some_segments_overrule_a_metric_that_they_contradict(run):
    found, learnt = run(trust=estimate, references=references_like("poor"))
    assert winner(found) == "poor" and learnt["judge"]["uses_references"]
    _, learnt = run("agreeing", trust=estimate, references=references_like("tuned", "good"))
    assert learnt["judge"]["tells_apart"] and learnt["standings"] == learnt["trusted"]


@pytest.mark.parametrize(("count", "named"), [(150, "auto"), (40, "none")])
def test_references_for_a_whole_test_set_never_steer_it_unasked(run, count, named):
    references = references_like("poor", count=count)
    found, learnt = run(trust=estimate, references=references, system_judge=named)
    assert winner(found) == "tuned" and "judge" not in learnt


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"system_judge": "chrf"}, "needs references"),
        ({"system_judge": estimate, "trust": estimate}, "chooses the output"),
        ({"system_judge": judge, "ratings": "mine.csv"}, "cannot go with"),
    ],
)
def test_a_judge_that_cannot_work_is_refused(run, settings, message):
    with pytest.raises(InputError, match=message):
        run(**settings)


@pytest.mark.parametrize("seed", range(5))
def test_means_are_those_of_least_squares(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(30, 5)) + 5 * rng.normal(size=(30, 1)) + np.arange(5) / 3
    cells = [(row, at) for row in range(30) for at in sorted(rng.permutation(5)[:3])]
    design = np.array([np.r_[np.eye(30)[row], np.eye(5)[at]] for row, at in cells])
    effects = np.linalg.lstsq(design, [scores[cell] for cell in cells], rcond=None)[0][30:]
    rows = [[(str(at), scores[row, at]) for r, at in cells if r == row] for row in range(30)]
    leads = Means.fit(rows).leads
    assert [leads[str(at)] for at in range(5)] == pytest.approx(effects - effects.mean())

    pair = Means.fit([[("a", a), ("b", b)] for a, b in scores[:, ::4]])
    test = stats.ttest_rel(scores[:, 0], scores[:, 4])
    assert pair.leads["a"] / pair.errors["a"] == pytest.approx(test.statistic)
    assert pair.tells_apart == (test.pvalue < 0.002)


def test_a_server_is_the_judge_unasked(run, server):
    def rate(body):
        system = next(name for name in QUALITY if f'"{name} ' in prompt_of(body))
        return completion(
            f"Score: {50 + 10 * QUALITY[system] + len(prompt_of(body)) % 2 * len(system):.0f}"
        )

    server.answer = rate
    found, learnt = run(trust=estimate, llm_server=server.url, llm="small")
    assert winner(found) == "good" and learnt["judge"]["name"] == "llm-qe"
