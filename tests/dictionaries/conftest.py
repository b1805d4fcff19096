import gzip
import string

import pytest

from ga_mt import load_settings
from ga_mt.dictionaries.lookup import Lexicon
from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair

DIGITS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "+/"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GA_MT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "dictionaries"


@pytest.fixture(scope="session")
def lexicon():
    def build(*dictionaries, pair="en-de", segments=1, wordlists=(), glossaries=(), form="auto"):
        groups = {"dictionary": dictionaries, "wordlist": wordlists, "glossary": glossaries}
        paths = {name: [str(path) for path in group] for name, group in groups.items()}
        settings = load_settings("consensus", dictionary_format=form, **paths)
        return Lexicon(LanguagePair.parse(pair), segments, settings)

    return build


@pytest.fixture
def translations(lexicon):
    """The listed translations of each phrase of a source."""

    def look_up(source, *dictionaries, **options):
        matches = lexicon(*dictionaries, **options).matches(0, source)
        return {match.source: [forms[0] for forms in match.targets] for match in matches}

    return look_up


@pytest.fixture
def refusal(lexicon):
    def message(*dictionaries, **options):
        with pytest.raises(InputError) as caught:
            lexicon(*dictionaries, **options)
        [line] = str(caught.value).splitlines()
        return line

    return message


@pytest.fixture
def dictd(tmp_path):
    """Write articles as a dictd dictionary, and give its stem."""

    def digits(number):
        return (digits(number // 64) if number >= 64 else "") + DIGITS[number % 64]

    def build(*articles, name="sample"):
        body, index = b"", ""
        for article in articles:
            headword, data = article.split("\n")[0].split(" /")[0], article.encode()
            index += f"{headword.lower()}\t{digits(len(body))}\t{digits(len(data))}\n"
            body += data
        (tmp_path / f"{name}.index").write_text(index, "utf-8")
        (tmp_path / f"{name}.dict.dz").write_bytes(gzip.compress(body))
        return tmp_path / name

    return build
