import json

import pytest


@pytest.fixture
def score(cli):
    return lambda *more: cli("score", "-l", "en-de", "-m", "chrf", "--json", *more)


def segments(outcome):
    return json.loads(outcome.out)["chrf"]["segments"]


def test_a_blank_last_translation_is_scored(score, write):
    references = write("r", "Ja.", "Nein.", "", "")
    assert segments(score("-t", write("t", "Ja.", ""), "-r", references)) == [100, 0]
    assert "t has 1 lines" in score("-t", write("t", "Ja."), "-r", references).refusal()


def test_the_top_of_an_nbest_list_is_scored(score, write):
    nbest = write("t", "0 ||| Ja. ||| F0= -1 ||| -1", "0 ||| x ||| F0= -2 ||| -2")
    assert segments(score("-t", nbest, "-r", write("r", '{"ref": "Ja."}'))) == [100]


def test_our_own_records_are_scored_by_their_output(score, write):
    record = {"source": "Yes.", "mt": "x", "ref": "Ja.", "output": "Ja."}
    assert segments(score("-t", write("t", json.dumps(record)))) == [100]


def test_documents_are_scored_by_id_and_none_may_be_missing(score, write):
    a, b = '{"doc_id": "a", "hypothesis": "Ja.\\n\\nGut."}', '{"doc_id": "b", "hypothesis": "Nie."}'
    assert segments(score("-t", write("t", b, a), "-r", write("r", a, b))) == [100] * 3
    assert "no translation of document 'a'" in score("-t", write("t", b), "-r", "r").refusal()
