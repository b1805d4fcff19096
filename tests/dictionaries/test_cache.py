import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ga_mt.dictionaries import reading

KATZE = {"cat": ["Katze"]}


@pytest.fixture
def large(write):
    return Path(write("large", "cat\tKatze", *(f"word{n}\t{'Wort' * 25}" for n in range(1000))))


def test_a_large_file_is_indexed_once(large, offered, cache, monkeypatch):
    assert offered("cat", large) == KATZE
    monkeypatch.delattr(reading, "index_entries")
    assert offered("cat", large) == KATZE
    assert len(list(cache.iterdir())) == 1


def test_a_small_file_is_not_cached(write, offered, cache):
    assert offered("cat", write("small", "cat\tKatze")) == KATZE
    assert not cache.exists()


def test_a_change_that_keeps_size_and_time_is_noticed(large, offered, cache):
    offered("cat", large)
    before = large.stat()
    large.write_bytes(large.read_bytes().replace(b"Katze", b"Kater"))
    os.utime(large, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert offered("cat", large) == {"cat": ["Kater"]}
    assert len(list(cache.iterdir())) == 1


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b"Katze", b"Tatze")],
)
def test_a_damaged_index_is_built_again(large, offered, cache, damage):
    offered("cat", large)
    [place] = cache.iterdir()
    sound = place.read_bytes()
    place.write_bytes(damage(sound))
    assert offered("cat", large) == KATZE
    assert place.read_bytes() == sound


def test_a_cache_that_cannot_be_written_only_warns(large, offered, monkeypatch, caplog):
    monkeypatch.setenv("GA_MT_CACHE", str(large / "below a file"))
    assert offered("cat", large) == KATZE
    assert "set GA_MT_CACHE" in caplog.text


def test_jobs_may_build_at_once(large, offered, cache):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: offered("cat", large), range(8))) == [KATZE] * 8
    assert len(list(cache.iterdir())) == 1
