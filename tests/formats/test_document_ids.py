import json

import pytest

from ga_mt.api import translation
from ga_mt.api.arguments import input_from
from ga_mt.errors import InputError

RECORD = {"source": "Yes.", "candidates": ["Ja."]}


@pytest.fixture
def source(write):
    ids = [{"doc": "a"}, {"doc_id": 7}, {"doc": " "}, {"doc": {"text": "Yes."}}]
    return write("s.jsonl", *(json.dumps(RECORD | more) for more in ids))


@pytest.fixture
def ids(translate, monkeypatch):
    """The documents of the segments that a command hands to its job."""
    prepare, seen = translation.prepare_translation, []

    def watch(*arguments):
        job, seen[:] = prepare(*arguments)
        return job, list(seen)

    def documents(*arguments):
        assert translate(*arguments).status == 0
        assert not any(segment.context for segment in seen)
        return [segment.document for segment in seen]

    monkeypatch.setattr("ga_mt.cli.translate.prepare_translation", watch)
    return documents


def test_ids_come_from_the_source_unless_the_flag_names_others(ids, source, write):
    assert ids("-s", source) == ids("-s", source, "--documents") == ["a", "7", None, None]
    assert ids("-s", source, "--documents", "none") == [None] * 4
    docs = write("docs", "news\tx", "news\tx ", "", "talk\ty z")
    assert ids("-s", source, "--documents", docs) == ["x", "x", None, "y z"]
    docs = write("docs", "news\t1", "news\t1", "talk\t1", "talk\t2")
    assert ids("-s", source, "--documents", docs) == ["news 1", "news 1", "talk 1", "talk 2"]


def test_a_program_gives_an_id_for_each_source():
    given = input_from(["a", "b", "c"], documents=iter([0, "", None]))
    assert [segment.document for segment in given.segments] == ["0", None, None]
    with pytest.raises(InputError, match="documents has 1 ids for 2 segments"):
        input_from(["a", "b"], documents=["x"])


def test_a_resume_notices_other_ids(translate, source):
    command = ["-s", source, "--run-dir", "run"]
    first = translate(*command)
    assert "document ids input changed" in translate(*command, "--documents", "none").err
    assert translate(*command).out == first.out != ""
