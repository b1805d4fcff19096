import re
import unicodedata
from pathlib import Path

import pytest

from ga_mt.candidates.health import HealthCheck
from ga_mt.formats.inputs import Input
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate, Segment

SHORT = [
    ("Thank you.", "Vielen Dank.", "Vielen Dank!"),
    ("Good night, everyone.", "Gute Nacht, ihr alle.", "Gute Nacht euch allen."),
    ("Turn left here.", "Hier links abbiegen.", "Hier nach links abbiegen."),
    ("It is too late.", "Es ist zu spät.", "Es ist schon zu spät."),
    ("Who called?", "Wer hat angerufen?", "Wer hat da angerufen?"),
]
FRENCH = [
    "Le train de nuit pour Vienne part une heure plus tard que d'habitude.",
    "Elle a réparé elle-même le vieux vélo, bien que personne ne lui ait montré comment.",
]
FAULTS = {
    "slipped out of line": lambda lines: [*lines[1:], lines[0]],
    "looks like French": lambda lines: FRENCH * (len(lines) // 2),
    "is tokenised": lambda lines: [re.sub(r"([,.])", r" \1", line) for line in lines],
    "subword marks": lambda lines: [re.sub(r"(\w{4})(\w{3})", r"\1@@ \2", line) for line in lines],
    "mojibake": lambda lines: [line.encode().decode("cp1252") for line in lines],
}


@pytest.fixture
def texts(example):
    """The source, and two systems."""
    long = [
        (source, *row[1:]) for source, row in zip(example.sources, example.candidates, strict=True)
    ]
    return list(zip(*(row for pair in zip(long, SHORT, strict=True) for row in pair), strict=True))


@pytest.fixture
def combine(cli, write, texts):
    def run(*others, languages="en-de", flags=()):
        files = [write(f"x{at}.de", *lines) for at, lines in enumerate(others)]
        inputs = ["-s", write("s.en", *texts[0]), "--candidates", *files, write("b.de", *texts[2])]
        return cli("translate", *inputs, "-l", languages, "--preset", "consensus", *flags)

    return run


@pytest.mark.parametrize("problem", [*FAULTS, "the source text"])
def test_a_bad_system_is_named_and_changes_nothing(combine, texts, problem):
    bad = FAULTS[problem](texts[1]) if problem in FAULTS else texts[0]
    outcome = combine(bad)
    assert re.search(rf"warning: \S*x0.de, line 1: [^\n]*{problem}", outcome.err)
    assert "b.de" not in outcome.err
    assert outcome.out == combine().out
    assert "x0.de" not in combine(bad, flags=["--no-health-check"]).err


def test_healthy_systems_are_not_named(combine, texts):
    assert "warning" not in combine(texts[1]).err


def test_one_garbled_line_costs_only_that_line(combine, texts):
    lines = [*texts[1][:7], "Es ist zu spÃ¤t.", *texts[1][8:]]
    outcome = combine(lines, lines)
    assert "x0.de, line 8: it holds mojibake; 1 of its segments" in outcome.err
    assert outcome.out.splitlines() == [*lines[:7], texts[2][7], *lines[8:]]


def test_decomposed_unicode_counts_as_composed(combine, texts):
    outcome = combine([unicodedata.normalize("NFD", line) for line in texts[1]])
    assert "decomposed" in outcome.err and outcome.out == combine(texts[1]).out


def test_a_reversed_pair_only_gets_a_warning(combine, texts):
    outcome = combine(texts[1], languages="de-en")
    assert "the wrong way round" in outcome.err and "left out" not in outcome.err


def test_of_the_public_systems_none_is_left_out(data):
    for folder in data.glob("wmt2[24]-*"):
        languages = folder.name.partition("-")[2]
        paths = [next(folder.glob("source.*")), *Path(folder, "systems").iterdir()]
        names = [path.stem for path in paths[1:]]
        rows = zip(*(path.read_text("utf-8").split("\n") for path in paths), strict=True)
        segments = [
            Segment(at, source, tuple(map(Candidate, row, names)))
            for at, (source, *row) in enumerate(rows)
        ]
        check = HealthCheck(segments, LanguagePair.parse(languages))
        assert check.findings(Input(segments, True).locate) == []
