from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from ga_mt.dictionaries.index import Index

SAMPLES = Path(__file__).parents[2] / "dictionaries"


def test_lemmas_phrases_and_case(write, translations):
    path = write("words", "mouse\tMaus", "Traffic Jam\tStau", "jam\tKonfitüre", "give up\taufgeben")
    assert translations("MICE gave up in traffic-jams; traffic, jam", path) == {
        "MICE": ["Maus"],
        "gave up": ["aufgeben"],
        "traffic-jams": ["Stau"],
        "jams": ["Konfitüre"],
        "jam": ["Konfitüre"],
    }


def test_a_phrase_whose_words_agree(write, translations):
    path = write("words", "nová kniha\tnew book")
    assert translations("Čtu novou knihu.", path, pair="cs-en") == {"novou knihu": ["new book"]}


def test_a_word_and_its_lemma_take_turns_up_to_a_bound(write, translations):
    lines = [f"leaves\tBlatt{number}" for number in range(20)]
    [targets] = translations("leaves", write("words", *lines, "leave\tgehen")).values()
    assert (targets[:3], len(targets)) == (["Blatt0", "gehen", "Blatt1"], 8)


def test_the_first_dictionary_comes_first(write, translations):
    paths = write("mine", "cat\tMieze\t1"), write("general", "cat\tKatze\t9", "cat\tMieze\t2")
    assert translations("cat", *paths) == {"cat": ["Mieze", "Katze"]}


def test_an_acronym_matches_only_capitals(write, translations):
    path = write("words", "IT\tEDV", "API\tSchnittstelle")
    assert translations("It is IT, it has APIs", path) == {"IT": ["EDV"], "APIs": ["Schnittstelle"]}


def test_sources_without_spaces(write, translations):
    chinese = write("zh", "喜欢 like", "绿茶\tgreen tea", "茶 tea", "T恤 T-shirt")
    assert translations("我喜欢喝绿茶和T恤", chinese, pair="zh-en") == {
        "喜欢": ["like"],
        "绿茶": ["green tea"],
        "T恤": ["T-shirt"],
    }
    japanese = write("ja", "コーヒー coffee")
    assert translations("朝はコーヒーです", japanese, pair="ja-en") == {"コーヒー": ["coffee"]}
    assert translations("ฉันดื่มน้ำเย็น", write("th", "น้ำ water"), pair="th-en") == {"น้ำ": ["water"]}


def test_positions_and_coverage(write, lexicon):
    found = lexicon(write("words", "cat\tKatze", "traffic jam\tStau", "jam\tKonfitüre"))
    source = "Cat and 2 dogs in a traffic jam, cat."
    matches = found.matches(0, source)
    assert [match.source for match in matches] == ["Cat", "traffic jam", "jam", "cat"]
    assert 0 < matches[0].position < 0.1 < matches[1].position < 0.9 < matches[3].position < 1
    assert found.coverage(source, matches) == (4, 8)
    assert found.coverage("", found.matches(0, "")) == (0, 0)


def required(lexicon, source):
    return [
        (term.source, [forms[0] for forms in term.targets]) for term in lexicon.terms(0, source)
    ]


def test_the_longest_term_wins(write, lexicon):
    path = write("terms", "train\tZug, Bahn", "night train\tNachtzug", "the night\tdie Nacht x")
    found = lexicon(glossaries=[write("more", "night train ticket\tNachtzugkarte"), path])
    assert required(found, "A night train, a train, the night train tickets") == [
        ("night train", ["Nachtzug"]),
        ("train", ["Zug", "Bahn"]),
        ("night train tickets", ["Nachtzugkarte"]),
    ]
    assert found.matches(0, "train") == ()


def test_a_term_listed_as_it_stands_excludes_its_lemma(write, lexicon):
    found = lexicon(glossaries=[write("terms", "glass\tGlas", "glasses\tBrille (optisch)")])
    assert required(found, "glasses") == [("glasses", ["Brille (optisch)"])]


def test_no_term_is_required_by_an_address_or_markup(write, lexicon):
    found = lexicon(glossaries=[write("terms", "train\tZug")])
    assert required(found, "https://a.example/train @train train@a.example <train> {train}") == []


def test_a_term_needs_a_source_side(write, refusal):
    for line in ("Nachtzug", "\tNachtzug"):
        message = refusal(glossaries=[write("terms", "train\tZug", line)])
        assert "line 2: 'Nachtzug' stands alone, so no segment would require it" in message


def test_the_format_is_the_glossarys_only_without_dictionaries(write, lexicon):
    per_sentence, table = write("list", "Zug;Rad"), write("terms", "train\tZug")
    both = lexicon(per_sentence, glossaries=[table], form="per-sentence")
    assert required(both, "train") == [("train", ["Zug"])]
    alone = lexicon(glossaries=[per_sentence], form="per-sentence")
    assert required(alone, "train") == [("", ["Zug"]), ("", ["Rad"])]


def test_the_samples_suit_the_example(lexicon, example):
    found = lexicon(
        SAMPLES / "en-de.tsv",
        wordlists=[SAMPLES / "wordlist.de.txt"],
        glossaries=[SAMPLES / "glossary.en-de.tsv"],
    )
    assert all(found.matches(0, source) for source in example.sources)
    assert "reparierte" in found.matches(1, example.sources[1])[0].targets[0]
    assert required(found, example.sources[0]) == [("night train", ["Nachtzug"])]


WORDS = st.text("ab \x01é茶", max_size=3)


@given(st.dictionaries(WORDS, st.lists(WORDS, min_size=1, max_size=2)), WORDS)
def test_an_index_answers_as_a_dict_does(table, key):
    index = Index.of(table)
    assert index.get(key) == table.get(key, [])
    assert index.has_prefix(key) == any(other.startswith(key) for other in table)
    assert {other: index.get(other) for other in table} == table
