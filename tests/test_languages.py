import pytest

from ga_mt import InputError
from ga_mt.languages import Language, LanguagePair


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("en-de", "en-de"),
        ("EN-DE", "en-de"),
        ("en_de", "en-de"),
        ("eng_Latn-deu_Latn", "en-de"),
        ("en-zh_CN", "en-zh"),
        ("en-zh-CN", "en-zh"),
        ("en-US-de", "en-de"),
        ("en_us-de", "en-de"),
        ("cs_CZ-de_DE", "cs-de"),
        ("en-cmn_Hans", "en-zh"),
        ("en-liv", "en-liv"),
    ],
)
def test_spellings_of_a_pair(typed, meant):
    assert str(LanguagePair.parse(typed)) == meant


@pytest.mark.parametrize("typed", ["en", "", "english-german", "en-qq", "en-de-fr"])
def test_what_is_not_a_pair_is_refused(typed):
    with pytest.raises(InputError, match="language"):
        LanguagePair.parse(typed)


def test_scripts_tell_the_two_chinese_apart():
    assert Language.parse("zh_TW") == Language.parse("zho_Hant") != Language.parse("zh")
