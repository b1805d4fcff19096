"""A large set's plain candidates stay on disk, and its checks see a sample."""

import gzip
import pickle
import random
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ga_mt import load_settings
from ga_mt.api.arguments import input_from
from ga_mt.api.translation import prepare_translation
from ga_mt.errors import InputError
from ga_mt.formats import inputs
from ga_mt.formats.detection import InputFile
from ga_mt.languages import LanguagePair
from ga_mt.text import decoding, sequences

PAIR = LanguagePair.parse("en-de")


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(inputs, "_MOST_SEGMENTS_HELD", 2)
    monkeypatch.setattr(decoding, "_CHUNK_BYTES", 7)


def read(source, *files, **options):
    return inputs.read_input(
        InputFile(str(source)), PAIR, [InputFile(str(f)) for f in files], **options
    )


@pytest.mark.parametrize("seed", range(20))
def test_stored_lines_are_the_files_lines(tmp_path, small_limits, seed):
    draw = random.Random(seed)
    lines = ["".join(draw.choices("aä😀 \u2028", k=draw.randrange(12))) for _ in range(30)]
    text = "".join(line + draw.choice(["\n", "\r\n"]) for line in lines)
    (path := tmp_path / "f").write_bytes(text.encode(draw.choice(["utf-8", "utf-16", "utf-32"])))
    stored, places = decoding.StoredLines(path), draw.sample(range(-30, 30), 60)
    path.unlink()
    assert [stored[at] for at in places] == [lines[at] for at in places] and list(stored) == lines


def test_lazy_candidates_are_those_that_are_held(write, request):
    source = write("s.en", "One.", "", "Three.", "Four.")
    scored = write("a.de", *(f"Satz {letter}.\t-0.25" for letter in "abcdefgh"))
    (packed := Path(source).with_name("b.gz")).write_bytes(
        gzip.compress(b"Eins.\r\n\r\nDrei.\r\n Vier.")
    )
    listed = write("c.jsonl", *['{"candidates": {"x": "Ja.", "y": "Nein."}}'] * 4)
    held = read(source, scored, packed, listed, n=2)
    request.getfixturevalue("small_limits")
    lazy = read(source, scored, packed, listed, n=2)
    assert [c.text for c in lazy.segments[3].candidates] == [
        "Satz g.",
        "Satz h.",
        "Vier.",
        "Ja.",
        "Nein.",
    ]
    assert pickle.loads(pickle.dumps(lazy.segments)) == held.segments
    assert lazy.systems == held.systems == ["a", "b", "x", "y"] and lazy.checksums


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (b"caf\xe9", "line 3: not UTF-8"),
        (b"a" * 100_001, "line 3: a segment of"),
        (b"", "has 2 lines"),
    ],
    ids=["encoding", "length", "count"],
)
def test_a_bad_last_line_is_refused_at_once(write, tmp_path, small_limits, last, cause):
    (path := tmp_path / "a.de").write_bytes(b"Eins.\nZwei.\n" + last)
    with pytest.raises(InputError, match=cause):
        read(write("s.en", "One.", "Two.", "Three."), path)


def test_the_candidates_take_no_memory(write, monkeypatch):
    monkeypatch.setattr(inputs, "_MOST_SEGMENTS_HELD", 2)
    source, many = write("s.en", *["One."] * 100), write("a.de", *["Eins, zwei. " * 100] * 2500)
    read(source, many, n=25)
    tracemalloc.start()
    given = read(source, many, n=25)
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(given.segments[-1].candidates) == 25 and size < Path(many).stat().st_size / 5


def test_a_lazy_run_gives_the_same_output_and_notices_a_changed_file(cli, example, request):
    expected = cli(*example.command).out
    request.getfixturevalue("small_limits")
    assert cli(*example.command, "--run-dir", "run").out == expected
    changed = Path(example.command[example.command.index("--candidates") + 1])
    copy = Path(changed.name)
    copy.write_text("So" + changed.read_text("utf-8"), "utf-8")
    command = [
        copy if part == changed or part == str(changed) else part for part in example.command
    ]
    assert "candidates input changed" in cli(*command, "--run-dir", "run").refusal()


@pytest.mark.parametrize("count", [10_001, 200_000])
def test_a_sample_reaches_both_ends_and_repeats_nothing(count):
    places = list(sequences.to_check(count, 25))
    assert places == sorted(set(places)) and (places[0], places[-1], len(places)) == (
        0,
        count - 1,
        4000,
    )


def test_a_slip_that_a_sample_shows_leaves_the_system_out(monkeypatch, data):
    monkeypatch.setattr(sequences, "_CHECKED_TEXTS", 1)
    monkeypatch.setattr(sequences, "_ALWAYS_CHECKED", 1)
    monkeypatch.setattr(sequences, "_FEWEST_CHECKED", 150)
    sources = decoding.read_lines(data / "wmt22-en-de" / "source.en")[:1000]
    paths = sorted((data / "wmt22-en-de" / "systems").iterdir())[:3]
    *sound, slipped = (decoding.read_lines(path)[:1001] for path in paths)
    del slipped[900]
    given = input_from(sources, zip(*sound, slipped, strict=False))
    job, _ = prepare_translation(given, "en-de", load_settings("consensus"))
    assert [(found.system, found.left_out) for found in job.findings] == [("#3", None)]


@pytest.mark.parametrize(("count", "systems"), [(2037, 60), (7000, 30)])
def test_a_test_set_is_checked_in_full(count, systems):
    assert sequences.to_check(count, systems) == range(count)


def test_two_threads_get_the_right_lines(tmp_path, small_limits):
    lines = [f"line {at}" for at in range(5000)]
    (tmp_path / "a").write_text("\n".join(lines))
    stored, interval = decoding.StoredLines(tmp_path / "a"), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(2) as pool:
            forwards, backwards = pool.map(list, (stored, reversed(stored)))
    finally:
        sys.setswitchinterval(interval)
    assert forwards == backwards[::-1] == lines
