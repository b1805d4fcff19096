import pytest

AFFIXES = """SET {encoding}
NEEDAFFIX h
ONLYINCOMPOUND o
PFX U Y 1
PFX U 0 un .
SFX E Y 2
SFX E 0 e [^e]
SFX E 0 es [^e]
SFX N Y 1
SFX N 0 n e
SFX J Y 1
SFX J 0 s/o .
"""


@pytest.fixture
def hunspell(tmp_path):
    def build(aff, dic, encoding="UTF-8"):
        (tmp_path / "words.aff").write_bytes(aff.format(encoding=encoding).encode(encoding))
        (tmp_path / "words.dic").write_bytes(dic.encode(encoding))
        return tmp_path / "words.dic"

    return build


@pytest.fixture
def forms(write, lexicon):
    def of(target, wordlist, pair="en-de"):
        found = lexicon(write("pairs", f"thing\t{target}"), wordlists=[wordlist], pair=pair)
        [[listed, *others]] = found.matches(0, "thing")[0].targets
        assert listed == target
        return set(others)

    return of


@pytest.mark.parametrize(
    "lines",
    [
        ["Zug", "Züge", "", "Zug", "alt"],
        ["Zug;Züge; alt;"],
        ["Zug, Züge, alt"],
        ["# words", ' "Zug" ', "Züge\t", "alt"],
        ["Zug\t30", "Züge\t20", "alt\t10"],
        ["Zug 30", "Züge 20", "alt 10"],
        ["3", "Zug/E", "Züge/N", "alt"],
    ],
)
def test_ways_to_write_a_wordlist(write, lexicon, lines):
    assert lexicon(wordlists=[write("words", *lines)]).wordlist == ("Zug", "Züge", "alt")


def test_several_lists_keep_their_order_and_phrases(write, lexicon):
    lists = [write("a", "1990", "Formel 1", "Zug"), write("b", "Zug", "alt")]
    assert lexicon(wordlists=lists).wordlist == ("1990", "Formel 1", "Zug", "alt")


def test_what_is_no_wordlist(write, refusal):
    assert "line 1: expected one word a line" in refusal(wordlists=[write("a", "cat\tKatze")])
    assert "holds no words" in refusal(wordlists=[write("b", "")])


@pytest.mark.parametrize("encoding", ["UTF-8", "ISO8859-1"])
@pytest.mark.parametrize("suffix", [".dic", ".aff", ""])
def test_hunspell_words(hunspell, lexicon, encoding, suffix):
    dic = "5\n\ta comment\nZug/E\nZüge/N po:noun\nzugs/o\nälter/hE\nkm\\/h\n"
    path = hunspell(AFFIXES, dic, encoding).with_suffix(suffix)
    assert lexicon(wordlists=[path]).wordlist == ("Zug", "Züge", "km/h")


def test_hunspell_files_saved_on_windows(hunspell, lexicon, refusal):
    aff, dic = (f"\ufeff{text}".replace("\n", "\r\n") for text in (AFFIXES, "2\nZüge/N\nzugs/o\n"))
    assert lexicon(wordlists=[hunspell(aff, dic)]).wordlist == ("Züge",)
    cyrillic = hunspell("SET microsoft-cp1251", "1\nпоезд", "cp1251")
    assert lexicon(wordlists=[cyrillic]).wordlist == ("поезд",)
    assert "cannot be UTF-16" in refusal(wordlists=[hunspell(AFFIXES, "1\nZug", "UTF-16")])


def test_hunspell_refusals(hunspell, refusal):
    path = hunspell(AFFIXES, "Zug\n")
    assert "line 1: a Hunspell file starts with its number" in refusal(wordlists=[path])
    path.write_bytes("2\nZug\nZüge\n".encode("latin-1"))
    assert "words.dic, line 3: not UTF-8" in refusal(wordlists=[path])
    assert "unknown encoding: KOI-99" in refusal(wordlists=[hunspell("SET KOI-99", "1\nZug")])
    assert "words.aff, line 1: not a valid affix file" in refusal(
        wordlists=[hunspell("SFX A 0", "1\nZug")]
    )


def test_hunspell_forms_are_regular_and_irregular_but_never_prefixed(hunspell, forms):
    path = hunspell(AFFIXES, "2\nZug/EJU\nZüge/N\n")
    assert forms("Zug", path) == {"Zuge", "Zuges", "Züge", "Zügen"}


@pytest.mark.parametrize(
    ("aff", "flags"),
    [
        ("FLAG long\nSFX Aa Y 1\nSFX Aa a ak/Bb a\nSFX Bb Y 1\nSFX Bb 0 in .", "ZzAa"),
        ("FLAG num\nSFX 12 Y 1\nSFX 12 a ak/7 a\nSFX 7 Y 1\nSFX 7 0 in .", "3,12"),
        ("AF 2\nAF B\nAF A\nSFX A Y 1\nSFX A a ak/1 a\nSFX B Y 1\nSFX B 0 in .", "2"),
    ],
)
def test_flag_styles_and_second_suffixes_with_no_lemma_data(hunspell, forms, aff, flags):
    assert forms("katua", hunspell(aff, f"1\nkatua/{flags}"), "en-eu") == {"katuak", "katuakin"}


def test_forms_come_only_from_the_list(write, forms):
    words = write("words", "Zug", "Züge", "Zugabe", "Zunge", "alt", "alte")
    assert forms("Zug", words) == {"Züge"}
    assert forms("langer Zug", words) == {"langer Züge"}
    assert forms("zug", words) == {"Zug", "Züge"}
    assert forms("Alt", words) == {"Alte"}
    assert forms("Fahrrad", words) == set()


def test_a_french_phrase_inflects_its_first_word(write, forms):
    words = write("words", "pomme", "pommes", "terre", "terres")
    assert forms("pomme de terre", words, "en-fr") == {"pommes de terre"}
