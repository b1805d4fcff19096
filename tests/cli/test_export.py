import csv
import gzip
import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
import sacrebleu
from pyarrow import parquet

import ga_mt

RELEASED = Path(__file__).parents[1] / "released"
SOURCE = "The night train leaves an hour later today."
GOOD = "Der Nachtzug fährt heute eine Stunde später."
NEAR = "Der Nachtzug fährt heute eine Stunde später ab."
POOR = "Die nächtliche Bahn verlässt uns am Tage danach."


def translated(pools, sources=None, settings=None, **arguments):
    settings = ga_mt.load_settings("consensus", **{"generations": 0, **(settings or {})})
    sources = sources or [SOURCE] * len(pools)
    return ga_mt.translate(sources, "en-de", candidates=pools, settings=settings, **arguments)


def test_only_a_clear_gap_gives_a_pair_and_a_blank_segment_nothing():
    pools = [[POOR, GOOD, GOOD, GOOD, NEAR], [GOOD, GOOD, NEAR], [GOOD], [""], [GOOD]]
    run = translated(pools, [SOURCE] * 4 + [" "], {"guards": False})
    [pair] = ga_mt.export(run, "preferences")
    assert (pair["chosen"], pair["rejected"]) == (GOOD, POOR)
    assert SOURCE in pair["prompt"] and "English to German" in pair["prompt"]
    assert [p["rejected"] for p in ga_mt.export(run, "preferences", margin=0)] == [POOR, NEAR]
    assert [row["completion"] for row in ga_mt.export(run, "completions")] == [GOOD] * 3
    assert [row["index"] for row in ga_mt.export(run, "nbest")] == [0, 1, 2]


def test_a_record_keeps_the_best_texts_and_the_least_trusted():
    texts = [f"{GOOD[:-1]}{' ab' * (n % 4)}{' so' * (n // 4)}." for n in range(16)]
    pool = [ga_mt.Candidate(t, quality=0.1 if n == 15 else 0.8) for n, t in enumerate(texts)]
    run = translated([pool], settings={"trust": "given", "guards": False})
    kept = run.results[0].nbest
    assert len(kept) == 11 and kept[0]["text"] == run.outputs[0]
    # One outlier among 16 lies 16 / sqrt(15) standard deviations from the others.
    assert kept[-1]["trust"] == pytest.approx(-16 / 15**0.5, abs=0.02)
    assert [pair["rejected"] for pair in ga_mt.export(run, "preferences")] == [texts[15]]


def test_the_scores_are_sacrebleus():
    pool = [POOR, GOOD, GOOD, NEAR]
    [row] = ga_mt.export(translated([pool]), "nbest", n=2)
    assert [entry["text"] for entry in row["candidates"]] == [GOOD, NEAR]
    for entry in row["candidates"]:
        scores = [sacrebleu.sentence_chrf(entry["text"], [other]).score for other in pool]
        assert entry["scores"]["chrf"] == pytest.approx(sum(scores) / 4)


def test_a_text_below_the_floor_costs_no_score():
    seen = []

    @ga_mt.metric(higher_is_better=True, scale=1, needs=["source"])
    def costly(samples):
        seen.extend(sample["translation"] for sample in samples)
        return [0.5] * len(samples)

    run = translated([[GOOD, GOOD, POOR]], settings={"fitness": {costly: 1}})
    best, other = run.results[0].nbest
    assert POOR not in seen and list(best["scores"].values()) == [0.5]
    assert (other["text"], other["fitness"], *other["scores"].values()) == (POOR, None, None)


def test_the_prompt_is_the_runs_unless_one_is_given():
    settings = {"prompt": "{context}|{source}|{target_language}"}
    run = translated([[GOOD]] * 3, ["A {context}.", "B.", "C."], settings, documents=list("xxy"))
    prompts = [row["prompt"] for row in ga_mt.export(run, "completions")]
    assert prompts == ["|A {context}.|German", "A {context}.|B.|German", "|C.|German"]
    assert next(ga_mt.export(run, "completions", prompt="{source}="))["prompt"] == "A {context}.="
    with pytest.raises(ga_mt.InputError, match="source"):
        ga_mt.export(run, "completions", prompt="Translate.")


@pytest.mark.parametrize(
    ("template", "ending", "gap"),
    [
        (None, "today.\n", ""),
        ("{source}", "today.\n", ""),
        ("{source} German:", "German:", " "),
        ("{source} German: ", "German:", " "),
        ("{source}\t", "today.", "\t"),
        ("{source}\nGerman:\n", "German:\n", ""),
    ],
)
def test_no_token_spans_prompt_and_answer(template, ending, gap):
    from tokenizers.pre_tokenizers import ByteLevel

    def pieces(text):
        return [piece for piece, _ in ByteLevel(add_prefix_space=False).pre_tokenize_str(text)]

    run = translated([[GOOD, GOOD, GOOD, POOR]], [f"{SOURCE} "], {"guards": False})
    [row] = ga_mt.export(run, "completions", prompt=template)
    [pair] = ga_mt.export(run, "preferences", prompt=template)
    assert pair == {"prompt": row["prompt"], "chosen": gap + GOOD, "rejected": gap + POOR}
    assert row["prompt"].endswith(ending) and row["completion"] == gap + GOOD
    assert pieces(row["prompt"] + gap + GOOD) == pieces(row["prompt"]) + pieces(gap + GOOD)


def test_messages_are_the_turns_that_a_chat_model_sees(cli):
    settings = {"prompt": "{source}", "system_prompt": "Into {target_language}.", "guards": False}
    translated([[GOOD, GOOD, GOOD, POOR]], settings=settings, run_dir="run")
    assert json.loads(cli("export", "run", "--as", "preferences", "--messages").out) == {
        "prompt": [
            {"role": "system", "content": "Into German."},
            {"role": "user", "content": SOURCE},
        ],
        "chosen": [{"role": "assistant", "content": GOOD}],
        "rejected": [{"role": "assistant", "content": POOR}],
        "chat_template_kwargs": {"enable_thinking": False},
    }
    [row] = ga_mt.export(translated([[GOOD]]), "completions", messages=True)
    assert [turn["role"] for turn in row["prompt"] + row["completion"]] == ["user", "assistant"]
    assert "not for nbest" in cli("export", "run", "--as", "nbest", "--messages").refusal()


SEGMENTS = SOURCE, "Tea is served."
SOURCE_FILES = {
    "txt": "\n".join(SEGMENTS),
    "jsonl": "\n".join(json.dumps({"source": text}) for text in SEGMENTS),
    "wmt.jsonl": json.dumps(
        {"doc_id": "d", "src_lang": "en", "tgt_lang": "de", "src_text": "\n\n".join(SEGMENTS)}
    ),
    "xml": '<dataset id="t"><doc id="d"><src lang="en"><p><seg id="1">{}</seg>\n'
    '<seg id="2">{}</seg></p></src></doc></dataset>'.format(*SEGMENTS),
}


@pytest.mark.parametrize("ending", SOURCE_FILES)
@pytest.mark.parametrize("folder", [None, "elsewhere/run"])
def test_an_edited_output_is_exported_as_edited(cli, write, ending, folder):
    output, tea, mine = Path(f"out.{ending}"), "Es gibt Tee.", 'Es gibt "Tee" & Gebäck.'
    inputs = "-s", write(f"in.{ending}", SOURCE_FILES[ending]), "--candidates"
    flags = "-l", "en-de", "--preset", "consensus", *(["--run-dir", folder] if folder else [])
    assert cli("translate", *inputs, write("a.de", GOOD, tea), *flags, "-o", output).status == 0
    escaped = {"txt": mine, "xml": mine.replace("&", "&amp;")}.get(ending, json.dumps(mine)[1:-1])
    text = output.read_text("utf-8").replace(tea, escaped)
    output.write_text(text, "utf-8-sig", newline="\r\n")
    run = folder or output
    assert [row["completion"] for row in ga_mt.export(run, "completions")] == [GOOD, mine]
    [pair] = ga_mt.export(run, "preferences")
    assert (pair["chosen"], pair["rejected"]) == (mine, tea)
    *_, last = ga_mt.export(run, "nbest")
    assert [entry["text"] for entry in last["candidates"]] == [mine, tea]
    for damaged in (f"Title\n{text}", text[: text.index(GOOD) + len(GOOD)]):
        output.write_text(damaged, "utf-8")
        assert f"{output}, line" in cli("export", run, "--as", "completions").refusal()


def test_a_blanked_line_gives_no_row_and_a_foreign_file_is_no_edit(cli, example):
    cli(*example.command, "-o", "out.gz")
    _, *rest = cli(*example.command, "--run-dir", "text.run").out.splitlines()
    Path("out.gz").write_bytes(gzip.compress("\n".join(["", *rest]).encode()))
    assert [row["completion"] for row in ga_mt.export("out.gz.run", "completions")] == rest
    Path("text").write_bytes(example.source.read_bytes())
    assert [row["completion"] for row in ga_mt.export("text.run", "completions")][1:] == rest


def test_the_csv_keeps_quotes_and_line_breaks(cli):
    source, reference = 'He said "no",\rand\nleft.', '"Nein",\r\nsagte\u2028er.'
    pools, settings = [[GOOD, GOOD, GOOD, POOR]] * 2, {"guards": False}
    translated(pools, [source, SOURCE], settings, references=[[reference], [""]], run_dir="run")
    assert cli("export", "run", "--as", "ranking", "-o", "r.csv").status == 0
    with Path("r.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows == [{"src": source, "pos": GOOD, "neg": POOR, "ref": reference}]


def test_nothing_is_overwritten_and_bad_requests_are_refused(cli, example):
    assert cli(*example.command, "-o", "out.de").status == 0
    command = "export", "out.de", "--as", "completions", "-o"
    assert cli(*command, "c.jsonl").status == cli(*command, "c.jsonl").status == 0
    Path("c.jsonl").write_text("edited")
    assert "was edited" in cli(*command, "c.jsonl").refusal()
    Path("mine.txt").write_text("mine")
    assert "--overwrite" in cli(*command, "mine.txt").refusal()
    assert (Path("c.jsonl").read_text(), Path("mine.txt").read_text()) == ("edited", "mine")
    assert cli(*command, "c.jsonl", "--overwrite").status == 0
    assert "overwrite an input" in cli(*command, "out.de").refusal()
    assert "is for nbest" in cli(*command, "x", "-n", 2).refusal()
    assert "needs references" in cli("export", "out.de", "--as", "ranking").refusal()
    assert "from 1 to 10" in cli("export", "out.de", "--as", "nbest", "-n", 11).refusal()

    records = Path("out.de.run/segments.jsonl")
    first, *rest = records.read_bytes().splitlines(keepends=True)
    records.write_bytes(first.replace(b'"failed": null', b'"failed": "why"') + b"".join(rest))
    outcome = cli(*command, "-")
    assert len(outcome.out.splitlines()) == len(rest) and "1 failed" in outcome.err
    records.write_bytes(b"".join(rest))
    assert "lacks 1 of" in cli(*command, "-").refusal()


def test_shards_export_the_bytes_of_a_whole_run(cli, example):
    cli(*example.command, "-o", "whole")
    for shard in "12":
        cli(*example.command, "--shard", f"{shard}/2", "-o", shard)
    cli("merge", "1", "2", "-o", "merged")
    whole, merged = (cli("export", run, "--as", "nbest").out for run in ("whole", "merged"))
    firsts = [json.loads(line)["candidates"][0]["text"] for line in whole.splitlines()]
    assert whole == merged and firsts == Path("whole").read_text("utf-8").splitlines()


@pytest.mark.parametrize("release", ["format1", "format2"])
def test_an_earlier_release_exports_what_it_has(cli, release):
    run = RELEASED / release / "translate"
    outputs = [line for line in run.with_suffix(".de").read_text("utf-8").splitlines() if line]
    assert [row["completion"] for row in ga_mt.export(run, "completions")] == outputs
    outcome = cli("export", run, "--as", "nbest")
    assert len(outcome.out.splitlines()) == len(outputs)
    assert "lacks the other candidates" in outcome.err


@ga_mt.metric(higher_is_better=False, scale=25, needs=["source"])
def errors(samples):
    return [float(len(sample["translation"])) for sample in samples]


def indices(run, **options):
    return [row["index"] for row in ga_mt.export(run, scores=True, **options)]


def test_the_trusted_metrics_own_score_filters_and_lower_may_be_better(caplog):
    texts = [POOR, GOOD, NEAR, "Der Nachtzug fährt heute später."]
    sources = [SOURCE, f"{SOURCE[:-1]}!", SOURCE.lower(), f" {SOURCE}"]
    run = translated([[text] for text in texts], sources, {"trust": errors, "guards": False})
    rows = list(ga_mt.export(run, scores=True))
    assert [row["scores"]["errors"] for row in rows] == list(map(len, texts))
    assert rows[1]["translation"] == {"en": sources[1], "de": GOOD}
    with caplog.at_level("INFO", "ga_mt"):
        assert indices(run, keep=0.5) == indices(run, min_score=len(GOOD)) == [1, 3]
    assert "2 of 4 rows by errors" in caplog.text and "lower is better" in caplog.text
    assert indices(run, unique=True) == [1, 2, 3]
    assert indices(run, unique=True, keep=0.3, kind="completions") == [3]
    assert indices(run, keep=0.5, by="chrF") == [0, 1]
    for bad in ({"keep": 50}, {"keep": 0}, {"by": "chrf"}, {"keep": 1, "by": "ter"}):
        with pytest.raises(ga_mt.InputError):
            ga_mt.export(run, **bad)


def test_a_paragraph_has_the_mean_of_its_sentences_scores():
    settings = {"trust": errors, "generations": 1}
    run = translated([[f"{GOOD} Es gibt Tee."] * 2], [" ".join(SEGMENTS)], settings)
    assert run.results[0].quality == {"errors": (len(GOOD) + len("Es gibt Tee.")) / 2}


@pytest.mark.parametrize(("trust", "best"), [("given", 0), ("given:lower", 1), (None, 2)])
def test_without_a_trusted_metric_given_scores_or_the_fitness_decide(trust, best):
    pairs = (POOR, 0.9), (NEAR, 0.1), (GOOD, 0.5)
    pools = [[ga_mt.Candidate(text, quality=q) for text in (GOOD, other)] for other, q in pairs]
    assert indices(translated(pools, settings={"trust": trust}), keep=0.3) == [best]


def test_a_parallel_corpus_is_two_files_that_stay_in_line(cli):
    translated([[GOOD], [""], ["Es gibt\nTee."]], [SOURCE, "No.", "Tea\u2028now."], run_dir="run")
    for name in ("corpus", "corpus.de"):
        assert cli("export", "run", "--scores", "-o", name).status == 0
        assert Path("corpus.en").read_text("utf-8") == f"{SOURCE}\nTea now.\n"
        assert Path("corpus.de").read_text("utf-8") == f"{GOOD}\nEs gibt Tee.\n"
    assert [
        json.loads(r)["index"] for r in Path("corpus.scores.jsonl").read_bytes().splitlines()
    ] == [0, 2]
    Path("mine.de.gz").write_text("mine")
    assert "--overwrite" in cli("export", "run", "-o", "mine.gz").refusal()
    assert not Path("mine.en.gz").exists()


def test_parquet_goes_in_and_out(cli):
    rows = [{"translation": {"de": NEAR, "en": SOURCE}, "id": 7}] * 2
    parquet.write_table(pa.Table.from_pylist(rows), "in.parquet")
    parquet.write_table(pa.table({"candidates": [[GOOD, GOOD, GOOD, POOR]] * 2}), "c.parquet")
    inputs = "-s", "in.parquet", "--candidates", "c.parquet", "-l", "en-de", "--no-guards"
    assert cli("translate", *inputs, "--preset", "consensus", "-o", "out.parquet").status == 0
    assert parquet.read_table("out.parquet").to_pylist() == [row | {"output": GOOD} for row in rows]
    for kind in ("parallel", "preferences", "nbest"):
        assert cli("export", "out.parquet", "--as", kind, "--scores", "-o", "e.parquet").status == 0
        expected = list(ga_mt.export("out.parquet", kind, scores=True))
        assert len(expected) == 2 and parquet.read_table("e.parquet").to_pylist() == expected
    table = cli("export", "out.parquet", "--as", "ranking", "--scores").out.splitlines()
    *_, row = csv.DictReader(table)
    assert (row["ref"], row["index"]) == (NEAR, "1") and 1 < float(row["chrf"]) < 100
    Path("in.parquet").write_bytes(Path("in.parquet").read_bytes()[:-9])
    assert "in.parquet: cannot be read" in cli("translate", *inputs).refusal()


def test_a_run_is_exported_while_it_goes_on(cli, caplog):
    early = []

    def look(generation):
        if generation.index == 1 and not early:
            early.append(ga_mt.export("run", "completions"))

    translated(
        [[GOOD, NEAR, POOR]] * 3, None, {"generations": 1}, run_dir="run", on_generation=look
    )
    assert list(early[0]) == list(ga_mt.export("run", "completions"))[:2]
    assert "2 of 3 segments are done" in caplog.text


def test_no_model_library_is_imported():
    code = (
        "import sys, ga_mt; assert list(ga_mt.export(sys.argv[1], 'completions'));"
        "assert not {'torch', 'transformers', 'ray'} & set(sys.modules)"
    )
    folder = RELEASED / "format2" / "translate"
    subprocess.run([sys.executable, "-c", code, folder], check=True, cwd=RELEASED.parents[1])
