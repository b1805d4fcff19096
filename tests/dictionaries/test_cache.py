import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ga_mt.dictionaries import reading
from ga_mt.dictionaries.hunspell import Hunspell
from ga_mt.errors import GaMtError

KATZE = {"cat": ["Katze"]}


@pytest.fixture
def large(write):
    return Path(write("large", "cat\tKatze", *(f"word{n}\t{'Wort' * 25}" for n in range(1000))))


def test_a_large_file_is_indexed_once(large, translations, cache, monkeypatch):
    assert translations("cat", large) == KATZE
    monkeypatch.delattr(reading, "index_entries")
    assert translations("cat", large) == KATZE
    assert len(list(cache.iterdir())) == 1


def test_a_small_file_is_not_cached(write, translations, cache):
    assert translations("cat", write("small", "cat\tKatze")) == KATZE
    assert not cache.exists()


def test_a_change_that_keeps_size_and_time_is_noticed(large, translations, cache):
    translations("cat", large)
    before = large.stat()
    large.write_bytes(large.read_bytes().replace(b"Katze", b"Kater"))
    os.utime(large, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert translations("cat", large) == {"cat": ["Kater"]}
    assert len(list(cache.iterdir())) == 1


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9000], lambda data: b"cat\tTatze\n" * 999],
)
def test_a_damaged_index_is_built_again(large, translations, cache, damage):
    translations("cat", large)
    [place] = cache.iterdir()
    sound = place.read_bytes()
    place.write_bytes(damage(sound))
    assert translations("cat", large) == KATZE
    assert place.read_bytes() == sound


def test_damage_found_during_a_look_up_names_the_file(large, translations, cache):
    translations("cat", large)
    [place] = cache.iterdir()
    data = place.read_bytes()
    page = data.index(b"catKatze") // 4096 * 4096
    place.write_bytes(data[:page] + bytes(4096) + data[page + 4096 :])
    with pytest.raises(GaMtError, match=f"{place.name}: .*delete this cache file"):
        translations("cat", large)


def test_a_large_hunspell_file_is_parsed_once(write, lexicon, monkeypatch):
    write("words.aff", "SFX A Y 1", "SFX A 0 k .")
    dic = write("words.dic", "1001", "katua/A", *(f"{'hitz' * 25}{n}" for n in range(1000)))
    options = {"wordlists": [dic], "pair": "en-eu"}
    first = lexicon(write("pairs", "cat\tkatua"), **options)
    monkeypatch.delattr(Hunspell, "read")
    second = lexicon(write("pairs", "cat\tkatua"), **options)
    assert second.wordlist == first.wordlist
    assert second.matches(0, "cat")[0].targets == (("katua", "katuak"),)


def test_a_cache_that_cannot_be_written_only_warns(large, translations, monkeypatch, caplog):
    monkeypatch.setenv("GA_MT_CACHE", str(large / "below a file"))
    assert translations("cat", large) == KATZE
    assert "set GA_MT_CACHE" in caplog.text


def test_jobs_may_build_at_once(large, translations, cache):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: translations("cat", large), range(8))) == [KATZE] * 8
    assert len(list(cache.iterdir())) == 1
