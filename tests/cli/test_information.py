import json
import math
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import torch
import transformers
from scipy.stats import zscore

import ga_mt
from ga_mt.settings import StrategyName


def lines_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_surprisal_gives_a_record_for_each_line(cli, tiny, write):
    path = write("text", "The night train leaves.", "", "Please keep the window closed.")
    command = ["surprisal", path, "--lm", tiny("gpt2"), "--exponent", 2, "--summary", "s.json"]
    first, blank, last = lines_of(cli(*command).out)
    assert (first["words"], blank["words"]) == (["The", "night", "train", "leaves."], [])
    assert first["measures"]["sl"] == pytest.approx(np.mean(np.square(first["bits"])))
    mean = np.mean(first["bits"] + last["bits"])
    assert last["measures"]["gv"] == pytest.approx(np.mean((last["bits"] - mean) ** 2))
    summary = json.loads(Path("s.json").read_text())
    assert summary["ttr"] == 8 / 9
    assert summary["documents"][0]["rhythm"]["period"] >= 2


def test_document_context_is_the_earlier_lines_of_the_same_document(cli, tiny, write):
    def bits(*lines, extra=()):
        out = cli("surprisal", write("text", *lines), "--lm", tiny("gpt2"), *extra).out
        return [record["bits"] for record in lines_of(out)]

    in_documents = ["--context", "document", "--documents", write("ids", "a", "a", "b")]
    one, two, three = bits("It rains.", "We stay.", "We stay.", extra=in_documents)
    joined, alone = bits("It rains. We stay.", "We stay.")
    assert one + two == pytest.approx(joined, abs=1e-3)
    assert three == pytest.approx(alone, abs=1e-3)
    assert "ids has 3 lines" in cli("surprisal", write("t", "a"), *in_documents).refusal()


def test_pseudo_surprisal_by_hand(cli, tiny, write):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny("masked"))
    network = transformers.AutoModelForMaskedLM.from_pretrained(tiny("masked"))
    words = ["Der", "Zugfahrt", "üblich"]
    pieces = [tokenizer(word, add_special_tokens=False).input_ids for word in words]
    ids, at, expected = tokenizer(" ".join(words)).input_ids, 1, []
    for own in pieces:
        end, nats = at + len(own), 0.0
        for place in range(at, end):
            row = torch.tensor([ids])
            row[0, place:end] = tokenizer.mask_token_id
            nats += network(row).logits[0, place].log_softmax(-1)[ids[place]].item()
        at = end
        expected.append(nats / -math.log(2))
    path = write("text", " ".join(words), "Der Zug " * 100)
    short, long = lines_of(cli("surprisal", path, "--lm", tiny("masked"), "-l", "de").out)
    assert max(map(len, pieces)) > 1
    assert (short["words"], short["bits"]) == (words, pytest.approx(expected, abs=1e-3))
    assert len(long["bits"]) == 200


def test_source_and_output_can_have_their_own_models(cli, example, tiny, records):
    models = ["--lm", tiny("masked"), "--source-lm", tiny("gpt2")]
    outcome = cli(*example.command, *models, "-o", "out")
    assert outcome.status == 0 and "warning" not in outcome.err
    assert "rough in English and German (see --lm)" in outcome.err
    cv = [
        [row["uniformity"][side]["measures"]["cv"] for row in records("out.run")]
        for side in ("source", "output")
    ]
    gap = np.abs(np.subtract(*zscore(cv, axis=1))).mean()
    summary = json.loads(Path("out.run/summary.json").read_text("utf-8"))
    assert summary["uniformity"]["cv"]["standardised_gap"] == pytest.approx(gap)
    assert f"CV is {np.mean(cv[1]):.2f}, and {np.mean(cv[0]):.2f} in the source" in outcome.err
    assert f"{gap:.4f}" in cli(*example.command, *models, "-o", "out", "--verbose").err
    for side, path, model in [("source", example.source, "gpt2"), ("output", "out", "masked")]:
        alone = lines_of(cli("surprisal", path, "--lm", tiny(model)).out)
        for row, expected in zip(records("out.run"), alone, strict=True):
            assert row["uniformity"][side]["bits"] == pytest.approx(expected["bits"], abs=1e-3)


def test_a_comparison_correlates_what_surprisal_measures(cli, example, tiny):
    def cv(path):
        out = cli("surprisal", path, "--lm", tiny("gpt2")).out
        return [record["measures"]["cv"] for record in lines_of(out)]

    command = ["compare", "-s", example.source, "-l", "en-de", "--lm", tiny("gpt2")]
    command += ["-r", example.reference, "-t", *example.systems, "--quality", "chrf"]
    found = json.loads(cli(*command, "--json", "--plots", "plots", "--profile", 2).out)
    ours = found["translations"]["a.de"]["by_segment"]["cv"]["correlation"]["r"]
    assert ours == pytest.approx(np.corrcoef(cv(example.source), cv(example.systems[0]))[0, 1])
    assert found["thresholds"][0]["segments"] == 5
    assert sorted(path.name for path in Path("plots").glob("[!.]*")) == [
        "profile-2.png",
        "thresholds.png",
    ]
    assert f"{ours:.2f} [" in cli(*command, "--plots", "plots", "--profile", 2).out
    Path("plots/profile-2.png").write_text("mine")
    assert "--overwrite" in cli(*command, "--plots", "plots", "--profile", 2).refusal()
    assert Path("plots/profile-2.png").read_text() == "mine"


def test_a_comparison_tests_machines_against_people_and_warns_once(cli, example, tiny, write):
    def twice(name, path):
        return write(name, *Path(path).read_text("utf-8").splitlines() * 2)

    command = ["compare", "-s", twice("s", example.source), "-l", "en-de", "--lm", tiny("gpt2")]
    command += ["-r", twice("human", example.reference), "-t", twice("mt", example.systems[0])]
    found, shown = json.loads(cli(*command, "--json").out), cli(*command)
    test = found["machines_against_people"]["by_segment"]["measures"]["cv"]["standardised_gap"]
    for side, name in [("people", "human"), ("machines", "mt")]:
        own = found["translations"][name]["by_segment"]["cv"]["standardised_gap"]
        assert test[side] == pytest.approx(own)
    assert f"{test['difference']:+.3f} [" in shown.out and "resamples lines" in shown.out
    assert found["unknown_languages"] == ["en", "de"] and shown.err.count("knows little") == 1


def test_the_uniformity_term_standardises_each_language(cli, example, tiny, write):
    source, text = example.sources[0], example.candidates[0][0]
    out = cli("surprisal", write("pair", source, text), "--lm", tiny("gpt2")).out
    source_cv, cv = (record["measures"]["cv"] for record in lines_of(out))
    settings = ga_mt.load_settings(uniformity_norms="en=0.5:0.2,de=0.4:0.1", lm=tiny("gpt2"))
    scores = ga_mt.score([text], "en-de", ["uniformity"], sources=[source], settings=settings)
    gap = (cv - 0.4) / 0.1 - (source_cv - 0.5) / 0.2
    assert scores["uniformity"].score == pytest.approx(-abs(gap), abs=1e-3)
    command = [*example.command, "--fitness", f"chrf=1,uniformity:{tiny('gpt2')}=0.1"]
    assert "has no norms for en-de" in cli(*command).err


def test_entropy_agrees_with_the_librarys_samples_and_with_typicality(cli, tiny, write):
    source, text = "The night train leaves.", "Der Nachtzug fährt."
    inputs = ["-s", write("s", source), "-t", write("t", text), "-l", "en-de"]
    [record] = lines_of(
        cli("entropy", *inputs, "--model", tiny("marian"), "--entropy-samples", 300).out
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny("marian"))
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(tiny("marian"))
    ids = tokenizer(source, return_tensors="pt").input_ids
    torch.manual_seed(0)
    drawn = network.generate(
        ids,
        **{"do_sample": True, "top_k": 0, "num_beams": 1, "num_return_sequences": 300},
        **{"output_scores": True, "return_dict_in_generate": True},
        max_new_tokens=32 + 3 * ids.shape[1],
    )
    steps = network.compute_transition_scores(drawn.sequences, drawn.scores, normalize_logits=True)
    is_end = drawn.sequences[:, 1:] == tokenizer.eos_token_id
    bits = (steps * (is_end.cumsum(1) - is_end.long() == 0)).sum(1) / -math.log(2)
    assert abs(record["total"]["entropy"] - bits.mean()) < 4 * bits.std() * math.sqrt(2 / 300)
    settings = ga_mt.load_settings(model=tiny("marian"), entropy_samples=300)
    scores = ga_mt.score([text], "en-de", ["typicality"], sources=[source], settings=settings)
    [place] = record["translations"].values()
    assert scores["typicality"].score == pytest.approx(-abs(place["total"]["z"]))


@pytest.mark.parametrize("strategy", get_args(StrategyName))
def test_every_strategy_seeds_translate_directly_and_through_files(cli, tiny, write, strategy):
    inputs = ["-s", write("s", "The night train leaves.", "", "It rains."), "-l", "en-de"]
    sampling = ["--model", tiny("marian"), "--strategy", strategy, "-n", 3, "--beam-size", 1]
    assert cli("sample", *inputs, *sampling, "-o", "c.txt", "--logprobs", "p").status == 0
    assert cli("sample", *inputs, *sampling, "-o", "c.jsonl").status == 0
    count = 1 if strategy == "greedy" else 3
    logprobs = [float(line) for line in Path("p").read_text().splitlines()]
    assert len(logprobs) == len(Path("c.txt").read_bytes().splitlines()) == 3 * count
    assert lines_of(Path("c.jsonl").read_text())[0]["candidates"][0]["logprob"] == logprobs[0] < 0
    translate = ["translate", *inputs, "--preset", "consensus"]
    direct = cli(*translate, *sampling)
    assert direct.status == 0
    assert cli(*translate, "--candidates", "c.jsonl").out == direct.out
    assert cli(*translate, "--candidates", "c.txt", "-n", count).out.count("\n") == 3
