import random
import re
from dataclasses import replace

import pytest

from ga_mt import InputError
from ga_mt.candidates.health import HealthCheck, healthy
from ga_mt.formats.inputs import Input
from ga_mt.languages import LanguagePair
from ga_mt.segment import Candidate, Segment

COUNT = 50


def made_up(seed, language="de"):
    """Sources and three systems that share only their lengths with them."""
    draw = random.Random(seed)
    letters = "abcdefghiklmnoprstu" if language == "de" else [chr(0x4E00 + n) for n in range(900)]
    size, gap = (5, " ") if language == "de" else (2, "")

    def word():
        return "".join(draw.choices(letters, k=size))

    rows = [[word() for _ in range(draw.choice([3, 6, 12, 24, 40]))] for _ in range(COUNT)]
    sources = [" ".join(["vwxyz"] * len(row)) for row in rows]
    return sources, {
        name: [gap.join(w if draw.random() < 0.9 else word() for w in row) for row in rows]
        for name in "abc"
    }


def slipped(lines, start, end, offset):
    return [lines[(at + offset) % COUNT] if start <= at < end else t for at, t in enumerate(lines)]


def kept(sources, systems, language="de", *, named=True):
    segments = [
        Segment(at, source, tuple(Candidate(own[at], name) for name, own in systems.items()))
        for at, source in enumerate(sources)
    ]
    if not named:
        segments = [
            replace(s, candidates=tuple(Candidate(c.text) for c in s.candidates)) for s in segments
        ]
    check = HealthCheck(segments, LanguagePair.parse(f"en-{language}"))
    findings = check.findings(Input(segments, True).locate)
    return [{c.text for c in healthy(segment, findings)} for segment in segments]


@pytest.fixture(autouse=True)
def any_language(monkeypatch):
    monkeypatch.setattr("ga_mt.candidates.health.other_language", lambda text, expected: None)


@pytest.mark.parametrize("language", ["de", "zh"])
@pytest.mark.parametrize("seed", range(12))
def test_no_line_keeps_the_translation_of_another(seed, language):
    sources, right = made_up(seed, language)
    draw = random.Random(seed)
    names = draw.sample("abc", draw.choice([2, 3]))
    start, offset = draw.randrange(30), draw.choice([1, -1, 2, -3, 17])
    end = draw.choice([start + 9, COUNT])
    systems = {name: slipped(right[name], start, end, offset) for name in names[1:]}
    systems[names[0]] = right[names[0]]
    found = kept(sources, systems, language)
    assert all(texts <= {own[at] for own in right.values()} for at, texts in enumerate(found))
    assert kept(sources, dict(reversed(systems.items())), language) == found
    assert kept(sources, systems, language, named=False) == found


def test_systems_that_slip_in_different_places_stand_in_for_each_other():
    sources, right = made_up(0)
    systems = {"a": slipped(right["a"], 0, 20, 1), "b": slipped(right["b"], 28, COUNT, -1)}
    found = kept(sources, systems)
    assert found[:20] == [{text} for text in right["b"][:20]]
    assert found[28:] == [{text} for text in right["a"][28:]]


def test_untranslated_lines_do_not_make_the_translations_a_slip():
    sources, right = made_up(0)
    lazy = [*right["a"][:10], *sources[10:18], *right["a"][18:]]
    found = kept(sources, {"a": lazy, "b": right["b"]})
    assert all(text in texts for text, texts in zip(right["b"], found, strict=True))


def test_a_line_that_only_a_slipped_system_has_is_refused():
    sources, right = made_up(0)
    right["b"][30] = ""
    with pytest.raises(InputError, match="segment 31"):
        kept(sources, {"a": slipped(right["a"], 20, 40, 1), "b": right["b"]})


@pytest.mark.parametrize("names", ["a", "abc"])
@pytest.mark.parametrize("offset", [1, -2, 17])
def test_a_slip_in_the_source_is_refused(cli, write, names, offset):
    sources, systems = made_up(1)
    command = ["translate", "-l", "en-de", "--preset", "consensus", "--generations", 0]
    command += ["--candidates", *(write(f"{name}.de", *systems[name]) for name in names)]
    command += ["-s", write("s.en", *slipped(sources, 20, COUNT, offset))]
    assert re.search(r"s\.en, line (19|2[0-3]): .*slipped", cli(*command).refusal())
    assert cli(*command, "--no-health-check").status == 0


FAULTS = {
    "loops": lambda text, lines: (f"{text} " * 99)[:400],
    "is stuck": lambda text, lines: lines[10],
    "stops early": lambda text, lines: text[: len(text) // 4],
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("others", ["", "b"])
@pytest.mark.parametrize(("start", "end"), [(10, 30), (0, COUNT)])
def test_a_poor_system_has_not_slipped(fault, others, start, end):
    sources, right = made_up(2)
    poor = [FAULTS[fault](text, right["a"]) for text in right["a"]]
    systems = {"a": right["a"][:start] + poor[start:end] + right["a"][end:]}
    found = kept(sources, systems | {name: right[name] for name in others})
    assert all(right[name][at] in found[at] for name in others for at in range(COUNT))
    assert all(found)


def test_a_slip_is_found_beside_a_system_that_loops():
    sources, right = made_up(2)
    looping = [FAULTS["loops"](text, ()) for text in right["a"]]
    found = kept(sources, {"a": looping, "b": slipped(right["b"], 20, COUNT, 1), "c": right["c"]})
    assert found[20:] == [{*pair} for pair in zip(looping, right["c"], strict=True)][20:]


def test_a_sole_system_in_another_order_is_refused():
    sources, right = made_up(2)
    with pytest.raises(InputError, match="slipped"):
        kept(sources, {"a": sorted(right["a"])})
