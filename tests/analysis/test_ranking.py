"""Shall I submit the output, or my best system? The first passes here are written by hand."""

import pytest
import sacrebleu

import ga_mt
from ga_mt.analysis.summary import finish_translation
from ga_mt.analysis.table import closing_lines
from ga_mt.runner.run_folder import RunFolder

TEXTS = {
    "tuned": "Der alte Hund schläft heute im Garten.",
    "good": "Der alte Hund ruht heute hinten im Hof.",
    "literal": "Ein alter Hund schläft heute in dem Garten.",
}


def estimates(**scores):
    return {name: {"score": s, "interval": [s - 0.25, s + 0.25]} for name, s in scores.items()}


TRUSTED = estimates(tuned=1, good=0, literal=-1)
UNCHECKED = {"trusted": TRUSTED, "standings": TRUSTED}
JUDGE = {
    "name": "llm-qe",
    "calls": 180,
    "segments": 60,
    "tells_apart": True,
    "uses_references": False,
    "systems": estimates(tuned=70, good=80, literal=75),
    "overrated": ["tuned"],
    "best": "good",
}
CHECKED = UNCHECKED | {"standings": estimates(tuned=-1, good=1, literal=0), "judge": JUDGE}


def finish(path, first_pass, leads=(), reference=None, **fields):
    """Twelve outputs are all tuned's, and the judge gives the first few these leads."""
    candidates = [ga_mt.Candidate(t, n, quality=float(n == "tuned")) for n, t in TEXTS.items()]
    ga_mt.translate(
        [f"The old dog sleeps {'z' * n}" for n in range(12)],
        "en-de",
        candidates=[candidates] * 12,
        references=reference and [[TEXTS[reference]]] * 12,
        settings=ga_mt.load_settings("consensus", generations=0, trust="given", health_check=False),
        run_dir=path,
    )
    folder = RunFolder.read(path)
    folder.add_to_manifest(first_pass=first_pass, trust="comet-qe")
    judged = {at: {"output": 50 + lead, "best": 50} for at, lead in enumerate(leads)}
    folder.rewrite(r | fields | {"judged": judged.get(r["index"], {})} for r in folder.records())
    return finish_translation(folder)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "out.run"


def wrapped(text):
    return sum(-(-len(line) // 80) for line in text.splitlines())


def said(summary):
    return " ".join(summary["verdict"]["lines"])


@pytest.mark.parametrize(
    ("leads", "place", "advice"),
    [
        ([1, 3] * 6, 1, "Submit the output"),
        ([-6, -8] * 6, 3, "Submit good."),
        ([-9, 8] * 6, 2, "Submit either the output or good"),
        ([2] * 4, 1, "Too few segments"),
    ],
)
def test_the_judge_places_the_output(path, leads, place, advice):
    summary = finish(path, CHECKED, leads)
    judged, verdict = summary["ranking"]["judged"], summary["verdict"]
    assert list(summary["ranking"]["systems"]) == ["good", "literal", "tuned"]
    assert judged["output"]["score"] == pytest.approx(80 + sum(leads) / len(leads))
    assert 80 + min(leads) <= judged["output"]["interval"][0] <= judged["output"]["score"]
    assert judged["place"] == place
    assert verdict["advice"].startswith(advice)
    closing = closing_lines(summary, "Read it.")
    assert ("by llm-qe, the output" in verdict["headline"]) == (len(leads) > 9)
    assert verdict["advice"] in closing and wrapped(closing) <= 8
    assert "comet-qe overrates tuned." in closing
    assert "unchecked" not in said(summary) and "steered" not in said(summary)


@pytest.mark.parametrize("has_judge", [False, True])
def test_unchecked_trust_is_the_first_line(path, has_judge):
    blind = {"judge": JUDGE | {"tells_apart": False, "overrated": [], "best": "tuned"}}
    summary = finish(path, UNCHECKED | (blind if has_judge else {}), [0] * 12 * has_judge)
    closing = closing_lines(summary, "Read it.")
    first, *_, step, _ = closing.splitlines()
    assert "comet-qe is unchecked" in first and "--system-judge" in first and "--ratings" in step
    assert "may be below the best system, tuned" in closing and wrapped(closing) <= 8
    assert ("so it changed nothing" in closing) == has_judge


def test_one_system_has_no_ranking():
    candidates = [[ga_mt.Candidate(text, "mine", quality=len(text)) for text in TEXTS.values()]]
    settings = ga_mt.load_settings("consensus", trust="given")
    summary = ga_mt.translate(["Dog"], "en-de", candidates=candidates, settings=settings).summary
    assert not summary["ranking"] and "unchecked" not in said(summary)


def test_the_best_system_has_the_highest_standing_and_not_the_highest_bleu(path):
    summary = finish(path, CHECKED | {"judge": JUDGE | {"uses_references": True}}, [], "literal")
    bleu = sacrebleu.corpus_bleu([TEXTS["good"]] * 12, [[TEXTS["literal"]] * 12]).score
    assert summary["best_system"]["bleu"]["system"] == "good"
    assert summary["best_system"]["bleu"]["score"] == pytest.approx(bleu)
    assert f"good has the highest standing, but {bleu:.2f} BLEU to the 100.00" in said(summary)
    assert "steered the choice" in said(summary)


@pytest.mark.parametrize("leads", [[], [1, 3] * 6])
def test_bleu_alone_does_not_advise_against_a_judged_choice(path, leads):
    summary = finish(path, CHECKED, leads, "good")
    assert summary["best_system"]["bleu"]["interval"][1] < 0
    assert "disagree" in said(summary) and "Submit good" not in said(summary)
    assert not summary["verdict"]["below_best_system"]


def test_references_decide_where_nothing_disputes_them(path):
    rated = {"standings": CHECKED["standings"], "judge": JUDGE | {"overrated": []}}
    verdict = finish(path, rated, [], "good")["verdict"]
    assert (
        verdict["advice"] == "Submit good." and "corpus bleu and corpus chrf" in verdict["headline"]
    )
    assert verdict["below_best_system"]


def test_shares_count_characters_and_divide_ties(path):
    edits = [
        {"start": 0, "end": 4, "old": "x", "new": "aaaa", "origins": ["beam"]},
        {"start": 4, "end": 6, "old": "x", "new": "bb", "origins": ["glossary"]},
    ]
    standings = TRUSTED | estimates(**{"the model": 0})
    record = {"output": "aaaabbcccc", "edits": edits, "reranked_from": ["tuned", "good"]}
    systems = finish(path, {"standings": standings}, **record)["ranking"]["systems"]
    shares = {name: row["share"] for name, row in systems.items()}
    assert shares == pytest.approx({"tuned": 0.2, "good": 0.2, "the model": 0.4, "literal": 0})
