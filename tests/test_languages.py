import shutil
import subprocess
import sys
from dataclasses import fields

import pytest

from ga_mt import InputError
from ga_mt.languages import Language, LanguagePair, Rules, rules_for
from ga_mt.languages.rules import FOLDER, all_facts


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


def test_every_language_file_is_well_formed():
    codes = all_facts()
    assert codes
    for code in codes:
        rules = rules_for(code)
        for field in fields(Rules):
            assert type(getattr(rules, field.name)) is type(getattr(Rules(), field.name)), (
                code,
                field.name,
            )
        assert len(rules.quotation_marks) in (0, 2), code
        assert all(pair.count("/") == 1 for pair in rules.antonyms), code


USE_ESPERANTO = """
import asyncio
from ga_mt.adversarial.error_making import ErrorMaker
from ga_mt.adversarial.good_translation import GoodTranslation
from ga_mt.languages import LanguagePair
from ga_mt.segment import Segment
from ga_mt.text.quotes import requoter

pair, text = LanguagePair.parse("en-eo"), "Ĝi ne estas bona."
good = GoodTranslation(text, Segment(0, "It is not good.", references=(text,)), [text], pair)
for kind in ("negation", "antonym"):
    for error in asyncio.run(ErrorMaker(good, None).errors(kind)):
        print(error.text)
print((requoter("Yes", ["«Jes»"], pair) or str)('"Jes"'))
"""
FACTS = '[eo]\nnegations = "ne neniam"\nantonyms = "bona/malbona"\nquotation_marks = "«»"'
GRAMMAR = """
from ga_mt.languages import Rules

class Esperanto(Rules):
    def without_negation(self, word):
        return "ja" if word == "ne" else None
"""


def test_a_new_language_is_one_file(tmp_path):
    shutil.copytree(FOLDER.parent, tmp_path / "ga_mt")

    def lines():
        command = [sys.executable, "-X", "utf8", "-c", USE_ESPERANTO]
        return subprocess.check_output(command, cwd=tmp_path, encoding="utf-8").splitlines()

    assert lines() == ['"Jes"']
    (tmp_path / "ga_mt/languages/data/eo.toml").write_text(FACTS, "utf-8")
    assert lines() == ["Ĝi estas bona.", "Ĝi ne estas malbona.", "«Jes»"]
    (tmp_path / "ga_mt/languages/eo.py").write_text(GRAMMAR, "utf-8")
    assert lines() == ["Ĝi ja estas bona.", "Ĝi ne estas malbona.", "«Jes»"]
