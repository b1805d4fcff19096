import pytest
from hypothesis import given
from hypothesis import strategies as st

from ga_mt.languages import Language
from ga_mt.text.sentences import split_sentences


@given(st.text('aA1.!?。 \n"我', max_size=30))
def test_sentences_join_back_into_the_same_text(text):
    assert "".join(split_sentences(text, Language.parse("en"))) == text


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "It rains.| We stay home."),
        ("en", 'Dr. J. Lee of the U.S. Navy said "No!"| Then he left... or did he?'),
        ("en", "1. Open it.|\nclose it|\n\nDone"),
        ("en", "It was in 1999.| See No. 5."),
        ("de", "Am 3. Mai kam er.| Es regnete."),
        ("zh", "下雨了。|他说：“好！”|我们在家。"),
    ],
)
def test_where_it_cuts(language, marked):
    assert split_sentences(marked.replace("|", ""), Language.parse(language)) == marked.split("|")
