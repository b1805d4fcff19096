import json
from pathlib import Path

import pytest

import ga_mt

PUBLISHED = {
    "Unbabel/wmt22-comet-da": {},
    "Unbabel/wmt22-cometkiwi-da": {"kind": "UnifiedMetric", "input_segments": ["mt", "src"]},
    "Unbabel/wmt20-comet-da": {},
    "Unbabel/wmt20-comet-qe-da": {"kind": "ReferencelessRegression"},
    "Unbabel/unite-mup": {"kind": "UnifiedMetric"},
}
TRANSFORMERS = {
    "Qwen/Qwen2.5-0.5B": "chat",
    "google/metricx-24-hybrid-xl-v2p6-bfloat16": "metricx",
    "HuggingFaceTB/SmolLM2-135M": "gpt2",
    "Helsinki-NLP/opus-mt-en-de": "marian",
    "FacebookAI/xlm-roberta-base": "masked",
    "google-bert/bert-base-multilingual-cased": "bert",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "xlmr",
}


@pytest.mark.parametrize("preset", ["light", "qe", "comet", "paper"])
def test_a_preset_runs_with_local_models(cli, example, tiny, tiny_comet, records, preset):
    comets = PUBLISHED if preset in ("comet", "paper") else {}
    local = {name: tiny_comet(**options) for name, options in comets.items()}
    local |= {name: str(tiny(kind)) for name, kind in TRANSFORMERS.items()}
    outcome = cli(
        *["translate", "-s", example.source, "-l", "en-de", "-o", "out", "--preset", preset],
        *["--replace-model", ",".join(f"{name}={path}" for name, path in local.items())],
        *["-n", 4, "--beam-size", 1, "--population", 8, "--generations", 2],
    )
    assert outcome.status == 0
    for row in records("out.run"):
        assert row["fitness"] >= row["reranked_fitness"]
        assert row["output"] and row["uniformity"]
        assert row["held_out"] or row["output"] == row["reranked"]
    assert set(json.loads(Path("out.run/run.json").read_bytes())["models"]) <= set(local.values())
    assert "Unbabel" not in outcome.err


def test_a_fitness_of_ones_own_drops_only_the_trust_that_was_part_of_the_presets():
    assert ga_mt.load_settings("qe", fitness="chrf").trust == ga_mt.load_settings("qe").trust
    assert (
        ga_mt.load_settings("qe").trust and not ga_mt.load_settings("comet", fitness="chrf").trust
    )


def test_a_run_without_trust_says_so_once_and_only_where_systems_vote(cli, example, tiny):
    def mentions(*more):
        outcome = cli(*example.command, "--generations", 0, *more)
        assert outcome.status == 0 and "--preset qe" not in outcome.out
        return outcome.err.count("--preset qe")

    assert mentions() == 1
    assert mentions("--trust", f"metricx-qe:{tiny('metricx')}") == 0
    assert mentions("--system-weights", "a=2") == 0
    assert mentions("--pseudo-references", example.reference) == 0


def unless_refused(work):
    try:
        return work()
    except ga_mt.GaMtError as error:
        if any(
            cause in str(error)
            for cause in ("refuses access", "is gated", "offline", "unbabel-comet")
        ):
            pytest.skip(str(error))
        raise


@pytest.mark.hub
@pytest.mark.parametrize(
    "name",
    [
        *(f"comet:{name}" for name in PUBLISHED),
        *["fluency:Qwen/Qwen2.5-0.5B", "logprob", "fluency", "bertscore", "embedding-source"],
        *["metricx", "metricx-qe:google/metricx-24-hybrid-xl-v2p6-bfloat16"],
    ],
)
def test_a_published_model_prefers_a_translation_to_nonsense(name):
    texts = ["Die Brücke ist heute gesperrt.", "Löffel grün ohne ohne Mittwoch der."]
    sources, references = ["The bridge is closed today."] * 2, [["Heute ist die Brücke zu."]] * 2
    scores = unless_refused(
        lambda: ga_mt.score(texts, "en-de", [name], sources=sources, references=references)
    )
    good, bad = scores[name].segments
    assert good < bad if name.startswith("metricx") else good > bad


@pytest.mark.hub
def test_t5_small_translates():
    settings = ga_mt.load_settings("consensus", model="google-t5/t5-small", n=6)
    run = unless_refused(
        lambda: ga_mt.translate(["The house is small."], "en-de", settings=settings)
    )
    assert run.outputs == ["Das Haus ist klein."]
