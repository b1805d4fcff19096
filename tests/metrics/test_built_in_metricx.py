import re
import shutil

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
import torch
import transformers as hf

import ga_mt
from ga_mt.inference.stages import Stage
from ga_mt.languages import LanguagePair
from ga_mt.metrics.registry import network_of, parse_metrics
from ga_mt.runner.cluster.placement import estimate_work
from ga_mt.segment import ScoringContext
from tests import tiny_models

SOURCES = ["The bridge is closed.", "We {meet} at nine in the morning.", "Yes.", "Too long."]
REFERENCES = ["Die Brücke ist gesperrt.", "Wir treffen uns um neun.", "Ja.", "Zu lang."]
TRANSLATIONS = ["Die Brücke ist zu.", "Wir sehen uns {morgen} früh um neun.", "", "lang " * 900]
WITH_REFERENCE = "source: {0} candidate: {1} reference: {2}"
WITHOUT = "source: {0} candidate: {1}"


@pytest.fixture(scope="module")
def folder(tiny):
    return tiny("metricx")


def one_by_one(folder, texts, limit=1536):
    """No padding, the tokeniser's own truncation, and the whole output layer."""
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    model = hf.MT5Model.from_pretrained(folder).eval()
    head = safetensors.torch.load_file(folder / "model.safetensors")["lm_head.weight"]
    scores = []
    for text in texts:
        ids = tokenizer(text, truncation=True, max_length=limit, return_tensors="pt").input_ids
        state = model(ids[:, :-1], decoder_input_ids=torch.tensor([[0]])).last_hidden_state
        scores.append((head @ state[0, 0])[250089].item())
    return scores


def score(name, **settings):
    given = {"sources": SOURCES[:2], "settings": ga_mt.Settings(**settings)}
    [result] = ga_mt.score(TRANSLATIONS[:2], "en-de", [name], **given).values()
    return list(result.segments)


@pytest.mark.parametrize(
    ("name", "template"), [("metricx", WITH_REFERENCE), ("metricx-qe", WITHOUT)]
)
def test_scores_equal_a_plain_computation(folder, caplog, name, template):
    given = {"sources": SOURCES, "references": [[text] for text in REFERENCES]}
    [result] = ga_mt.score(TRANSLATIONS, "en-de", [f"{name}:{folder}"], **given).values()
    expected = one_by_one(folder, map(template.format, SOURCES, TRANSLATIONS, REFERENCES))
    assert len({round(score, 2) for score in expected}) == 4
    assert list(result.segments) == pytest.approx(expected, abs=1e-4)
    assert f"{name}:{folder}@" in result.signature
    assert re.findall(r"segment (\d): a text is past the token limit", caplog.text) == ["4"]


@pytest.mark.parametrize("batch_tokens", [1, 4096])
def test_segments_are_batched_and_pseudo_references_weighed(folder, load, batch_tokens):
    metric = load(f"metricx:{folder}", batch_tokens=batch_tokens)
    pools, texts = [[REFERENCES[0], "Ja.", "Ja."], REFERENCES[1:2]], TRANSLATIONS[:3]
    contexts = map(ScoringContext.pseudo, SOURCES, pools)
    found = metric.score([(metric.prepare(context), texts) for context in contexts])
    rows = np.reshape([score for score, _ in found], (len(pools), -1))
    for source, pool, scores in zip(SOURCES, pools, rows, strict=False):
        inputs = [WITH_REFERENCE.format(source, text, other) for text in texts for other in pool]
        expected = np.reshape(one_by_one(folder, inputs), (len(texts), -1)).mean(axis=1)
        assert scores == pytest.approx(expected, abs=1e-4)


def test_the_limit_counts_the_end_token(folder, load):
    tokenizer = hf.AutoTokenizer.from_pretrained(folder)
    room = 1536 - len(tokenizer.encode(WITHOUT.format("Yes.", "x")))
    texts = ["x" * (room + 1), "x" * (room + 2)]
    assert [len(tokenizer.encode(WITHOUT.format("Yes.", text))) for text in texts] == [1536, 1537]
    found = load(f"metricx-qe:{folder}").score([(ScoringContext("Yes."), texts)])
    assert [is_cut for _, is_cut in found] == [False, True]


@pytest.mark.parametrize(("mean", "clamped"), [(-40, 0), (80, 25)])
def test_scores_are_clamped(tmp_path, mean, clamped):
    assert score(f"metricx-qe:{tiny_models.metricx(tmp_path, mean)}") == [clamped] * 2


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "int8"])
def test_lower_precision_gives_close_scores_from_a_full_precision_head(folder, dtype):
    full, low = score(f"metricx-qe:{folder}"), score(f"metricx-qe:{folder}", dtype=dtype)
    assert low != full and low == pytest.approx(full, abs=1)
    assert low != torch.tensor(low).half().tolist()


def test_a_search_lowers_the_score_and_the_other_mode_judges_it(folder, example):
    source, texts = example.sources[0], example.candidates[0]
    settings = ga_mt.Settings(
        fitness={f"metricx-qe:{folder}": 1}, held_out=f"metricx:{folder}", floor=None, generations=0
    )
    given = {"candidates": [texts], "references": [["Zug"]], "settings": settings}
    [result] = ga_mt.translate([source], "en-de", **given).results
    scores = one_by_one(folder, [WITHOUT.format(source, text) for text in texts])
    assert result.output == texts[np.argmin(scores)]
    assert result.fitness == pytest.approx(-min(scores) / 25, abs=1e-5)
    [judged] = one_by_one(folder, [WITH_REFERENCE.format(source, result.output, "Zug")])
    assert result.held_out[f"metricx:{folder}"]["output"] == pytest.approx(judged, abs=1e-4)


def test_trust_goes_to_the_system_with_fewer_errors(folder):
    texts = ["Die Brücke ist zu.", "Die Brücke ist gesperrt."]
    pool = [ga_mt.Candidate(text, system) for text, system in zip(texts, "ab", strict=True)]
    settings = ga_mt.Settings(trust=f"metricx-qe:{folder}", generations=0)
    run = ga_mt.translate(SOURCES[:1], "en-de", candidates=[pool], settings=settings)
    best = np.argmin(one_by_one(folder, [WITHOUT.format(SOURCES[0], text) for text in texts]))
    assert run.outputs == [texts[best]] and run.summary["trust_shares"]["ab"[best]] > 0.9


def test_a_published_checkpoint_takes_the_tokeniser_of_mt5(folder, tmp_path, monkeypatch):
    bare, base, asked = tmp_path / "bare", tmp_path / "base", []
    bare.mkdir()
    base.mkdir()
    shutil.copy(folder / "config.json", bare)
    weights = hf.MT5ForConditionalGeneration.from_pretrained(folder).state_dict()
    torch.save(weights, bare / "pytorch_model.bin")
    shutil.copy(folder / "config.json", base)
    shutil.copy(folder / "spiece.model", base)
    (base / "tokenizer_config.json").write_text('{"extra_ids": 0}')

    def download(name, allow_patterns, **_):
        asked.append((name, any("bin" in p or "safetensors" in p for p in allow_patterns)))
        return base

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    replaced = score(f"metricx-qe:{bare}", replace_model={"google/mt5-xl": str(base)})
    assert replaced == pytest.approx(score(f"metricx-qe:{folder}")) and not asked
    ga_mt.fetch("en-de", settings=ga_mt.Settings(trust=f"metricx-qe:{bare}"))
    ga_mt.models.hub._download.cache_clear()
    assert asked == [("google/mt5-xl", False)]


def test_other_models_are_refused(tiny):
    with pytest.raises(ga_mt.ModelError, match="MetricX-23 needs the plug-in"):
        score("metricx-qe:google/metricx-23-qe-large-v2p0")
    with pytest.raises(ga_mt.ModelError, match="not MetricX-24"):
        score(f"metricx-qe:{tiny('t5')}")


@pytest.mark.parametrize(
    ("given", "lacking"),
    [({"sources": ["Yes."]}, "reference.*metricx-qe"), ({"references": [["Ja."]]}, "source")],
)
def test_missing_input_is_refused_before_the_model_is_looked_for(given, lacking):
    with pytest.raises(ga_mt.InputError, match=lacking):
        ga_mt.score(["Ja."], "en-de", ["metricx:./nowhere"], **given)


def test_both_modes_share_a_network_and_each_reference_costs_a_pass(folder):
    settings = ga_mt.Settings(max_references=7)
    names = [f"metricx:{folder}", f"metricx-qe:{folder}"]
    specs = parse_metrics(names, settings, LanguagePair.parse("en-de"))
    assert network_of(specs[0]) == network_of(specs[1])
    paired, alone = (estimate_work(Stage(metrics=(s,)), specs, settings) for s in specs)
    assert paired == 7 * alone
