import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

import ga_mt
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import load_string_metric
from ga_mt.segment import ScoringContext

PIECES = [*"ab c.,-1(我茶😀\t\u00a0\n", " the", " fox", "&amp;", "<skipped>", "3.5", " ", " "]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
several = st.lists(texts, min_size=1, max_size=4)
CASES = {
    ("chrf", "en-de"): sacrebleu.CHRF,
    ("chrf++", "en-de"): lambda: sacrebleu.CHRF(word_order=2),
    ("ter", "en-de"): sacrebleu.TER,
    ("ter", "en-zh"): lambda: sacrebleu.TER(normalized=True, asian_support=True),
    ("bleu", "en-de"): sacrebleu.BLEU,
    ("bleu", "en-zh"): lambda **options: sacrebleu.BLEU(trg_lang="zh", **options),
}


def pair(case, sentence):
    name, languages = case
    options = {"effective_order": sentence} if name == "bleu" else {}
    return load_string_metric(name, LanguagePair.parse(languages)), CASES[case](**options)


@pytest.mark.parametrize("case", CASES)
@given(several, several)
def test_a_pool_score_is_the_mean_of_sacrebleus_single_reference_scores(case, hypotheses, pool):
    ours, theirs = pair(case, sentence=True)
    expected = [np.mean([theirs.sentence_score(h, [r]).score for r in pool]) for h in hypotheses]
    assert ours.bind(ScoringContext.pseudo("", pool))(hypotheses) == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("case", [("chrf++", "en-de"), ("bleu", "en-de")])
def test_texts_that_differ_in_one_place_are_scored_as_if_alone(case):
    ours, theirs = pair(case, sentence=True)
    words = ["the", "fox", "saw", "the", "fox", "and", "the", "hen", "ran"] * 3
    reference = " ".join(words[2:])
    edits = [
        " ".join([*words[:at], *new, *words[at + 1 :]])
        for at in range(len(words))
        for new in ([], ["the"], ["the", "fox"])
    ]
    expected = [theirs.sentence_score(text, [reference]).score for text in edits]
    assert ours.bind(ScoringContext("", (reference,)))(edits) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("case", CASES)
@given(several, several)
def test_human_references_count_together_as_in_sacrebleu(case, hypotheses, references):
    ours, theirs = pair(case, sentence=True)
    expected = [theirs.sentence_score(text, references).score for text in hypotheses]
    scores = ours.bind(ScoringContext("", tuple(references)))(hypotheses)
    assert scores == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("case", CASES)
@given(st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=4))
def test_corpus_scores_and_signatures_equal_sacrebleus(case, rows):
    name, languages = case
    _, theirs = pair(case, sentence=False)
    hypotheses, *references = zip(*rows, strict=True)
    ours = ga_mt.score(hypotheses, languages, [name], references=[row[1:] for row in rows])[name]
    assert ours.score == pytest.approx(theirs.corpus_score(hypotheses, references).score, abs=1e-9)
    assert ours.signature == str(theirs.get_signature())


@pytest.mark.parametrize("order", [1, -1])
def test_a_pool_is_not_a_multi_reference(load, order):
    text = "the red fox ran home"
    references = ("zzz qqq", text)[::order]
    assert load("chrf").bind(ScoringContext.pseudo("", references))([text]) == [50]
    assert load("chrf").bind(ScoringContext("", references))([text]) == [100]


def test_a_short_text_has_full_bleu_against_itself(load):
    assert load("bleu").bind(ScoringContext.pseudo("", ["Thank you"]))(["Thank you"]) == [100]


def test_bleu_uses_the_targets_tokeniser(load):
    scorer = load("bleu", "en-zh_CN").bind(ScoringContext.pseudo("", ["我喜欢喝红茶"]))
    assert scorer(["我喜欢喝绿茶"]) == pytest.approx([53.7], abs=0.05)


@pytest.mark.parametrize(
    ("language", "text", "reference"),
    [
        ("ja", "私は緑茶が好きです。", "私は紅茶が好きです。"),
        ("ko", "나는 녹차를 좋아한다.", "나는 홍차를 좋아한다."),
    ],
)
def test_japanese_and_korean_bleu_equal_sacrebleus(load, language, text, reference):
    theirs = sacrebleu.BLEU(trg_lang=language, effective_order=True)
    scorer = load("bleu", f"en-{language}").bind(ScoringContext.pseudo("", [reference]))
    assert scorer([text]) == pytest.approx([theirs.sentence_score(text, [reference]).score])
