"""Whatever a file holds, a reader gives a result or a one-line InputError."""

from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ga_mt.errors import InputError
from ga_mt.settings import Settings

FORMATS = get_args(Settings.model_fields["dictionary_format"].annotation)


def made_of(*pieces):
    text = st.lists(st.sampled_from(pieces) | st.characters(codec="utf-8"), max_size=25)
    return st.lists(st.sampled_from(pieces), max_size=25).map("".join) | text.map("".join)


TEXT = made_of(
    *'\t\t\n\n\r ,;|"#/()<>[]-茶²\u00a0\u2028\u0301',
    *("cat", "Katze", "cat\tKatze\n", "en", "de", "source", "weight", "0.5", "1,000.5", "sep=;"),
)
CONTENT = TEXT.map(str.encode) | st.binary(max_size=30)
AFFIXES = made_of(
    *"\n\n  A01/[]^.\\-",
    *("SFX A ", "SFX A 0 s ", "SFX A Y 1\n", "AF ", "FLAG num\n", "FLAG long\n", "SET UTF-8\n"),
    *("SET ", "hex", "NEEDAFFIX "),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any")


def check(build, folder, source="the cat"):
    try:
        found = build()
    except InputError as error:
        [line] = str(error).splitlines()
        assert line.startswith(str(folder))
        return
    matches = found.matches(0, source) + found.terms(0, source)
    assert all(match.source in source and match.targets for match in matches)
    forms = [form for match in matches for target in match.targets for form in target]
    assert all(word and word == " ".join(word.split()) for word in (*forms, *found.wordlist))
    covered, words = found.coverage(source, matches)
    assert 0 <= covered <= words


@given(CONTENT, st.sampled_from(FORMATS), st.integers(1, 3), TEXT)
def test_dictionaries_and_glossaries(lexicon, folder, content, form, segments, source):
    path = folder / "words"
    path.write_bytes(content)
    check(lambda: lexicon(path, segments=segments, form=form), folder, f"cat {source}")
    check(lambda: lexicon(glossaries=[path], segments=segments, form=form), folder, source)


@given(CONTENT)
def test_wordlists(lexicon, folder, content):
    (folder / "list").write_bytes(content)
    check(lambda: lexicon(wordlists=[folder / "list"]), folder)


@given(AFFIXES, TEXT)
def test_hunspell(lexicon, folder, aff, dic):
    (folder / "pairs").write_text("cat\tKatze")
    (folder / "rules.aff").write_bytes(aff.encode())
    (folder / "rules.dic").write_bytes(f"2\nKatze/A\n{dic}".encode())
    check(lambda: lexicon(folder / "pairs", wordlists=[folder / "rules"], pair="en-eu"), folder)


@given(CONTENT, made_of(*"\t\nAB/", "cat\tA\tB\n"))
def test_dictd(lexicon, folder, content, index):
    body = (b"cat\n" + content).ljust(63)
    (folder / "any.dict").write_bytes(body)
    for more in ("", index):
        (folder / "any.index").write_bytes(f"cat\tA\t/\n{more}".encode())
        check(lambda: lexicon(folder / "any"), folder)
