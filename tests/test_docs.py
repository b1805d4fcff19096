"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from tests.evolution.test_llm_operators import QE
from tests.mock_server import completion

ROOT = Path(__file__).parents[1]
PAGES = [
    *ROOT.glob("*.md"),
    *(page for name in ("docs", "experiments") for page in (ROOT / name).rglob("*.md")),
    *(ROOT / name / "README.md" for name in ("dictionaries", "metrics")),
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert not broken


def test_the_python_example(tiny):
    [code] = blocks("docs/python.md", "python")
    code = code.replace("google-t5/t5-small", tiny("t5"))
    code = code.replace("HuggingFaceTB/SmolLM2-135M", tiny("gpt2"))
    names = {}
    exec(code, names)
    assert len(names["run"].outputs) == 2 and all(names["candidates"])
    assert names["record"]["words"] == names["run"].outputs[-1].split()


def test_the_guide_to_operators(cli, records):
    Path("examples").symlink_to(ROOT / "examples")
    mine, *additions, program, _ = blocks("docs/operators.md", "python")
    Path("mine.py").write_text("\n".join([mine, *additions]), "utf-8")
    first, report, last, _ = (
        "".join(blocks("docs/operators.md", "sh")).replace("\\\n", "").splitlines()
    )
    assert cli(*shlex.split(first)[1:]).status == 0
    operators = [edit["operator"] for row in records("out/plain.de.run") for edit in row["edits"]]
    assert "drop_filler" in operators
    assert " halt" not in Path("out/plain.de").read_text("utf-8")
    assert cli(*shlex.split(report)[1:]).status == 0
    assert cli(*shlex.split(last)[1:]).out == "Das ist so.\nWir nehmen morgen den Zug.\n"
    names = {}
    exec(Path("mine.py").read_text("utf-8") + program.replace("from mine import", "#"), names)
    assert names["run"].outputs == ["Das ist so."]


@pytest.mark.parametrize("page", ["docs/combine.md", "docs/test-a-metric.md"])
def test_commands_that_download_nothing(cli, page):
    Path("examples").symlink_to(ROOT / "examples")
    commands = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    commands = [c for c in commands if "embedding" not in c and " review " not in c]
    assert commands
    for command in commands:
        words = shlex.split(command)[1:]
        expanded = [p for w in words for p in (sorted(Path().glob(w)) if "*" in w else [w])]
        outcome = cli(*expanded)
        assert outcome.status == 0, outcome.err


def test_the_command_for_an_llm(cli, example, server, write):
    """A mock stands for the model, and a plug-in that prefers its word for MetricX."""
    text = example.candidates[0][0]
    server.answer = lambda body: completion(f"Nun, {text[0].lower()}{text[1:]}")
    write("qe.py", QE.replace('"Bank" not in text and "Sparkasse" not in', '"Nun" in'))
    command = blocks("docs/operators.md", "sh")[-1].replace("\\\n", "")
    for old, new in {
        "source.en": example.source,
        "systems/*.de": shlex.join(map(str, example.systems)),
        "metricx-qe": "python:qe.py:qe",
        "http://127.0.0.1:8080/v1": server.url,
    }.items():
        command = command.replace(old, str(new))
    assert cli(*shlex.split(command)[1:], "--preset", "consensus").status == 0
    assert Path("out.de").read_text("utf-8").startswith("Nun, ")
