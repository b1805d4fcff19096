"""Many segments in one batch, against one at a time."""

import pytest
import torch

from ga_mt import GaMtError, Settings, free_models
from ga_mt.languages import LanguagePair
from ga_mt.models.compute import Compute
from ga_mt.sampling.prompts import Source
from ga_mt.sampling.translator import Translator

WORDS = [
    "The",
    "night",
    "train",
    "to",
    "the",
    "old",
    "town",
    "leaves",
    "from",
    "the",
    "second",
    "platform",
]
SOURCES = [Source(" ".join(WORDS[:size]), seed=size) for size in (3, 12, 1, 7, 5, 9, 2, 6)]
SETTINGS = Settings(n=6, beam_size=3)


def translator(folder, batch_tokens=None, prompt=None):
    free_models()
    return Translator(folder, LanguagePair.parse("en-de"), Compute("cpu", batch_tokens), prompt)


def assert_same(found, expected):
    for (candidates, _), (others, _) in zip(found, expected, strict=True):
        assert [(c.text, c.origin) for c in candidates] == [(c.text, c.origin) for c in others]
        assert [c.logprob for c in candidates] == pytest.approx([c.logprob for c in others], 1e-3)


def count_calls(model):
    rows = []
    head = model.model.network.get_output_embeddings()
    head.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    return rows


@pytest.mark.parametrize("family", ["marian", "nllb", "mbart50", "t5", "chat", "gemma3"])
def test_rows_that_join_midway_decode_as_on_the_librarys_own_cache(tiny, family, monkeypatch):
    model = translator(tiny(family), batch_tokens=90)
    calls = count_calls(model)
    merged = model.sample(SOURCES, SETTINGS, merged=True)
    merged_calls = len(calls)
    monkeypatch.setattr("ga_mt.sampling.translator.mixes_prompts", lambda network: False)
    assert_same(merged, model.sample(SOURCES, SETTINGS))
    assert merged_calls < len(calls) - merged_calls


@pytest.mark.parametrize("strategy", ["diverse-beam", "uniform-beam", "nucleus", "ancestral"])
def test_every_strategy_merges(tiny, strategy):
    model, settings = translator(tiny("marian"), 40), Settings(n=4, strategy=strategy)
    assert_same(model.sample(SOURCES, settings, merged=True), model.sample(SOURCES, settings))


def test_an_unknown_architecture_goes_one_sentence_at_a_time(tiny):
    model = translator(tiny("pegasus"), prompt="{source}")
    assert model.sample(SOURCES[:3], SETTINGS, merged=True) == model.sample(SOURCES[:3], SETTINGS)


def test_a_paragraph_keeps_its_own_random_stream(tiny):
    model, paragraph = translator(tiny("marian")), Source("The train leaves. The train leaves.", 4)
    alone = model.sample([paragraph], SETTINGS, merged=True)
    assert_same(model.sample([*SOURCES, paragraph], SETTINGS, merged=True)[-1:], alone)


@pytest.mark.parametrize("family", ["marian", "t5", "chat"])
def test_log_probabilities_and_entropy_samples_merge(tiny, family):
    model = translator(tiny(family))
    asked = [(source.text, ["Der Zug fährt ab.", "Zug"]) for source in SOURCES]
    for pair, rows in zip(asked, model.logprobs(asked), strict=True):
        assert rows == [pytest.approx(row, 1e-4) for row in model.logprobs([pair])[0]]
    for source, (rows, _) in zip(SOURCES[:3], model.draw(SOURCES[:3], 4), strict=True):
        assert rows == [pytest.approx(row, 1e-3) for row in model.draw([source], 4)[0][0]]


def test_the_batch_is_halved_when_memory_runs_out(tiny, caplog):
    model, most = translator(tiny("marian")), [100]
    expected = model.sample(SOURCES, SETTINGS, merged=True)

    def run_out(_, inputs):
        if len(inputs[0]) > most[0]:
            raise torch.OutOfMemoryError

    model.model.network.get_output_embeddings().register_forward_pre_hook(run_out)
    most[0] = 14
    assert_same(model.sample(SOURCES, SETTINGS, merged=True), expected)
    assert "trying again" in caplog.text
    most[0] = 1
    with pytest.raises(GaMtError, match="fewer samples"):
        model.sample(SOURCES, SETTINGS, merged=True)
