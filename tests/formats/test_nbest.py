import pytest

from ga_mt.errors import InputError
from ga_mt.segment import Candidate


@pytest.mark.parametrize(
    ("line", "text", "logprob"),
    [
        ("0 ||| Gu@@ te Nacht ||| F0= -2.1 ||| -0.42", "Gute Nacht", -2.1),
        ("0 ||| ▁Gu te ▁Nacht . ||| F0= -2 F1= -4 ||| -0.42", "Gute Nacht.", -3),
        ("0 ||| Ja ||| 0-0 1-1 ||| WordScores= -1 -1 ||| F0= -2 ||| -1", "Ja", -2),
        ("0 ||| Ja  ||| LM0= -9.5 TM0= -1 -2 ||| -3.5 ||| 0-1=0 ||| 0-0", "Ja", -3.5),
        ("0 ||| Ja ||| d: 0 lm: -9.5 ||| -3.5 ||| ", "Ja", -3.5),
        ("0 ||| a ||| b ||| F0= -2 ||| -1", "a ||| b", -2),
        ("0 ||| 1-0 ||| F0= -inf ||| -inf", "1-0", None),
        ("0 ||| 42 ||| -1.5", "42", -1.5),
    ],
)
def test_dialects(read, write, line, text, logprob):
    [segment] = read(write("s", "x"), write("marian.nbest", line)).segments
    assert segment.candidates == (Candidate(text, "marian", logprob),)


def test_an_empty_top_entry_and_an_all_blank_list(translate, write):
    entries = [(0, ""), (0, "Gute Nacht."), (1, ""), (2, "Ja.")]
    nbest = write("n", *(f"{number} ||| {text} ||| F0= -1 ||| -1" for number, text in entries))
    outcome = translate("-s", write("s", "Good night.", "Lost.", "Yes."), "--candidates", nbest)
    assert outcome.out == "Gute Nacht.\n\nJa.\n"
    assert "segment 2: every candidate is blank" in outcome.err


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([0, 2], "id 1 is missing"),
        ([1, 2, 3], "id 0 is missing"),
        ([0, 1], "id 2 is missing"),
        ([0, 1, 2, 3], "ids run to 3"),
        ([0, 1, "x"], "line 3: not an n-best entry"),
    ],
)
def test_ids_must_match_the_source(read, write, ids, message):
    with pytest.raises(InputError, match=message):
        read(write("s", *"abc"), write("n", *(f"{n} ||| A ||| F0= -1 ||| -1" for n in ids)))


def test_a_list_is_no_source(read, write):
    with pytest.raises(InputError, match="holds no source text"):
        read(write("n", "0 ||| A ||| F0= -1 ||| -1"))


def test_a_list_has_the_limit_on_candidates(read, write):
    entries = (f"{number} ||| A ||| F0= -1 ||| -1" for number in [0, *[1] * 20_001])
    with pytest.raises(InputError, match="n, segment 2: more than the limit of 20,000 candidates"):
        read(write("s", "a", "b"), write("n", *entries))
