import pytest

from ga_mt import Candidate
from ga_mt.languages import LanguagePair
from ga_mt.sampling.paragraphs import Paragraph


def one_sentence_model(text):
    first = text.partition(". ")[0].rstrip(".")
    return [Candidate(f"{first.upper()}.", "beam", -1), Candidate(f"{first}!", "epsilon", -2)], []


def sample(source, languages="en-de", fits=lambda text: True):
    paragraph = Paragraph(source, LanguagePair.parse(languages), fits)
    return paragraph.join(map(one_sentence_model, paragraph.sentences))


def test_both_sentences_come_back_on_one_line():
    assert sample("It rains. We stay home.") == (
        [
            Candidate("IT RAINS. WE STAY HOME.", "beam", -2),
            Candidate("It rains! We stay home!", "epsilon", -4),
        ],
        [],
    )


@pytest.mark.parametrize(
    ("source", "languages", "joined"),
    [
        ("One. Two.", "en-zh", "ONE.TWO."),
        ("One.\nTwo.", "en-de", "ONE.\nTWO."),
        ("Look.\nhttps://a.example/b", "en-de", "LOOK.\nhttps://a.example/b"),
    ],
)
def test_how_sentences_are_joined(source, languages, joined):
    assert sample(source, languages)[0][0].text == joined


def test_a_sentence_past_the_limit_is_translated_in_pieces_and_reported():
    candidates, warnings = sample("a b c, d e f g h", fits=lambda text: len(text) < 10)
    assert candidates[0].text == "A B C,. D E F G H."
    assert "too long for the model" in warnings[0]
