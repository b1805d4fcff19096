import pytest

from ga_mt.adversarial.errors import Error
from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.adversarial.labels import Labeller
from ga_mt.languages import LanguagePair
from ga_mt.segment import Segment

SOURCE = "Anna did not buy 12 green apples."
GOOD = "Anna hat nicht 12 grüne Äpfel gekauft."
REFERENCE = "Anna kaufte keine 12 grüne Äpfel."


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [
        ("12", "17", {"number": True}),
        ("12 grüne Äpfel gekauft", "17 grüne Äpfel erworben", {"number": True}),
        ("Äpfel", "5 Äpfel", {"number": False}),
        ("Anna", "Maria", {"name": False}),
        (" nicht", "", {"negation": False, "omission": False}),
        (" gekauft", "", {"omission": False}),
        (" 12 grüne Äpfel gekauft.", "", {"cut-off": True}),
        (" 12 grüne Äpfel", "", {"number": False, "omission": False}),
        ("Äpfel", "Äfpxle", {"foreign": True}),
        ("grüne", "green", {"foreign": False}),
        ("Äpfel", "Äpfel Äpfel", {"repetition": True}),
        ("gekauft", "erworben", {"other": False}),
        ("Äpfel", "Äpfelchenkorb", {"other": False}),
    ],
)
def test_only_an_error_that_keeps_the_grammar_or_has_breaking_it_as_its_kind_is_confirmed(
    old, new, labels
):
    segment = Segment(0, SOURCE, references=(REFERENCE,))
    good = GoodTranslation(GOOD, segment, [GOOD], LanguagePair.parse("en-de"))
    listed = {"number": GOOD.replace("12", "17"), "cut-off": "Anna hat nicht"}
    errors = [Error.between(kind, GOOD, text) for kind, text in listed.items()]
    assert Labeller(good, errors, {"äpfelchenkorb"})(GOOD.replace(old, new)) == labels
