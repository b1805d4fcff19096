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


def test_a_run_alone_gives_every_system_and_only_its_scored_texts_have_figures(
    cli, example, write, records
):
    assert cli(*example.command, "-r", example.reference, "-o", "out").status == 0
    rated = [(at + 1, s, 10 * at + n) for at in range(5) for n, s in enumerate("abc")]
    lines = ["segment,system,score", *(",".join(map(str, row)) for row in rated)]
    command = [
        "table",
        "-t",
        "out.run",
        "-l",
        "en-de",
        "--scores",
        f"MQM:lower={write('mqm', *lines)}",
    ]
    chrf, human = json.loads(cli(*command, "-m", "chrf", "--format", "json").out)["columns"]
    assert list(chrf["scores"]) == ["a", "b", "c", "reranked", "evolved"]
    references = [Path(example.reference).read_text("utf-8").splitlines()]
    for row, path in (("b", example.systems[1]), ("evolved", "out")):
        expected = sacrebleu.corpus_chrf(Path(path).read_text("utf-8").splitlines(), references)
        assert chrf["scores"][row] == pytest.approx(expected.score)
    done = records("out.run")
    picked = [[n for n, s in enumerate("abc") if r["systems"][s] == r["reranked"]] for r in done]
    reranked = pytest.approx(20 + sum(sum(own) / len(own) for own in picked) / 5)
    assert human["scores"] == {"a": 20, "b": 21, "c": 22, "reranked": reranked, "evolved": None}
    edited = [r["index"] + 1 for r in done if r["output"] not in r["systems"].values()]
    text = cli(*command).out
    assert "**20.00**" in text and "n/a" in text
    assert f"evolved has no score for {len(edited)} of its texts" in text
    write("mqm", *lines, *(f"{number},evolved,0" for number in edited))
    assert "n/a" not in cli(*command).out
    assert "would overwrite" in cli(*command, "-o", "mqm", "--overwrite").refusal()
    named = cli("table", "-t", "Ours=out.run", "-l", "en-de", "-m", "chrf", "--format", "json")
    assert list(json.loads(named.out)["columns"][0]["scores"]) == ["Ours"]


def test_stored_scores_are_compared_on_the_segments_that_all_have(write):
    lines = [f"{n} base {n}" for n in range(1, 25)] + [f"{n} best {n + 5}" for n in range(2, 25, 2)]
    scores = {"ESA": write("esa.txt", *lines)}
    made = table({"base": SYSTEMS["poor"], "best": REFERENCES}, [], scores=scores, domains=DOMAINS)
    news, speech, whole = made.columns
    assert (whole.segments, whole.scores) == (12, {"base": 13, "best": 18})
    assert news.p["best"] < 0.05 and speech.scores == {"base": None, "best": None}
    assert "n/a" in made.latex()
    with pytest.raises(InputError, match="no segment has a score for all of base, best"):
        table(SYSTEMS, scores={"ESA": write("apart.txt", "1 base 1", "2 best 1")})


def test_an_earlier_releases_run_has_no_systems_to_list(cli):
    run = Path(__file__).parents[1] / "released" / "format2" / "translate"
    outcome = cli("table", "-t", run, "-l", "en-de", "-m", "chrf", "--format", "json")
    assert list(json.loads(outcome.out)["columns"][0]["scores"]) == ["first", "reranked", "evolved"]
    assert "has no sound copy of a, b, c" in outcome.err


def test_too_few_sources_are_refused_before_the_scores_are_read(write):
    with pytest.raises(InputError, match="sources has 1 strings for 24 segments"):
        table(SYSTEMS, sources=["One."], scores={"ESA": write("esa.txt", "1 base 1")})
