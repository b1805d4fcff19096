import gzip
import itertools
import json
import os
from pathlib import Path

import pytest

from ga_mt.errors import InputError


def test_blank_lines_at_the_end_of_any_file_change_nothing(read, write):
    def segments(s, a, b, r):
        systems = write("a", "A", "B", "C", *[""] * a), write("b", "X", "", "", *[" "] * b)
        references = [write("r", "1", "2", "3", *[""] * r)]
        return read(write("s", "a", "", "c", *[""] * s), *systems, references=references).segments

    clean = segments(0, 0, 0, 0)
    assert [c.text for c in clean[2].candidates] == ["C", ""]
    assert all(segments(*extra) == clean for extra in itertools.product([0, 1, 3], repeat=4))


def test_spaces_around_a_line_are_dropped(texts, write):
    assert texts(write("s", "a"), write("c", " A\tB\xa0C \t")) == [["A\tB\xa0C"]]


def test_a_blank_last_source_line_counts_if_a_system_has_text_for_it(translate, write):
    source = write("s", "No.", "Yes.", "", "")
    assert translate("-s", source, "--candidates", write("c", "Nein.", "Ja.")).out == "Nein.\nJa.\n"
    outcome = translate("-s", source, "--candidates", write("c", "Nein.", "Ja.", "Hm."))
    assert outcome.out == "Nein.\nJa.\n\n"
    assert "has text for blank lines at the end" in outcome.err


@pytest.mark.parametrize("extra", [0, 1, 2])
def test_n_is_given_or_inferred_from_a_sole_file(texts, write, extra):
    paths = write("s", "a", "b", *[""] * extra), write("c", *"ABCDE", "", *[""] * extra)
    assert texts(*paths, n=3) == texts(*paths) == [["A", "B", "C"], ["D", "E", ""]]


def test_an_inferred_n_is_announced(translate, write):
    outcome = translate("-s", write("s", "Yes."), "--candidates", write("c", "Ja.", "Ja."))
    assert "reading 2 lines for each source line" in outcome.err


def test_counts_that_do_not_fit_are_named(read, write):
    source, four = write("s", "a", "b"), write("four", *"ABCD")
    with pytest.raises(InputError, match=r"four has 4 lines, but .* for 2; .* give -n 2"):
        read(source, four, write("two", "A", "B"))
    with pytest.raises(InputError, match=r"five has 5 lines, but .* for 2; .* give -n N"):
        read(source, write("five", *"ABCDE"))
    with pytest.raises(InputError, match=r"calls for 2 or 6 \(-n 3\)"):
        read(source, four, n=3)
    with pytest.raises(InputError, match=r"four has 4 lines, but .* calls for 2$"):
        read(source, references=[four])


def test_with_a_model_a_line_for_each_source_always_fits(texts, write):
    paths = write("s", "a", "b"), write("c", "A", "B", "", "")
    assert texts(*paths, n=2, has_model=True) == [["A"], ["B"]]


@pytest.mark.parametrize("separator", ["\r", "\u2028"])
def test_a_line_break_inside_a_line_never_adds_one(translate, write, records, separator):
    outcome = translate(
        *["-s", write("s", f"Good{separator}night.", "Yes."), "--run-dir", "run"],
        *["--candidates", write("c", f"Gute{separator}Nacht.", "Ja.")],
    )
    assert outcome.out == "Gute Nacht.\nJa.\n"
    assert records("run")[0]["source"] == f"Good{separator}night."


@pytest.mark.parametrize(
    "first",
    [
        "{name} has joined.",
        '{"a": 1} is an object.',
        "<b>Bold</b> text",
        "<dataset> is the root, and <doc> a child.",
        '<?xml version="1.0"?> opens the file.',
        "Home ||| About ||| Contact",
        "1 ||| Price ||| 5",
        "H-1 2 visas",
        "[1] A footnote",
    ],
)
def test_text_that_resembles_markup_is_plain(read, write, first):
    for lines in ([first], [first, "More."]):
        assert [segment.source for segment in read(write("s", *lines)).segments] == lines


def test_a_format_can_be_forced(translate, write):
    path = write("s", '{"title": "Yes"}')
    assert "--source-format overrides" in translate("-s", path, "--candidates", path).refusal()
    forced = ["--source-format", "plain", "--candidates-format", "plain"]
    assert translate("-s", path, "--candidates", path, *forced).out == '{"title": "Yes"}\n'


@pytest.mark.parametrize("lines", [[], ["", " "]])
def test_an_empty_source_is_refused(translate, write, lines):
    assert "s is empty" in translate("-s", write("s", *lines)).refusal()


def test_limits(read, write):
    with pytest.raises(InputError, match="s, line 2: a segment of 100,001 characters"):
        read(write("s", "a", "b" * 100_001))
    with pytest.raises(InputError, match="segment 1: more than the limit of 20,000 candidates"):
        read(write("s", "a"), write("c", *"A" * 20_001))


def test_standard_input_and_a_pipe(translate, monkeypatch, write):
    reader, writer = os.pipe()
    os.write(writer, gzip.compress(b"0 ||| Ja. ||| F0= -1 ||| -1\n"))
    os.close(writer)
    with Path(write("s", "Yes.")).open() as source:
        monkeypatch.setattr("sys.stdin", source)
        assert translate("-s", "-", "--candidates", f"/dev/fd/{reader}").out == "Ja.\n"
    os.close(reader)
    assert "given twice" in translate("-s", "-", "--candidates", "-").refusal()


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        (lambda sources, rows: [row[n] for n in range(3) for row in rows], "one after another"),
        (lambda sources, rows: map(json.dumps, rows), "each line is a JSON list"),
        (lambda sources, rows: (f"{s}\t{r[0]}" for s, r in zip(sources, rows, strict=True)), "cut"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(cli, example, write, shape, message):
    path = write("candidates", *shape(example.sources, example.candidates))
    command = ["translate", "-s", example.source, "-l", "en-de", "--preset", "consensus"]
    assert message in cli(*command, "--candidates", path).refusal()
