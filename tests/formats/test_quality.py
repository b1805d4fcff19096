"""Given scores reach the system that they are of, the right way up."""

import json
import random

import pytest

import ga_mt
from ga_mt import Candidate, InputError
from ga_mt.formats.detection import InputFile
from ga_mt.formats.inputs import read_input
from ga_mt.languages import LanguagePair

SOURCES = ["The tap drips.", "The tap is open."]
TEXTS = {"red": ["Der Hahn läuft.", "Auf."], "blue": ["Auf.", "Der Hahn ist auf."]}
SCORES = {"red": [0.9, 0.4], "blue": [0.1, 0.8], "other": [0.5, 0.5]}


def log(*systems, named="/cluster/run/{}.de"):
    lines = [
        f"{named.format(s)}\tSegment {at}\tscore: {SCORES[s][at]}" for at in (0, 1) for s in systems
    ]
    return ["GPU available: False", *lines, *(f"{named.format(s)}\tscore: 0.5" for s in systems)]


def metricx(*systems):
    return [
        json.dumps({"source": source, "hypothesis": text, "prediction": -score})
        for s in systems
        for source, text, score in zip(SOURCES, TEXTS[s], SCORES[s], strict=True)
    ]


@pytest.fixture
def read(write):
    def scores(*contents, files=None, sign=1):
        files = files or [write(f"{name}.de", *own) for name, own in TEXTS.items()]
        given = read_input(
            InputFile(write("s.en", *SOURCES)),
            LanguagePair.parse("en-de"),
            list(map(InputFile, files)),
            quality=[write(f"job{'x' * at}.out", *own) for at, own in enumerate(contents)],
            quality_sign=sign,
        )
        return [[sign * s.candidates[at].quality for s in given.segments] for at in (0, 1)]

    return scores


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "contents",
    [
        [log("blue"), log("red")],
        [log("blue", "other", "red")],
        [log("other"), log("blue", named="{}.txt"), log("red", named="50%\r{}.de")],
        [metricx("blue"), metricx("red")],
        [[line.replace("\\u00e4", "a\\u0308") for line in metricx("blue", "red")]],
        [metricx("red", "blue")[::-1]],
    ],
)
def test_a_tool_s_file_says_whose_scores_it_has(read, contents, sign):
    assert read(*contents, sign=sign) == [SCORES["red"], SCORES["blue"]]


def test_a_log_tells_folders_apart_and_the_systems_of_one_file(read, write, tmp_path):
    for name in TEXTS:
        (tmp_path / name).mkdir()
    files = [write(f"{name}/out.de", *own) for name, own in TEXTS.items()]
    wanted = [SCORES["red"], SCORES["blue"]]
    assert read(log("blue", "red", named="/old/{}/out.de"), files=files) == wanted
    records = [json.dumps({"candidates": {s: TEXTS[s][at] for s in TEXTS}}) for at in (0, 1)]
    assert read(log("blue", "red"), files=[write("all.jsonl", *records)]) == wanted


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ([log("red"), log("other")], r"no scores of .*blue\.de, but it has .*other\.de"),
        ([log("red", named="hyp"), log("blue", named="hyp")], "it names another file"),
        ([log("red", "blue") * 2], r"job\.out, line 9: segment 2 of"),
        ([metricx("red")], r"blue\.de, line 1: .* 'Auf\.'"),
        ([metricx("red"), log("blue")], r"lower scores are better in \S*job\.out"),
        ([['{"score": 1}']], r"job\.out, line 1: MetricX writes"),
    ],
)
def test_scores_of_no_known_system_are_refused(read, contents, message):
    with pytest.raises(InputError, match=message):
        read(*contents)


@pytest.mark.parametrize(
    ("sign", "right", "wrong"), [(1, "given", "given:lower"), (-1, "given:lower", "given")]
)
def test_scores_that_are_upside_down_are_refused_with_the_flag(sign, right, wrong):
    draw = random.Random(0)
    words = [
        "der",
        "hund",
        "läuft",
        "heute",
        "mit",
        "seinem",
        "ball",
        "über",
        "die",
        "nasse",
        "wiese",
        "nach",
        "hause",
    ]

    def candidate(system):
        errors = draw.sample(words, draw.randrange(6))
        text = " ".join(f"{w[::-1]}{system}" if w in errors else w for w in words)
        return Candidate(text, system, quality=sign * (10 - len(errors) + draw.gauss(0, 1)))

    rows = [list(map(candidate, "abcd")) for _ in range(30)]

    def translate(trust, **more):
        settings = ga_mt.load_settings("consensus", trust=trust, generations=0, **more)
        sources = ["today the dog runs home with its ball across the wet meadow"] * len(rows)
        return ga_mt.translate(sources, "en-de", candidates=rows, settings=settings).outputs

    with pytest.raises(InputError, match=f"upside down.*--trust {right},"):
        translate(wrong)
    assert translate(right) != translate(wrong, health_check=False)
