import json

import pytest

from ga_mt.errors import InputError
from ga_mt.segment import Candidate

RECORDS = [
    {
        "id": 7,
        "source": "Good night.",
        "candidates": ["Gute Nacht.", {"text": "Gute Nacht.", "logprob": -1.5, "system": "b"}],
        "references": ["Schlaf gut."],
    },
    {"src": "Yes.\nNo.", "mt": "Ja.\nNein.", "ref": "Ja. Nein."},
]


@pytest.fixture
def path(write):
    return write("in.jsonl", *map(json.dumps, RECORDS), "")


def test_fields_and_their_other_names(read, path):
    first, second = read(path).segments
    assert first.candidates == (Candidate("Gute Nacht.", "in"), Candidate("Gute Nacht.", "b", -1.5))
    assert (second.source, second.references) == ("Yes.\nNo.", ("Ja. Nein.",))


def test_records_come_back_with_the_output_added(translate, path):
    written = [json.loads(line) for line in translate("-s", path).out.splitlines()]
    assert [record.pop("output") for record in written] == ["Gute Nacht.", "Ja.\nNein."]
    assert written == RECORDS
    assert translate("-s", path, "--plain-output").out == "Gute Nacht.\nJa. Nein.\n"


def test_other_inputs_replace_the_sources_own(read, texts, path, write):
    other = write("other", "A", "B")
    assert texts(path, other) == [["A"], ["B"]]
    assert texts(path, has_model=True) == [[], []]
    assert read(path, references=[other]).segments[0].references == ("A",)


def test_candidates_for_another_source_draw_a_warning(translate, path, write):
    outcome = translate("-s", write("s", "Good night.", "Maybe."), "--candidates", path)
    assert "segment 2 has another source" in outcome.err
    assert "segment 1 has another source" not in outcome.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"source": "a"', "not valid JSON at column"),
        ('{"source": "\\ud83d"}', "half of a surrogate pair"),
        ('{"source": "a\\u0000"}', "holds a NUL"),
        ('{"source": 5}', '"source" holds a number'),
        ('{"mt": "a"}', 'no "source"'),
        ('{"source": "a", "candidates": [{"logprob": 0}]}', 'has no "text"'),
        ('{"source": "a", "mt": {"text": "b", "logprob": []}}', "must be a number"),
        pytest.param('{"source": ' + "[" * 100_000, "not usable JSON", id="deep"),
    ],
)
def test_a_bad_record_is_named(read, write, line, message):
    with pytest.raises(InputError, match=f"s, line 2: .*{message}"):
        read(write("s", '{"source": "fine"}', line))


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_is_not_taken_for_text(read, write, indent):
    with pytest.raises(InputError, match="one whole object a line"):
        read(write("s", json.dumps(RECORDS, indent=indent)))


def test_real_records_keyed_by_language(read, data):
    segments = read(data / "formats" / "wmt25-terminology.ende.first5.jsonl").segments
    assert len(segments) == 5
    assert segments[2].source.startswith("share the URL")
    assert segments[2].references[0].startswith("URL-Link")
