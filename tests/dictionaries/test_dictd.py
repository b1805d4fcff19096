from pathlib import Path

import pytest

ARTICLES = (
    "00databaseshort\nA sample\n",
    "pot /pˈɒt/\nHafen <masc> [Bayr.]  [Ös.] , Kasserolle <fem> [cook.]\n   Synonym: {pan}\n\n",
    'pot /pˈɒt/\nTopf <masc>\n         Note: Küche, Garten\n      "a pot of tea"  - eine Kanne\n'
    " see: {pots}, {potter}\n\n",
    "stir sth. /stˈɜː/ (stirred /stˈɜːd/ <>) <v>\netw. (gut) umrühren <v, trans>, er/sie rührt\n",
    "oven /ˈʌvən/ <n>\n1. Ofen\nchamber for baking\n2. Backrohr\n",
    "kilogram /kˈɪləɡɹam/\nKilogramm <neut>kg,  /kˌeɪdʒˈiː/\n",
)


@pytest.mark.parametrize("suffix", ["", ".index", ".dict.dz"])
def test_only_translations_are_kept_and_the_plain_one_is_first(dictd, translations, suffix):
    found = translations(
        "00databaseshort Stirring pots, oven, kilogram", f"{dictd(*ARTICLES)}{suffix}"
    )
    assert sorted(found.pop("kilogram")) == ["Kilogramm", "kg"]
    assert found == {
        "Stirring": ["umrühren"],
        "pots": ["Topf", "Hafen", "Kasserolle"],
        "oven": ["Ofen", "Backrohr"],
    }


@pytest.mark.parametrize(("gone", "given"), [(".index", ".dict.dz"), (".dict.dz", ".index")])
def test_a_missing_half_is_named(dictd, refusal, gone, given):
    stem = dictd(*ARTICLES)
    Path(f"{stem}{gone}").unlink()
    assert f"{stem}{gone} is missing" in refusal(f"{stem}{given}")


def test_a_lone_dict_file_is_a_list_of_pairs(write, translations):
    assert translations("cat", write("words.dict", "cat Katze")) == {"cat": ["Katze"]}


def test_damaged_files(dictd, write, refusal):
    stem = dictd(*ARTICLES)
    write("sample.index", "pot\tA\tB", "pot\tZZZ\tB")
    assert "sample.index, line 2: the entry lies past the end" in refusal(stem)
    write("sample.index", "pot Topf")
    assert "sample.index, line 1: expected a headword" in refusal(stem)
    body = Path(f"{stem}.dict.dz")
    body.write_bytes(body.read_bytes()[:40])
    assert "sample.dict.dz: cannot be read" in refusal(stem)


def test_the_wrong_direction_is_refused(dictd, refusal):
    stem = dictd(*ARTICLES, name="freedict-eng-deu")
    assert "is for en-de, not de-en" in refusal(stem, pair="de-en")
