import pytest

from ga_mt.information.language_check import unknown_languages, warn_of
from ga_mt.information.profile import Profile
from ga_mt.languages import Language

TEXTS = {"en": "we stay at home", "de": "wir bleiben zu Hause", "sw": "sisi tunakaa hapa nyumbani"}


@pytest.mark.parametrize(
    ("bits", "lines", "one_model", "unknown"),
    [
        ({"en": 6, "de": 7}, 10, True, []),
        ({"en": 6, "de": 15}, 10, False, ["de"]),
        ({"en": 15, "de": 15}, 10, True, ["en", "de"]),
        ({"en": 6, "de": 15}, 2, True, []),
        ({"en": 6, "sw": 15}, 10, True, ["sw"]),
        ({"en": 1, "sw": 6}, 10, False, []),
    ],
)
def test_one_warning_names_the_unknown_languages(caplog, bits, lines, one_model, unknown):
    line = [Profile(TEXTS[code].split(), [value] * 4) for code, value in bits.items()]
    languages = [Language.parse(code) for code in bits]
    assert warn_of(unknown_languages(languages, [line] * lines, one_model=one_model)) == unknown
    assert len(caplog.records) == bool(unknown)
    assert all(Language.parse(code).name in caplog.text for code in unknown)
