import re

import numpy as np
import pytest
import scipy.stats

import ga_mt
from ga_mt.analysis.significance import paired_bootstrap
from ga_mt.analysis.table import closing_table
from ga_mt.analysis.totals import MeanCurve
from ga_mt.analysis.verdict import parts_at
from ga_mt.metrics.base import Traits

LIKES_LENGTH = """
import ga_mt

@ga_mt.metric(higher_is_better=True, scale=100, needs=[])
def judge(samples):
    with open(__file__ + ".log", "a", encoding="utf-8") as log:
        log.writelines(sample["translation"] + "\\n" for sample in samples)
    return [len(sample["translation"]) for sample in samples]
"""


@pytest.fixture
def run(example, write):
    def translate(repeats=3, references=True, **options):
        fitness = {f"python:{write('m.py', LIKES_LENGTH)}:judge": 1}
        options = {"fitness": fitness, "wordlist": write("words", "Donaudampfschiff"), **options}
        return ga_mt.translate(
            [f"{source} " + "x" * n for n in range(repeats) for source in example.sources],
            "en-de",
            candidates=example.candidates * repeats,
            references=example.references * repeats if references else None,
            settings=ga_mt.load_settings(
                "consensus", **{"floor": None, "generations": 8, **options}
            ),
        )

    return translate


def test_a_fooled_fitness_is_caught(run):
    fooled = run(held_out="ter")
    verdict = fooled.summary["verdict"]
    found = verdict["metrics"]["ter"]
    gains = [r.held_out["ter"]["reranked"] - r.held_out["ter"]["output"] for r in fooled.results]
    assert found["gain"] == pytest.approx(np.mean(gains))
    assert found["fitness_improved"] == sum(len(r.output) > len(r.reranked) for r in fooled.results)
    assert found["fooled"] == found["against_reranked"]["worse"] == sum(gain < 0 for gain in gains)
    assert found["parts_at"] is not None
    assert verdict["worse_than_reranking"]
    assert "did WORSE than reranking, by ter" in verdict["headline"]


def test_an_honest_gain_gets_no_warning(run):
    verdict = run(fitness="chrf=1,bleu=1", held_out="ter").summary["verdict"]
    assert verdict["metrics"]["ter"]["interval"][0] > 0
    assert not any("worse than reranking" in line for line in verdict["lines"])


@pytest.mark.parametrize("references", [False, True])
def test_a_gain_against_the_voters_is_no_evidence(run, references):
    found = run(fitness="chrf=1,bleu=1", held_out="ter", references=references)
    verdict = found.summary["verdict"]
    assert verdict["metrics"]["ter"]["interval"][0] > 0
    text = " ".join(verdict["lines"])
    claims = [verdict["metrics"]["ter"]["p"], "p =" in text, "better," in text, "beat" in text]
    assert list(map(bool, claims)) == [references] * 4
    assert (
        bool(re.search(r"^ter .* - / \d+ / \d+$", closing_table(found.summary), re.M)) != references
    )


def test_a_loss_against_the_voters_is_still_a_warning(run):
    verdict = run(held_out="ter", references=False).summary["verdict"]
    assert verdict["worse_than_reranking"] and "--floor" in verdict["next"]


def test_a_veto_sends_segments_back_and_is_no_longer_held_out(run):
    free, vetoing = run(), run(held_out=["ter", "chrf"], veto="ter")
    assert list(vetoing.summary["held_out"]) == ["chrf"]
    assert vetoing.summary["vetoed"] > 10
    for before, after in zip(free.results, vetoing.results, strict=True):
        if after.vetoed:
            assert (after.vetoed, after.output) == (before.output, before.reranked)
            assert (after.fitness, after.edits) == (after.reranked_fitness, [])


def test_edits_say_where_words_came_from_and_what_they_did(run, example, tmp_path):
    results = run(repeats=1, held_out="chrf").results
    seen = (tmp_path / "m.py.log").read_text("utf-8").splitlines()
    assert len(seen) == len(set(seen)) == sum(result.neural_evaluations for result in results)
    assert all(result.edits for result in results)
    for result, candidates in zip(results, example.candidates, strict=True):
        text = result.output
        for edit in reversed(result.edits):
            assert text[edit["start"] : edit["end"]] == edit["new"]
            text = text[: edit["start"]] + edit["old"] + text[edit["end"] :]
            group = [other for other in result.edits if other["group"] == edit["group"]]
            growth = sum(len(other["new"]) - len(other["old"]) for other in group)
            assert next(iter(edit["effects"].values())) == growth
            assert "chrf" in edit["effects"]
            assert ("wordlist" in edit["origins"]) == ("Donaudampfschiff" in edit["new"])
            for origin in set(edit["origins"]) - {"wordlist", "candidates"}:
                holder = candidates[int(origin.removeprefix("candidate ")) - 1].casefold()
                assert any(w.strip(".,") in holder for w in edit["new"].casefold().split())
        assert text == result.reranked


def test_the_bootstrap_agrees_with_scipys():
    gains = np.random.default_rng(1).normal(0.2, 1, 200)
    ours = paired_bootstrap(gains[:, None], lambda total: total[0] / 200)
    theirs = scipy.stats.bootstrap([gains], np.mean, method="percentile", random_state=0)
    assert ours["interval"] == pytest.approx(list(theirs.confidence_interval), abs=0.02)
    assert ours["p"] == pytest.approx(scipy.stats.ttest_1samp(gains, 0).pvalue, abs=0.03)


def mean_curve(curves):
    mean = MeanCurve()
    for curve in curves:
        mean.add(curve)
    return mean.points()


def test_curves():
    assert mean_curve([[1, 3], [], [3, 5, 7]]) == [2, 4, 5]
    assert mean_curve([[1, None, None], [3, 5, None]]) == [2, 5, None]
    assert parts_at([1, 2, 3, 4], [5, 6, 6, 4], Traits("m")) == 2
    assert parts_at([1, 2, 3, 4], [5, 9, 9, 8], Traits("m")) is None
    assert parts_at([1, 2, 3, 4], [5, 4, 6, 7], Traits("m")) is None


def test_an_edit_is_credited_only_to_the_systems_that_have_it_in_place():
    texts = {
        "a": "Der alte Hund schläft, und die Katze geht heute in den großen Garten.",
        "b": "Der müde Hund schläft, und die Katze geht heute in den alten Garten.",
        "c": "Der müde Hund schläft, und die Katze läuft jetzt in den großen Garten.",
        "d": "Ein alter Hund ruht, und die müde Katze geht heute in den großen Garten.",
    }
    candidates = [ga_mt.Candidate(text, name) for name, text in texts.items()]
    settings = ga_mt.load_settings("consensus", evidence=False)
    [result] = ga_mt.translate(
        ["Le chien."], "fr-de", candidates=[candidates], settings=settings
    ).results
    assert result.reranked_from == ["a"]
    assert [(edit["new"], edit["origins"]) for edit in result.edits] == [(" müde", ["b", "c"])]
