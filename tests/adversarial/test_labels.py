import pytest

from ga_mt.adversarial.labels import Labeller
from ga_mt.languages import LanguagePair

SOURCE = "Anna did not buy 12 green apples."
GOOD = "Anna hat nicht 12 grüne Äpfel gekauft."
REFERENCE = "Anna kaufte keine 12 grüne Äpfel."


@pytest.mark.parametrize(
    ("old", "new", "labels"),
    [
        ("12", "17", {"number": True}),
        ("Anna", "Maria", {"name": True}),
        (" nicht", "", {"negation": True, "omission": False}),
        (" grüne", "", {"omission": True}),
        (" gekauft", "", {"omission": False}),
        ("Äpfel", "Äfpxle", {"foreign": True}),
        ("grüne", "green", {"foreign": False}),
        ("Äpfel", "Äpfel Äpfel", {"repetition": True}),
        ("gekauft", "erworben", {"other": False}),
        ("Äpfel", "Äpfelchenkorb", {"other": False}),
    ],
)
def test_each_kind_and_whether_the_reference_confirms_it(old, new, labels):
    pair = LanguagePair.parse("en-de")
    label = Labeller(SOURCE, GOOD, [REFERENCE], [GOOD], pair, {"äpfelchenkorb"})
    assert label(GOOD.replace(old, new)) == labels


def test_a_change_towards_the_reference_is_not_confirmed():
    label = Labeller("It is 5.", "Es ist 6.", ["Es ist 5."], [], LanguagePair.parse("en-de"), ())
    assert label("Es ist 5.") == {"number": False}
