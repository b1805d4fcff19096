from pathlib import Path

import pytest


def installed(path, package):
    if not Path(path).exists():
        pytest.skip(f"Debian's {package} is not installed")
    return path


def test_freedict_english_german(translations):
    path = installed("/usr/share/dictd/freedict-eng-deu.index", "dict-freedict-eng-deu")
    source = "She repaired the bicycle in a traffic jam beside the train."
    found = translations(source, path)
    assert [found[word][0] for word in ("bicycle", "traffic jam", "train")] == [
        "Fahrrad",
        "Stau",
        "Zug",
    ]
    assert "reparieren" in found["repaired"]
    assert not set("<>[]{}") & set("".join(map("".join, found.values())))


def test_freedict_czech_english(translations):
    path = installed("/usr/share/dictd/freedict-ces-eng.dict.dz", "dict-freedict-ces-eng")
    assert translations("psa, mosty", path, pair="cs-en") == {"psa": ["dog"], "mosty": ["bridge"]}


@pytest.mark.parametrize(
    ("path", "package"),
    [("/usr/share/dict/ngerman", "wngerman"), ("/usr/share/hunspell/de_DE.dic", "hunspell-de-de")],
)
def test_german_forms(write, lexicon, path, package):
    found = lexicon(write("pairs", "bicycle\tFahrrad"), wordlists=[installed(path, package)])
    [[listed, *others]] = found.matches(0, "bicycle")[0].targets
    assert listed == "Fahrrad"
    assert {"Fahrräder", "Fahrrädern"} <= set(others)
    assert len(found.wordlist) > 40_000
    assert not any("/" in word or " " in word for word in found.wordlist)
