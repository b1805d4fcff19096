import re

import pytest
import safetensors.torch
import transformers as hf

import ga_mt
from metrics import metricx, serving
from tests import tiny_models
from tests.metrics.test_built_in_metricx import REFERENCES, SOURCES, TRANSLATIONS, one_by_one


@pytest.fixture(scope="module")
def folder(tiny):
    return tiny("metricx")


def options(folder, version=24):
    return ["--model", str(folder), "--tokenizer", str(folder), "--version", str(version)]


@pytest.mark.parametrize(
    ("version", "flags", "template", "limit"),
    [
        (24, [], "source: {0} candidate: {1} reference: {2}", 1536),
        (23, [], "candidate: {1} reference: {2}", 1024),
        (23, ["--qe"], "candidate: {1} source: {0}", 1024),
    ],
)
def test_scores_equal_a_plain_computation(plugin, folder, caplog, version, flags, template, limit):
    name = plugin("metricx", *options(folder, version), *flags)
    [result] = ga_mt.score(
        TRANSLATIONS,
        "en-de",
        [name],
        sources=SOURCES if "{0}" in template else None,
        references=[[text] for text in REFERENCES] if "{2}" in template else None,
    ).values()
    expected = one_by_one(folder, map(template.format, SOURCES, TRANSLATIONS, REFERENCES), limit)
    assert len({round(score, 2) for score in expected}) == 4
    assert list(result.segments) == pytest.approx(expected, abs=1e-4)
    assert f"MetricX-{version}|model:{folder}" in result.signature
    assert re.findall(r"segment (\d): a text is past the token limit", caplog.text) == ["4"]


def test_a_search_lowers_the_score(plugin, folder, example):
    source, candidates = example.sources[0], example.candidates[0]
    fitness = {plugin("metricx", *options(folder), "--qe"): 1}
    settings = ga_mt.load_settings("consensus", fitness=fitness, generations=0)
    run = ga_mt.translate([source], "en-de", candidates=[candidates], settings=settings)
    scores = one_by_one(folder, [f"source: {source} candidate: {text}" for text in candidates])
    assert max(scores) - min(scores) > 0.01
    assert run.outputs == [candidates[scores.index(min(scores))]]


@pytest.mark.parametrize(("mean", "clamped"), [(-40, 0), (80, 25)])
def test_scores_are_clamped(tmp_path, mean, clamped):
    scorer = metricx.MetricX(metricx.parse([*options(tiny_models.metricx(tmp_path, mean)), "--qe"]))
    sample = {"source": SOURCES[0], "translation": TRANSLATIONS[0]}
    assert serving.answer(scorer, [sample], 4096)["scores"] == [clamped]


def test_the_limit_counts_the_end_token(folder):
    sample = {"source": "Yes.", "translation": "Ja."}
    length = len(hf.AutoTokenizer.from_pretrained(folder).encode("source: Yes. candidate: Ja."))
    for limit, cut in [(length, False), (length - 1, True)]:
        flags = [*options(folder), "--qe", "--max-length", str(limit)]
        assert metricx.MetricX(metricx.parse(flags)).encode(sample).truncated is cut


def test_a_missing_model_is_reported(plugin, tmp_path):
    name = plugin("metricx", *options(tmp_path))
    with pytest.raises(ga_mt.GaMtError, match=r"reported: cannot load .*model\.safetensors"):
        ga_mt.score(["Ja."], "en-de", [name], sources=["Yes."], references=[["Ja."]])


def test_a_missing_weight_is_refused(tmp_path):
    path = tiny_models.metricx(tmp_path) / "model.safetensors"
    weights = safetensors.torch.load(path.read_bytes())
    del weights["lm_head.weight"]
    safetensors.torch.save_file(weights, path, {"format": "pt"})
    with pytest.raises(ValueError, match="lacks 1 of its weights, such as lm_head"):
        metricx.MetricX(metricx.parse(options(tmp_path)))


@pytest.mark.parametrize(
    ("model", "qe", "expected"),
    [
        ("google/metricx-24-hybrid-large-v2p6", False, (24, False)),
        ("google/metricx-24-hybrid-xl-v2p6-bfloat16", True, (24, True)),
        ("google/metricx-23-large-v2p0", False, (23, False)),
        ("models/metricx-23-qe-xl-v2p0/", False, (23, True)),
    ],
)
def test_the_name_chooses_the_template(model, qe, expected):
    assert metricx.variant(model, None, qe) == expected


@pytest.mark.parametrize(
    ("model", "version", "qe", "message"),
    [
        ("mine", None, False, "give --version"),
        ("google/metricx-23-large-v2p0", 24, False, "named MetricX-23"),
        ("google/metricx-23-large-v2p0", None, True, "needs a reference"),
    ],
)
def test_a_doubtful_template_is_refused(model, version, qe, message):
    with pytest.raises(ValueError, match=message):
        metricx.variant(model, version, qe)
