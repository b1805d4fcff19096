"""Whatever a file holds, reading it gives a result or a one-line InputError."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ga_mt.errors import InputError
from ga_mt.formats import FORMAT_NAMES
from ga_mt.formats.detection import InputFile
from ga_mt.formats.inputs import read_input, read_submissions
from ga_mt.languages import LanguagePair

SAMPLES = {
    "plain": "Yes.\nNo.\n",
    "nbest": "0 ||| Ja@@ . ||| F0= -1 ||| -1\n1 ||| ▁Nein ||| 0-0 ||| F0= -2 ||| -1\n",
    "fairseq": "S-1\tNo.\nH-1\t-1\tNein.\nP-1\t-1 -1\nS-0\tYes.\nT-0\tJa\nD-0\t-1\tJa.\n",
    "sockeye": '{"translations": ["Ja@@ .", "J"], "scores": [[1], 2], "text": "A"}\n'
    '{"sentence_id": 2, "translation": "Nein.", "score": 0.5}\n',
    "jsonl": '{"src": "A", "mt": [{"text": "Ja.", "logprob": -1}]}\n{"src": "No.", "ref": "x"}\n',
    "wmt25": '{"doc_id": "a", "tgt_lang": "de", "src_text": "A\\n\\nB", "hypothesis": "C\\n\\nD"}',
    "openai": '{"choices": [{"message": {"content": "Ja."}}]}\n{"choices": [{"text": "Nein."}]}\n',
    "xml": '<dataset><doc id="a"><src lang="en"><seg id="1">A</seg><seg id="2">B</seg></src>\n'
    '<hyp system="x" lang="de"><seg id="1">C</seg></hyp></doc></dataset>\n',
}
SPLINTERS = ["\n", "\r", "\t", "|||", '"', "\\n", "\\ud800", "9" * 20, "nan", "&#10;", "<p/>", "²"]
KEYS = ["source", "mt", "ref", "text", "logprob", "output", "doc_id", "src_text", "hypothesis"]

keys = st.sampled_from([*KEYS, "tgt_lang", "system"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a \n\r\x85-", max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)
records = st.lists(st.dictionaries(keys, values, max_size=4).map(json.dumps), max_size=2)


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(0, 3))):
        at = draw(st.integers(0, len(text)))
        inserted = draw(st.sampled_from(SPLINTERS) | st.text(max_size=2))
        text = text[:at] + inserted + text[at + draw(st.integers(0, 6)) :]
    return text


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder, languages = tmp_path_factory.mktemp("any"), LanguagePair.parse("en-de")

    def translating(source, other):
        read = read_input(source, languages, [other], references=[other])
        assert "".join(read.layout.fill(segment.source for segment in read.segments)).encode()

    def alone(source, other):
        read = read_input(other, languages)
        assert "".join(read.layout.fill(segment.source for segment in read.segments)).encode()

    def scoring(source, other):
        read = read_submissions([other], languages, None, [source])
        [translations] = read.systems.values()
        assert len(translations) == len(read.references) > 0

    def check_texts(first, second, format):
        (folder / "first").write_bytes(first.encode())
        (folder / "second").write_bytes(second.encode())
        for use in (translating, alone, scoring):
            try:
                use(InputFile(str(folder / "first")), InputFile(str(folder / "second"), format))
            except InputError as error:
                assert len(str(error).splitlines()) == 1
                assert str(folder) in str(error)

    return check_texts


@pytest.mark.parametrize("format", FORMAT_NAMES)
@given(st.data())
def test_damaged_files(check, format, data):
    first = data.draw(st.sampled_from([SAMPLES["plain"], SAMPLES[format]]).flatmap(damaged))
    second = data.draw(damaged(SAMPLES[format]))
    check(first, second, data.draw(st.sampled_from([None, format])))


@given(records, st.sampled_from(["jsonl", "wmt25"]))
def test_records_of_any_shape(check, lines, format):
    check(SAMPLES[format], "\n".join(lines), format)


@given(st.text(), st.text(), st.sampled_from([None, *FORMAT_NAMES]))
def test_any_text_as_any_format(check, first, second, format):
    check(first, second, format)
