import json
from itertools import permutations

import pytest

from ga_mt import InputError
from ga_mt.formats.contents import Notices
from ga_mt.formats.detection import InputFile
from ga_mt.formats.inputs import read_input, read_submissions
from ga_mt.formats.quality import paired_with
from ga_mt.languages import LanguagePair

SOURCES = ["The gate is shut.", "Total\t12", "It costs 3.50", "Hm."]
TEXTS = ["Das Tor ist zu.", "Summe\t12", "Es kostet 3,50", ""]


def candidates(source, path, **options):
    given = read_input(InputFile(source), LanguagePair.parse("en-de"), [InputFile(path)], **options)
    return [segment.candidates for segment in given.segments]


@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize(
    "shape",
    [
        "{}",
        "{}\t-0.31",
        "0.310\t{}",
        "{}\t87",
        "{}\t-1,5e-05",
        "7\t{}\t-0.3\t0.9",
        "{} ||| -4.2",
        "{} -0.3127",
        "{}\tnan",
    ],
)
def test_a_score_column_is_dropped_and_a_table_row_is_kept(write, shape, n):
    lines = [shape.format(text) for text in TEXTS for _ in range(n)]
    rows = candidates(write("s.en", *SOURCES), write("a.de", *lines), n=n)
    assert [[c.text for c in row] for row in rows] == [[text] * n for text in TEXTS]


@pytest.mark.parametrize("shape", ["{}", "{}\t-0.31", "0.310\t{}"])
def test_scoring_drops_a_score_column_too(write, shape):
    path, pair = write("a.de", *map(shape.format, TEXTS)), LanguagePair.parse("en-de")
    source, reference = InputFile(write("s", *SOURCES)), InputFile(write("r", *TEXTS[:3], "Hm."))
    for beside in ({"source": source}, {"references": [reference]}):
        assert read_submissions([InputFile(path)], pair, **beside).systems[path] == TEXTS


@pytest.mark.parametrize("mark", ",;")
def test_a_score_after_a_comma_or_a_semicolon_is_dropped(write, mark):
    lines = [f"{text}{mark}-0.4" for text in TEXTS]
    rows = candidates(write("s.en", *SOURCES), write("a.de", *lines))
    assert [row[0].text for row in rows] == TEXTS


def test_a_score_on_one_line_is_dropped(write):
    rows = candidates(write("s.en", *SOURCES), write("a.de", f"{TEXTS[0]}\t-0.25", *TEXTS[1:]))
    assert [row[0].text for row in rows] == TEXTS


def test_a_column_that_the_source_has_is_text(write):
    texts = ["Länge\t2,5", "Breite\t1.200"]
    rows = candidates(write("s.en", "Length\t1.0", "Width\t1,200"), write("a.de", *texts))
    assert [row[0].text for row in rows] == texts


def test_sockeye_gives_candidates_and_log_probabilities(write):
    source = write("s.en", "Yes.", "Gates close.")
    second = {"sentence_id": 2, "translation": "Tor@@ e zu.", "score": 0.5}
    second |= {"translations": ["Tor@@ e zu.", "Zu."], "scores": [[0.5], [2.0]]}
    first = {"sentence_id": 1, "translation": "Ja.", "score": 0.25}
    rows = candidates(source, write("out.json", json.dumps(second), json.dumps(first)))
    assert [[(c.text, c.logprob) for c in row] for row in rows] == [
        [("Ja.", -0.5)],
        [("Tore zu.", -2.0), ("Zu.", -4.0)],
    ]
    uneven = write("out.json", json.dumps(first), json.dumps(second | {"scores": [1]}))
    with pytest.raises(InputError, match=r"out\.json, line 2: .*one score for each"):
        candidates(source, uneven)


@pytest.mark.parametrize(
    ("files", "scores"),
    [
        ("m.de m2.de m2-big.de", "m_qe.txt m2_qe.txt m2-big_qe.txt"),
        ("a.de b.de", "qe/a.de.scores qe/kiwi.b.txt"),
        ("x/out.de y/out.de", "x/out.qe y/out.qe"),
        ("x/out.de y/out.de", "qe/x.txt qe/y.txt"),
        ("hyp.Red.de hyp.Blue.de", "qe-red.txt qe-blue.txt"),
        ("out.1 out.2", "out.1.qe out.2.qe"),
    ],
)
def test_quality_files_are_paired_by_name_in_any_order(files, scores):
    for order in permutations(scores.split()):
        assert paired_with(files.split(), order, Notices()) == scores.split()


@pytest.mark.parametrize(
    ("files", "scores"),
    [
        ("red.de blue.de", "blueqe.txt redqe.txt"),
        ("sys1.de sys2.de", "q2.txt q1.txt"),
        ("a.de b.de c.de", "x.qe a.qe y.qe"),
    ],
)
def test_names_that_speak_against_the_order_are_refused(files, scores):
    with pytest.raises(InputError, match="the names and the order disagree"):
        paired_with(files.split(), scores.split(), Notices())


@pytest.mark.parametrize("scores", ["/dev/fd/63 /dev/fd/62", "q1.txt q2.txt", "one two"])
def test_otherwise_the_order_counts(scores):
    assert paired_with(["sys1.de", "sys2.de"], scores.split(), Notices()) == scores.split()
