import json
import logging

import pytest

from ga_mt.errors import InputError
from ga_mt.formats.detection import InputFile
from ga_mt.formats.inputs import ParallelText, read_monolingual, read_parallel
from ga_mt.languages import Language, LanguagePair

XML = """<dataset><doc id="a"><src lang="en"><seg>Yes.</seg><seg>No.</seg></src>
<ref lang="de"><seg>Ja!</seg><seg>Nein!</seg></ref><ref lang="de"><seg>Doch.</seg></ref>
<hyp system="x" lang="de"><seg>Ja.</seg><seg>Nein.</seg></hyp>
<hyp system="y" lang="de"><seg id="2">Nie.</seg></hyp></doc></dataset>"""
NBEST = [f"{n} ||| {text} ||| F0= -1 ||| -1" for n, text in [(0, "Ja."), (0, "x"), (1, "Nein.")]]


def parallel(source, references=(), translations=()):
    files = ([InputFile(path) for path in paths] for paths in (references, translations))
    return read_parallel(InputFile(source), LanguagePair.parse("en-de"), *files)


def monolingual(path, language, system_name=None):
    return read_monolingual(InputFile(path), Language.parse(language), system_name)


@pytest.fixture
def wmt25(write):
    documents = [("a", "en", "de_DE", "Yes.\n\nNo."), ("z", "cs", "de_DE", "Ano.")]
    keys = ("doc_id", "src_lang", "tgt_lang", "src_text")
    source = write("source", *(json.dumps(dict(zip(keys, d, strict=True))) for d in documents))
    system = {"doc_id": "a", "tgt_lang": "de_DE", "hypothesis": "Ja.\n\nNein."}
    return source, write("system", json.dumps(system))


def test_plain_lines_are_kept_but_for_blank_ones_at_the_end(write):
    s, r, t = (
        write("s", " a ", "", "c", "", " "),
        write("r", *"123"),
        write("t", "A\t", "B", "", ""),
    )
    lines = [" a ", "", "c"]
    assert parallel(s, [r], [t]) == ParallelText(
        lines, [""] * 3, {r: [*"123"]}, {t: ["A\t", "B", ""]}
    )
    assert parallel(s) == monolingual(s, "en") == ParallelText(lines, [""] * 3, {}, {})


def test_a_file_of_another_length_or_without_text_is_refused(write):
    with pytest.raises(InputError, match=r"t has 4 lines, but .* calls for 2"):
        parallel(write("s", "a", "b"), translations=[write("t", *"ABCD")])
    with pytest.raises(InputError, match="s is empty"):
        monolingual(write("s", ""), "en")


def test_xml_supplies_a_column_for_each_reference_and_system(write, caplog):
    caplog.set_level(logging.INFO, "ga_mt")
    path = write("t.xml", XML)
    assert parallel(path) == ParallelText(
        ["Yes.", "No."],
        ["a", "a"],
        {f"{path}:1": ["Ja!", "Nein!"], f"{path}:2": ["Doch.", ""]},
        {f"{path}:x": ["Ja.", "Nein."], f"{path}:y": ["", "Nie."]},
    )
    assert "using the references in" in caplog.text
    assert "using the translations in" in caplog.text


def test_given_files_replace_the_sources_own_and_an_nbest_list_gives_its_top(write):
    nbest = write("nbest", *NBEST)
    read = parallel(write("t.xml", XML), [nbest], [nbest])
    assert read.references == read.translations == {nbest: ["Ja.", "Nein."]}
    assert monolingual(nbest, "de").texts == ["Ja.", "Nein."]


def test_our_own_records_count_by_their_output(write):
    path = write("out", json.dumps({"source": "Yes.", "mt": {"a": "x"}, "output": "Ja."}))
    assert parallel(path).translations == {path: ["Ja."]}
    assert monolingual(path, "de", "ga-mt").texts == ["Ja."]


def test_wmt25_with_both_languages_or_one(wmt25):
    source, system = wmt25
    texts, translations, documents = ["Yes.", "No."], ["Ja.", "Nein."], ["a", "a"]
    assert parallel(source, [], [system]) == ParallelText(
        texts, documents, {}, {system: translations}
    )
    assert monolingual(source, "en") == ParallelText(texts, documents, {}, {})
    assert monolingual(system, "de") == ParallelText(translations, documents, {}, {})
    with pytest.raises(InputError, match="no document is in fr"):
        monolingual(source, "fr")


def test_one_side_of_xml(write, caplog):
    caplog.set_level(logging.INFO, "ga_mt")
    path = write("t.xml", XML)
    assert monolingual(path, "en").texts == ["Yes.", "No."]
    assert monolingual(path, "de", "y").texts == ["", "Nie."]
    assert "unlike -l" not in caplog.text
    with pytest.raises(InputError, match="holds the systems 'x', 'y'"):
        monolingual(path, "de", "z")
