import json

import pytest

from ga_mt.errors import InputError
from ga_mt.formats.detection import InputFile
from ga_mt.formats.inputs import read_input
from ga_mt.languages import LanguagePair


@pytest.fixture
def source(write):
    documents = [("a", "de_DE", "Yes.\n\nNo."), ("z", "cs_CZ", "Hi."), ("b", "de_DE", "Thanks.")]
    records = [
        {"doc_id": d, "src_lang": "en", "tgt_lang": to, "src_text": s} for d, to, s in documents
    ]
    return write("source.jsonl", *map(json.dumps, records))


@pytest.fixture
def system(write):
    def write_system(name, **documents):
        return write(
            name, *(json.dumps({"doc_id": d, "hypothesis": h}) for d, h in documents.items())
        )

    return write_system


def test_documents_are_joined_by_id_and_written_whole(translate, source, system):
    outcome = translate(
        "-s", source, "--candidates", system("x", b="Danke.", z="Ahoj.", a="Ja.\n\n\nNein.\n\n")
    )
    assert [json.loads(line) for line in outcome.out.splitlines()] == [
        {"doc_id": "a", "tgt_lang": "de_DE", "hypothesis": "Ja.\n\nNein."},
        {"doc_id": "b", "tgt_lang": "de_DE", "hypothesis": "Danke."},
    ]
    assert "left out 1 documents in en-cs_CZ" in outcome.err


def test_other_paragraphs_are_never_misaligned(translate, texts, source, system):
    merged, good = system("m", a="Ja. Nein.", b="Dank."), system("g", a="\n\nNein.", b="Danke.")
    assert texts(source, merged, good) == [[""], ["Nein."], ["Dank.", "Danke."]]
    warned = translate("-s", source, "--candidates", merged, good).err
    assert "left out document 'a', which has 1 paragraph(s)" in warned
    assert "document 'a'" in translate("-s", source, "--candidates", merged).refusal()


def test_an_output_never_adds_a_paragraph(read, source):
    first, _ = "".join(read(source).layout.fill(['"A"\n\nB\n', "C", "D"])).splitlines()
    assert json.loads(first)["hypothesis"] == '"A"\nB\n\nC'


def test_files_that_do_not_belong_together(read, source, system, write):
    with pytest.raises(InputError, match="no document is in en-fr; it has en-cs_CZ, en-de_DE"):
        read(source, languages="en-fr")
    with pytest.raises(InputError, match="line 1: 'German' is not a language code"):
        read(write("x", '{"doc_id": "a", "tgt_lang": "German", "src_text": "Yes."}'))
    with pytest.raises(InputError, match="has no document of"):
        read(source, system("x", other="Ja."))
    with pytest.raises(InputError, match="line 2: a second record for document 'a'"):
        read(source, write("x", *['{"doc_id": "a", "hypothesis": "Ja."}'] * 2))


def test_a_real_submission_is_read_and_written_back(read, write, data):
    path = data / "formats" / "wmt25-general-submission.first5.jsonl"
    records = [json.loads(line) for line in path.read_bytes().splitlines()][::-1]
    sources = [json.dumps({"doc_id": r["doc_id"], "src_text": "a\n\nb"}) for r in records]
    given = read(write("s", *sources), path, languages="cs-de_DE")
    written = "".join(given.layout.fill(segment.candidates[0].text for segment in given.segments))
    for line, record in zip(written.splitlines(), records, strict=True):
        paragraphs = [part.strip() for part in record["hypothesis"].split("\n\n")]
        assert json.loads(line) == {
            "doc_id": record["doc_id"],
            "hypothesis": "\n\n".join(paragraphs),
        }


STRUCTURED = [
    "<p>{0}</p>\n\n<p>{1}<br>\n\n\n  {0}</p>\n",
    '{{\n  "a": "{0}",\n\n  "b": ["{1}"]\n}}',
    '```json\n{{\n\t"a": "{0}",\n\n\t"b": "{1}"\n}}\n```',
]


@pytest.mark.parametrize("shape", STRUCTURED, ids=["html", "json", "fenced"])
def test_a_structured_document_stays_whole(cli, translate, texts, write, system, shape):
    text, good = shape.format("Good day.", "Thank you."), shape.format("Guten Tag.", "Danke sehr.")
    copied = {"doc_id": "d", "dataset_id": "set", "tgt_lang": "deu_Latn"}
    records = [{"doc_id": "p", "src_text": "Yes.\n\nNo."}, copied | {"src_text": text}]
    source = write("s.jsonl", *map(json.dumps, records))
    bare = "Guten Tag.\n\nDanke."
    systems = [
        system(n, d=d, p="Ja.\n\nNein.") for n, d in zip("abc", [good, good, bare], strict=True)
    ]
    assert texts(source, *systems) == [["Ja."] * 3, ["Nein."] * 3, [good, good, bare]]

    out = translate("-s", source, "--candidates", *systems, "--run-dir", "run").out
    assert json.loads(out.splitlines()[1]) == copied | {"hypothesis": good}
    assert cli("merge", "run").out == out
    own = write("own.jsonl", json.dumps({"source": text, "candidates": [good, good, bare]}))
    assert json.loads(translate("-s", own).out)["output"] == good


@pytest.mark.parametrize(
    ("code", "tag"),
    [("de", "deu_Latn"), ("ko", "kor_Hang"), ("et", "ekk_Latn"), ("zh_TW", "zho_Hant_TW")],
)
def test_the_blind_set_of_wmt26_names_its_source_language_in_the_id(read, write, code, tag):
    ids = [f"WMT26_###_news_###_{side}_###_{tag}_###_x" for side in ("ces_Latn", "eng_Latn")]
    text, refs = "One.<br>\n\nTwo.", {"refA": "R.\n\nS.\n\nT."}
    records = [{"doc_id": d, "source_doc": text, "tgt_lang": tag, "refs": refs} for d in ids]
    answers = [{"doc_id": d, "hypothesis": "A.", "metadata": {"source": "x"}} for d in ids]
    files = write("s", *map(json.dumps, records)), write("a", *map(json.dumps, answers))
    given = read(*files, languages=f"en-{code}")
    [segment] = given.segments
    assert (segment.source, segment.references) == (text, (refs["refA"],))
    assert (segment.document, segment.candidates[0].text) == (ids[1], "A.")
    written = {"doc_id": ids[1], "tgt_lang": tag, "hypothesis": "B.\n\nC.", "metadata": {}}
    assert json.loads("".join(given.layout.fill(["B.\n\nC."]))) == written


def test_a_segment_may_name_the_file_that_it_came_from(read, write):
    record = {"doc_id": "d", "source_doc": "a.pdf", "source": "Yes."}
    assert read(write("s", json.dumps(record))).segments[0].source == "Yes."


def test_each_segment_has_the_instructions_of_its_document(write):
    records = [
        {"doc_id": "a", "src_text": "Come in.\n\nSit down.", "prompt_instruction": "Be formal.\n"},
        {"doc_id": "b", "source_doc": "<p>Hi.</p>", "prompt_instruction": "Keep the tags."},
        {"doc_id": "c", "src_text": "Bye.", "prompt_instruction": " "},
        {"doc_id": "d", "src_text": "Thanks."},
    ]
    source = InputFile(write("s.jsonl", *map(json.dumps, records)))
    segments = read_input(source, LanguagePair.parse("en-de")).segments
    wanted = ["Be formal.", "Be formal.", "Keep the tags.", None, None]
    assert [segment.instructions for segment in segments] == wanted
