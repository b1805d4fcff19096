import gzip

import pytest

SOURCE = "The cat sat in a traffic jam."
EXPECTED = {"cat": ["Katze", "Kätzchen"], "traffic jam": ["Stau"]}
CLEAN = "cat\tKatze\ncat\tKätzchen\ntraffic jam\tStau\n"


def test_spaces_and_tabs_share_a_file(write, translations):
    path = write("mixed", "cat kočka", "dog\tpes", "traffic jam\tdopravní zácpa")
    assert translations("cat, dog, traffic jam", path, pair="en-cs") == {
        "cat": ["kočka"],
        "dog": ["pes"],
        "traffic jam": ["dopravní zácpa"],
    }


def test_muse_pairs_may_be_punctuation(write, translations):
    path = write("muse", "cat Katze", ", ,", "; ;", '" "', "cat Kater", "dog Hund")
    assert translations("cat, dog", path) == {"cat": ["Katze", "Kater"], "dog": ["Hund"]}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        'cat,Kätzchen,30\ncat,Katze,"1,200"\ntraffic jam,Stau,0.5\n',
        "cat;Kätzchen;30\ncat;Katze;1.200\ntraffic jam;Stau;0,5\n",
        CLEAN.replace("ä", "a\u0308").replace(" ", "\u00a0"),
        "# my words, so far\n\ncat \t Katze, Kätzchen\t\n\t\t\ntraffic  jam\tStau",
        "cat\tKätzchen\t0.2\ncat\tKatze\t0.8\ntraffic jam\tStau\n",
        'cat,"Katze, Kätzchen"\ntraffic jam,Stau\n',
        'cat,"Katze\nKätzchen"\n"traffic jam","Stau"\n',
        '"cat" , "Katze, Kätzchen" \n"traffic jam" , Stau\n',
        'cat\t"Katze\nKätzchen"\n"traffic jam"\tStau\n',
        'inch\t"\n' + CLEAN + 'quote\t"\n',
        "cat\tKätzchen\tNaN\ncat\tKatze\t0.8\ntraffic jam\tStau\t1\n",
        "cat;Katze, Kätzchen\ntraffic jam;Stau\n",
        "sep=;\ncat;Kätzchen;0,2\ncat;Katze;80 %\ntraffic jam;Stau;\n",
        'cat,Kätzchen,900\ncat,Katze,"1,200,000"\ntraffic jam,Stau,N/A\n',
        "cat | Katze (f); Kätzchen <neut>\ntraffic jam | Stau [auto, road]\n",
        ",cat,Katze\n,cat,Kätzchen\n,traffic jam,Stau\n",
        "My words,,\n,,\nSource term,Target term,Note\ncat,Katze,pet\ncat,Kätzchen,\n"
        "traffic jam,Stau,\n",
        "Deutsch;Français;English\nKatze;chat;cat\nKätzchen;chaton;cat\nStau;bouchon;traffic jam\n",
        "id\ten_US\tde-DE\tscore\n1\tcat\tKätzchen\t1\n2\tcat\tKatze\t2\n3\ttraffic jam\tStau\t\n",
        "Begriff,Übersetzung,Gewicht\ncat,Katze,2\ncat,Kätzchen,1\ntraffic jam,Stau,1\n",
    ],
)
def test_ways_to_save_one_table(tmp_path, translations, text):
    (tmp_path / "words").write_bytes(text.encode())
    assert translations(SOURCE, tmp_path / "words") == EXPECTED


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=["bom-crlf", "utf-16", "gzip"],
)
def test_encodings(tmp_path, translations, data):
    (tmp_path / "words").write_bytes(data)
    assert translations(SOURCE, tmp_path / "words") == EXPECTED


def test_a_header_is_no_entry_and_an_entry_no_header(write, translations):
    assert translations("source", write("a", "source\ttarget", "cat\tKatze")) == {}
    assert translations("source", write("b", "source\tQuelle")) == {"source": ["Quelle"]}
    assert translations("English", write("c", "English\tEnglisch")) == {"English": ["Englisch"]}


def test_swapped_columns_need_a_header(write, translations, refusal):
    lines = "Katze cat", "Fahrrad bicycle", "Fenster window"
    assert "the second column looks like English" in refusal(write("a", *lines))
    assert translations("cat", write("b", "de en", *lines)) == {"cat": ["Katze"]}


def test_commas_that_are_no_list(write, translations):
    path = write("words", "yes, please\tja, bitte", "pint\t0,5 Liter", 'inch\t"')
    assert translations("Yes, please: a pint, an inch", path) == {
        "Yes, please": ["ja, bitte"],
        "pint": ["0,5 Liter"],
        "inch": ['"'],
    }


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["cat Katze", "traffic jam Stau"], "line 2: cannot tell the source from its translation"),
        (["cat\tKatze\tnoun"], "line 1: cannot tell the source from its translation"),
        (["cat,Katze,inf", "dog,Hund,1", "hen,Huhn,2"], "line 1: cannot tell the source"),
        (["en,de", "cat,Katze,Kater"], "line 2: cannot tell the source from its translation"),
        (["cat\tKatze", "", "dog\t"], "line 3: 'dog' stands alone"),
        (["Katze", "Hund"], "line 1: 'Katze' stands alone"),
        (["en,de,weight", "cat,Katze,high"], "line 2: the weight 'high' is not a number"),
        (["cat\tKatze\t1,200", "cat\tKater\t30"], "line 1: the weight '1,200' could be a decimal"),
        (["en,fr", "cat,chat"], "line 1: the header names no column for German"),
        (['cat,"Katze', "dog,Hund"], "line 1: a quotation mark opens a cell"),
        (["cat,#N/A"], "spreadsheet's error"),
        (['{"cat": "Katze"}'], "JSON and XML are not read"),
        (["cat\tKatze", "\x01\x02"], "line 2"),
        ([], "holds no entries"),
    ],
)
def test_refusals_name_the_file_line_and_cause(write, refusal, lines, cause):
    path = write("words", *lines)
    message = refusal(path)
    assert message.startswith(path)
    assert cause in message


def test_a_missing_file_and_an_unknown_format(tmp_path, refusal):
    assert refusal(tmp_path / "absent").startswith(str(tmp_path / "absent"))
    assert "per-sentence" in refusal(form="xlsx")


def test_forcing_pairs_keeps_a_comma_from_being_the_separator(write, translations):
    path = write("words", "cat Katze,Kater")
    assert translations("cat", path, form="pairs") == {"cat": ["Katze", "Kater"]}


def listed(lexicon, index):
    return [(o.source, o.position, o.targets) for o in lexicon.matches(index, "any source")]


def test_a_per_sentence_list(write, lexicon):
    found = lexicon(write("list", "Zug; eine Stunde;Zug;", "", "Rad", "", ""), segments=4)
    assert listed(found, 0) == [("", None, (("Zug",),)), ("", None, (("eine Stunde",),))]
    assert [len(listed(found, index)) for index in (1, 2, 3)] == [0, 1, 0]


@pytest.mark.parametrize("segments", [1, 3])
def test_a_per_sentence_list_of_another_length_names_both_counts(write, refusal, segments):
    message = refusal(write("list", "Zug;Bahn;Stunde", "Rad"), segments=segments)
    assert f"it has 2 and the source has {segments}" in message


def test_two_columns_and_a_line_for_each_segment_are_ambiguous(
    write, lexicon, translations, refusal
):
    lines = "cat;Katze", "dog;Hund"
    path = write("words", *lines)
    assert "could be a table or a per-sentence list" in refusal(path, segments=2)
    assert translations("cat", path, segments=2, form="csv") == {"cat": ["Katze"]}
    assert translations("cat", write("words.csv", *lines), segments=2) == {"cat": ["Katze"]}
    assert len(listed(lexicon(path, segments=2, form="per-sentence"), 1)) == 2
