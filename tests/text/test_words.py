import pytest
from hypothesis import given
from hypothesis import strategies as st

from ga_mt.text.words import differences, join_words, splice, split_words

messy = st.text(st.sampled_from("ab 1.,-'„“()\t\u00a0我茶น้ำ\u0301"), max_size=30)


@given(st.text() | messy)
def test_words_join_back_into_the_same_text(text):
    words = split_words(text)
    assert "".join(words) == text
    assert all(words)


def test_punctuation_is_apart_but_numbers_and_compounds_are_whole():
    assert split_words("„Die E-Mail“ kostet 1.000,50 €.") == (
        ("„", "Die", " E-Mail", "“", " kostet", " 1.000,50", " €", ".")
    )


def test_chinese_is_cut_into_characters():
    assert split_words("我喜欢iPhone。") == ("我", "喜", "欢", "iPhone", "。")


@given(messy, messy)
def test_applying_every_difference_gives_the_other_text(text, other):
    words, donor = list(split_words(text)), split_words(other)
    for span in reversed(differences(words, donor)):
        words[span.start : span.end] = donor[span.other_start : span.other_end]
    assert "".join(words) == other


@given(messy.filter(str.strip), st.sampled_from(["", "neu", ",", "绿"]), st.data())
def test_an_edit_changes_nothing_outside_its_span(text, phrase, data):
    words = split_words(text)
    start = data.draw(st.integers(0, len(words)))
    end = data.draw(st.integers(start, len(words)))
    edited = "".join(splice(words, start, end, phrase))
    before, after = "".join(words[:start]), "".join(words[end:]).lstrip()
    assert edited.startswith(before)
    assert edited.endswith(after)
    assert edited[len(before) : len(edited) - len(after)].strip() == phrase


@pytest.mark.parametrize(
    ("text", "start", "end", "phrase", "edited"),
    [
        ("a b c", 0, 1, "", "b c"),
        ("a b c", 1, 2, "", "a c"),
        ("a b, c", 1, 2, "", "a, c"),
        ("a, b", 1, 2, "", "a b"),
        ("a (b c)", 2, 3, "", "a (c)"),
        ("a b", 0, 0, "x", "x a b"),
        ("a b.", 2, 2, "x", "a b x."),
        ("a b", 1, 1, ",", "a, b"),
        ("a, b", 1, 2, "und", "a und b"),
        ("a\u00a0b", 1, 2, "x", "a\u00a0x"),
        ("我喝茶", 2, 2, "绿", "我喝绿茶"),
    ],
)
def test_an_edit_is_spaced_as_a_writer_would(text, start, end, phrase, edited):
    assert "".join(splice(split_words(text), start, end, phrase)) == edited


def test_words_from_anywhere_do_not_fuse():
    assert join_words([" er", "", "Ano", ","]) == "er Ano,"


def test_a_very_long_text_differs_only_where_it_was_changed():
    words = [f" w{at % 997}" for at in range(20_000)]
    other = [*words[:50], " new", *words[50:15_000], *words[15_002:]]
    assert differences(words, other) == [(50, 50, 50, 51), (15_000, 15_002, 15_001, 15_001)]
