"""A paper's table agrees with sacrebleu, and keeps names as text."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
import sacrebleu
from sacrebleu.significance import PairedTest

import ga_mt
from ga_mt.errors import InputError

HOSTILE = [r"\input{/no} 50% & $x_1^2$ #1 ~", '[a] *b* <i>|`c`\n\n"d" -- e', "Dvořák ą 中文 Я 🙂"]


def sentences(count=24):
    generator = random.Random(0)
    words = [f"{a}{b}{c}" for a in "bdfgklmprst" for b in "aeiou" for c in ("n", "st", "ch", "m")]
    return [" ".join(generator.sample(words, 9)) for _ in range(count)]


def damaged(rate, seed):
    generator = random.Random(seed)
    return [
        " ".join("x" if generator.random() < rate else word for word in text.split())
        for text in sentences()
    ]


REFERENCES = sentences()
SYSTEMS = {"poor": damaged(0.6, 1), "base": damaged(0.3, 2), "near": damaged(0.27, 3)}
SYSTEMS["best"] = damaged(0.05, 4)
DOMAINS = ["canary", *["news", "speech"] * 11, "news"]


def table(systems, metrics=("ter",), **options):
    return ga_mt.table(systems, "en-de", metrics, references=[[r] for r in REFERENCES], **options)


def test_figures_and_p_values_equal_sacrebleus(monkeypatch):
    monkeypatch.delenv("SACREBLEU_SEED", raising=False)
    found = table(SYSTEMS, ["bleu", "chrf", "ter"], baseline="base", domains=DOMAINS)
    assert [column.group for column in found.columns[::3]] == ["news", "speech", "all"]
    metrics = {"bleu": sacrebleu.BLEU, "chrf": sacrebleu.CHRF, "ter": sacrebleu.TER}
    for column in (found.columns[at] for at in (0, 4, 8)):
        own = [at for at, domain in enumerate(DOMAINS) if column.group in (domain, "all")]
        names = ["base", "poor", "near"]
        texts = [(name, [SYSTEMS[name][at] for at in own]) for name in names]
        metric = metrics[column.metric](references=[[REFERENCES[at] for at in own]])
        _, results = PairedTest(texts, {column.metric: metric}, None, test_type="bs")()
        for name, result in zip(names, list(results.values())[1], strict=True):
            assert column.scores[name] == pytest.approx(result.score)
            assert column.p.get(name) == result.p_value


def test_bold_and_marks_follow_the_metrics_direction():
    text = table(SYSTEMS | {"copy": SYSTEMS["base"]}, baseline="base").markdown()
    cells = dict(line.replace(" ", "").strip("|").split("|") for line in text.splitlines()[2:7])
    marks = {name: cell.translate(dict.fromkeys(b"0123456789.")) for name, cell in cells.items()}
    assert marks == {"poor": "‡", "base": "", "near": "†", "best": "****†", "copy": ""}
    assert r"ter: nrefs:1\|case:lc" in text


def test_names_stay_text_in_markdown():
    lines = table(dict(zip(HOSTILE, SYSTEMS.values(), strict=False))).markdown().splitlines()
    assert lines[3].startswith(r'| \[a\] \*b\* \<i\>\|\`c\`  "d" -- e') and lines[5] == ""


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(tmp_path):
    if subprocess.run(["kpsewhich", "booktabs.sty"], capture_output=True, check=False).returncode:
        pytest.skip("needs LaTeX's booktabs")
    made = table(dict(zip(HOSTILE, SYSTEMS.values(), strict=False)), domains=DOMAINS, name="%_}")
    start = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{made.latex()}\\end{{document}}\n", "utf-8")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, input=b"", capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")


def test_test_sets_stand_side_by_side(cli, write):
    for name, part in (("one", slice(12)), ("two", slice(12, 24))):
        write(f"{name}.ref", *REFERENCES[part])
        write(f"{name}.base.de", *SYSTEMS["base"][part])
        write(f"{name}.n=5", *SYSTEMS["best"][part])
    rows = ["-t", "{set}.base.de", "n=5={set}.n=5", "-r", "{set}.ref", "--sets", "one", "two"]
    assert cli("table", *rows, "-l", "en-de", "-m", "ter", "-o", "t.json").status == 0
    _, second = json.loads(Path("t.json").read_text())["columns"]
    expected = sacrebleu.corpus_ter(SYSTEMS["best"][12:], [REFERENCES[12:]]).score
    assert (second["group"], list(second["scores"])) == ("two", ["base", "n=5"])
    assert second["scores"]["n=5"] == pytest.approx(expected)
    with pytest.raises(InputError, match="one table has the rows"):
        table({"a": REFERENCES}, name="x").beside(table({"b": REFERENCES}, name="y"))


def test_xml_has_the_domains_and_the_rows(cli, write):
    def part(tag, text, extra=""):
        return f'<{tag} {extra}><p><seg id="1">{text}</seg></p></{tag}>'

    documents = [
        f'<doc id="{at}" domain="{domain}">'
        + part("src", f"Source {at}", 'lang="en"')
        + part("ref", REFERENCES[at], 'lang="de"')
        + "".join(part("hyp", own[at], f'system="{name}"') for name, own in SYSTEMS.items())
        + "</doc>"
        for at, domain in enumerate(DOMAINS)
    ]
    write("all.xml", "<dataset>", *documents, "</dataset>")
    command = ["table", "-l", "en-de", "-m", "ter", "--domains", "-t", "base=all.xml"]
    expected = table({name: SYSTEMS[name] for name in ("base", "best")}, domains=DOMAINS)
    assert cli(*command, "best=all.xml").out == expected.markdown()
    assert "choose one with -t NAME=FILE" in cli(*command, "mine=all.xml").refusal()


def test_misaligned_rows_are_refused(cli, write):
    command = ["table", "-l", "en-de", "-m", "ter", "-r", write("ref", *REFERENCES), "-t"]
    base = write("base", *SYSTEMS["base"])
    assert "short has 23 lines" in cli(*command, base, write("short", *REFERENCES[1:])).refusal()
    slipped = write("late", *REFERENCES[:6], *REFERENCES[7:], "a stray line")
    assert (
        "row late is misaligned"
        in cli(*command, base, write("good", *SYSTEMS["best"]), slipped).refusal()
    )
    assert "two rows are named 'base'" in cli(*command, base, base).refusal()
    assert "none of the rows" in cli(*command, base, "--baseline", "x").refusal()
    assert "docs has 1 lines" in cli(*command, base, "--domains", write("docs", "a\t1")).refusal()
    for name, source in (("a", "Yes."), ("b", "No.")):
        ga_mt.translate(
            [source], "en-de", candidates=[["Ja."]], settings=ga_mt.Settings(), run_dir=name
        )
    outcome = cli("table", "-l", "en-de", "-m", "ter", "-r", write("r", "Ja."), "-t", "a", "b")
    assert "b: segment 1 has another source than in a" in outcome.refusal()


@pytest.mark.parametrize("command", ["table", "score"])
def test_a_system_is_taken_by_name_from_json_lines(cli, write, command):
    def scored(*rows):
        return cli(command, "-l", "en-de", "-m", "chrf", "-r", write("r", *REFERENCES), "-t", *rows)

    records = [{"candidates": {s: own[at] for s, own in SYSTEMS.items()}} for at in range(24)]
    write("all.jsonl", *map(json.dumps, records))
    apart = scored(*(f"{name}={write(name, *SYSTEMS[name])}" for name in ("best", "base")))
    assert apart.out and scored("best=all.jsonl", "base=all.jsonl").out == apart.out
    for row in ("all.jsonl", "bets=all.jsonl"):
        assert "all.jsonl holds the systems 'poor', 'base', " in scored(row).refusal()
    # The row is named after the file, and so are the candidates that the run was given.
    pairs = zip(SYSTEMS["best"], SYSTEMS["base"], strict=True)
    write("best.jsonl", *(json.dumps({"output": a, "candidates": [b]}) for a, b in pairs))
    assert scored("best=best.jsonl", "base=base").out == apart.out
