import json

import pytest

from ga_mt.errors import InputError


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
        {"doc_id": "a", "hypothesis": "Ja.\n\nNein."},
        {"doc_id": "b", "hypothesis": "Danke."},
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
    with pytest.raises(InputError, match="no document is en-fr; it has en-cs_CZ, en-de_DE"):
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
