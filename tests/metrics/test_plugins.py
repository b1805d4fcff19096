import json
import re
import shlex
import sys
import textwrap

import psutil
import pytest

import ga_mt
from ga_mt.plugins import short_name

DECLARED = {"higher_is_better": False, "scale": 10, "needs": ["reference"]}
DISTANCE = 'return [abs(len(s["translation"]) - len(s["reference"])) for s in samples]'
SERVE = """
print(json.dumps(DECLARED), flush=True)
for line in sys.stdin:
    answer = judge(json.loads(line)["samples"])
    print(json.dumps(answer if isinstance(answer, dict) else {"scores": answer}), flush=True)
"""


@pytest.fixture(params=["python", "command"])
def plugin(request, tmp_path):
    """Write a plug-in of each kind around one function body, and return its metric name."""

    def write(body, declared=DECLARED):
        path = tmp_path / "my metric.py"
        code = f"import json, os, sys, time\nDECLARED = {declared!r}\n"
        code += f"def judge(samples):\n{textwrap.indent(body, '    ')}\n"
        if request.param == "python":
            path.write_text(code + "judge.__dict__.update(DECLARED)\n")
            return f"python:{path}:judge"
        path.write_text(code + SERVE)
        return f"command:{shlex.join([sys.executable, str(path)])}"

    return write


def score_command(example, name):
    return ["score", "-t", example.systems[0], "-l", "en-de", "-r", example.reference, "-m", name]


def test_direction_scale_and_the_mean_over_references(plugin):
    settings = ga_mt.load_settings(
        "consensus", fitness={plugin(DISTANCE): 2}, floor=None, generations=0
    )
    candidates = [["a", "abc", "abc", "abcdefg"]]
    [result] = ga_mt.translate(["x"], "en-de", candidates=candidates, settings=settings).results
    assert (result.output, result.fitness) == ("abc", pytest.approx(-2 * (2 + 0 + 0 + 4) / 4 / 10))


def test_a_plug_in_gets_only_what_it_needs_and_is_started_once(plugin, cli, example, records):
    body = (
        'assert set(samples[0]) == {"translation", "source"}\nreturn [os.getpid()] * len(samples)'
    )
    name = plugin(body, {**DECLARED, "needs": ["source"]})
    assert cli(*example.command, "--held-out", f"pid={name}", "-o", "out").status == 0
    assert len({row["held_out"]["pid"]["output"] for row in records("out.run")}) == 1


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('raise ValueError("no such tensor")', "crashed.*ValueError: no such tensor"),
        ("sys.exit(3)", "crashed.*3"),
        ("time.sleep(30)", "gave no answer in 2 s"),
        ('return [float("nan")] * len(samples)', "returned nan, not a finite number, for 'Der"),
        ('return ["good"] * len(samples)', "returned 'good', not a finite number"),
        ("return [1, 2]", "returned 2 scores for 5 samples"),
        ("return None", "not a list of scores"),
    ],
)
def test_each_fault_has_its_own_message(plugin, cli, example, body, message):
    outcome = cli(*score_command(example, plugin(body)), "--plugin-timeout", 2)
    assert re.search(message, outcome.refusal(status=1))
    assert not [p for p in psutil.Process().children() if "my metric.py" in " ".join(p.cmdline())]


@pytest.mark.parametrize("missing", DECLARED)
def test_a_plug_in_must_declare_itself(plugin, cli, example, missing):
    name = plugin(DISTANCE, {key: value for key, value in DECLARED.items() if key != missing})
    assert f"must declare {missing}" in cli(*score_command(example, name)).refusal()


def test_a_cut_text_is_reported(plugin, cli, example):
    name = plugin('return {"scores": [0] * 5, "truncated": [False, True, False, False, False]}')
    assert "segment 2: a text is past the token limit" in cli(*score_command(example, name)).err


def test_what_a_plug_in_prints_stays_out_of_the_results(plugin, cli, example):
    name = plugin(f'print("loading")\n{DISTANCE}')
    outcome = cli(*score_command(example, name), "--json")
    if name.startswith("command"):
        assert "wrote 'loading', not a JSON object" in outcome.refusal(status=1)
    else:
        assert list(json.loads(outcome.out)) == ["judge"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("python:nowhere.py:f", "no file nowhere.py"),
        ("python:no.such.module:f", "no module no.such.module"),
        ("python:f", "write python:FILE.py:NAME"),
        ("command:no-such-program", "no such program"),
    ],
)
def test_a_plug_in_that_is_not_there(cli, example, name, message):
    assert message in cli(*score_command(example, name)).refusal()


def test_an_entry_point_is_found_by_name_and_given_its_model(tmp_path, monkeypatch):
    (tmp_path / "counting.py").write_text(
        textwrap.dedent("""
            import ga_mt

            @ga_mt.metric(higher_is_better=True, scale=1, needs=[])
            class Count:
                def __init__(self, letter="a"):
                    self.letter = letter

                def __call__(self, samples):
                    return [sample["translation"].count(self.letter) for sample in samples]
        """)
    )
    info = tmp_path / "counting-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: counting\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[ga_mt.metrics]\ncount = counting:Count\n")
    monkeypatch.syspath_prepend(tmp_path)
    scores = ga_mt.score(["banana"], "en-de", ["count", "count:n", "python:counting:Count"])
    assert [score.score for score in scores.values()] == [3, 2, 3]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("python:/lab/length.py:mismatch", "mismatch"),
        ("len=python:lab.length:mismatch", "len"),
        ("command:/env/bin/python -u /lab/bleurt.py --model big", "bleurt.py"),
        ("command:/usr/bin/env KEY=a.py /opt/scorer --key b", "scorer"),
        ("xl = Command:scorer --size=xl", "xl"),
        ("comet:Unbabel/wmt22-comet-da", "comet:Unbabel/wmt22-comet-da"),
    ],
)
def test_short_names(typed, name):
    assert short_name(typed) == name


def test_plug_ins_of_one_name_keep_their_own_scores(cli, write):
    for value, file in enumerate(("a.py", "b.py")):
        declared = "@ga_mt.metric(higher_is_better=True, scale=1, needs=[])"
        write(file, "import ga_mt", declared, f"def f(samples): return [{value}]", "bleu = f")
    code = "import json, sys", "DECLARED = dict(higher_is_better=True, scale=1, needs=[])"
    write("c.py", *code, "def judge(samples): return [int(sys.argv[1])]", SERVE)
    names = ["python:a.py:f", "python:b.py:f", "python:a.py:bleu"]
    commands = [f"command:{sys.executable} c.py {value}" for value in (2, 3)]
    scores = ga_mt.score(["Zug"], "en-de", names + commands)
    assert [score.score for score in scores.values()] == [0, 1, 0, 2, 3]
    assert list(scores)[:3] == names
    assert all(re.fullmatch(r"c\.py-\w{6}", name) for name in list(scores)[3:])
    with pytest.raises(ga_mt.GaMtError, match="two different metrics are called x"):
        ga_mt.score(["Zug"], "en-de", [f"x={command}" for command in commands])
