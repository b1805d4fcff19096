"""Many segments in one batch, against one at a time."""

import pytest
import torch

import ga_mt
from ga_mt import GaMtError, Settings, free_models
from ga_mt.models.compute import Compute
from ga_mt.sampling.prompts import Source
from ga_mt.sampling.steppers import BatchStepper
from ga_mt.sampling.translator import Translator
from tests.sampling.test_translator import sampled, translator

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


@pytest.fixture(autouse=True)
def short_translations(monkeypatch):
    """A random model seldom ends a text, so its limit decides how long a test takes."""
    monkeypatch.setattr(Translator, "_limit", lambda self, prompt, length: 4 + length // 2)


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
    merged = sampled(model, SOURCES, SETTINGS, merged=True)
    merged_calls = len(calls)
    assert sampled(model, SOURCES[2:3], SETTINGS, merged=True) == merged[2:3]
    del calls[merged_calls:]
    monkeypatch.setattr("ga_mt.sampling.translator.mixes_prompts", lambda network: False)
    assert_same(merged, sampled(model, SOURCES, SETTINGS))
    assert merged_calls < len(calls) - merged_calls


@pytest.mark.parametrize("strategy", ["diverse-beam", "uniform-beam", "nucleus", "ancestral"])
def test_every_strategy_merges(tiny, strategy):
    model, settings = translator(tiny("marian"), batch_tokens=40), Settings(n=4, strategy=strategy)
    assert_same(sampled(model, SOURCES, settings, merged=True), sampled(model, SOURCES, settings))


def test_an_unknown_architecture_goes_one_sentence_at_a_time(tiny):
    model = translator(tiny("pegasus"), prompt="{source}")
    assert sampled(model, SOURCES[:3], SETTINGS, merged=True) == sampled(
        model, SOURCES[:3], SETTINGS
    )


def test_a_paragraph_keeps_its_own_random_stream(tiny):
    model, paragraph = translator(tiny("marian")), Source("The train leaves. The train leaves.", 4)
    alone = sampled(model, [paragraph], SETTINGS, merged=True)
    assert_same(sampled(model, [*SOURCES, paragraph], SETTINGS, merged=True)[-1:], alone)


@pytest.mark.parametrize("family", ["marian", "t5", "chat"])
def test_log_probabilities_and_entropy_samples_merge(tiny, family):
    model = translator(tiny(family), entropy_samples=4)
    asked = [(source.text, ["Der Zug fährt ab.", "Zug"]) for source in SOURCES]
    for pair, rows in zip(asked, model.logprobs(asked), strict=True):
        assert rows == [pytest.approx(row, 1e-4) for row in model.logprobs([pair])[0]]
    for source, (rows, _) in zip(SOURCES[:3], model.draw(SOURCES[:3]), strict=True):
        assert rows == [pytest.approx(row, 1e-3) for row in model.draw([source])[0][0]]


@pytest.mark.parametrize("family", ["marian", "t5", "chat"])
def test_the_stepper_of_a_gpu_decodes_the_same(tiny, family, monkeypatch):
    model = translator(tiny(family), batch_tokens=90)
    expected = sampled(model, SOURCES, SETTINGS, merged=True)
    monkeypatch.setattr(
        "ga_mt.sampling.translator.BatchStepper", lambda *given, **_: BatchStepper(*given)
    )
    assert_same(sampled(model, SOURCES, SETTINGS, merged=True), expected)


def test_a_run_merges_by_default_and_a_part_of_it_gives_the_same_bits(tiny, monkeypatch):
    sizes, sample = [], Translator.sample

    def counted(self, sources, *given, **options):
        sizes.append(len(sources))
        return sample(self, sources, *given, **options)

    monkeypatch.setattr(Translator, "sample", counted)
    texts, settings = [s.text for s in SOURCES], Settings(model=str(tiny("marian")), n=4)
    whole = ga_mt.sample(texts, "en-de", settings=settings)
    assert ga_mt.sample(texts[5:], "en-de", settings=settings) == whole[5:]
    assert sizes == [8, 3]


@pytest.mark.parametrize("fault", [torch.nan, torch.inf])
def test_one_overflow_stops_the_run_at_once_and_names_the_dtype(tiny, cli, tmp_path, fault):
    folder, faults = tiny("chat"), []
    model = translator(str(folder), dtype="float16")

    def overflow(_, inputs, logits):
        if len(logits) > 1:
            logits[-1, -1, 7] = fault
            faults.append(fault)

    model.model.network.get_output_embeddings().register_forward_hook(overflow)
    (tmp_path / "source").write_text("".join(f"{source.text}\n" for source in SOURCES))
    command = "sample", "-s", tmp_path / "source", "-l", "en-de", "--model", folder
    outcome = cli(*command, "--dtype", "float16", "--device", "cpu")
    free_models()
    assert (outcome.status, outcome.out, len(faults)) == (1, "", 1)
    assert "in float16; try --dtype bfloat16" in outcome.err


def test_the_batch_follows_the_free_memory(tiny, monkeypatch):
    model, widest = translator(tiny("marian")), []
    config, calls = model.model.network.config, count_calls(model)
    token = 2 * config.decoder_layers * config.d_model * 4
    for tokens in (100_000, 1000):
        monkeypatch.setattr(Compute, "free_bytes", lambda _, tokens=tokens: tokens * token)
        calls.clear()
        sampled(model, SOURCES, SETTINGS, merged=True)
        widest.append(max(calls))
    # A row holds at least 16 tokens, and a batch takes less than half of the memory.
    assert widest[1] < 1000 / 2 / 16 < widest[0]


def test_memory_that_runs_out_late_changes_no_result(tiny, monkeypatch):
    model, started, add = translator(tiny("marian"), batch_tokens=20), [], BatchStepper.add
    expected = sampled(model, SOURCES, SETTINGS, merged=True)

    def run_out_once(self, prompts):
        started.extend(map(tuple, prompts))
        if len(set(started)) == len(started) == len(SOURCES):
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")
        return add(self, prompts)

    monkeypatch.setattr(BatchStepper, "add", run_out_once)
    assert sampled(model, SOURCES, SETTINGS, merged=True) == expected
    assert len(started) == 2 * len(SOURCES)


def test_the_batch_is_halved_when_memory_runs_out(tiny, caplog):
    model, most = translator(tiny("marian")), [100]
    expected = sampled(model, SOURCES, SETTINGS, merged=True)

    def run_out(_, inputs):
        if len(inputs[0]) > most[0]:
            raise torch.OutOfMemoryError

    model.model.network.get_output_embeddings().register_forward_pre_hook(run_out)
    most[0] = 14
    assert_same(sampled(model, SOURCES, SETTINGS, merged=True), expected)
    assert "trying again" in caplog.text
    caplog.clear()
    sampled(model, SOURCES, SETTINGS, merged=True)
    assert not caplog.text
    most[0] = 1
    with pytest.raises(GaMtError, match="fewer samples"):
        sampled(model, SOURCES, SETTINGS, merged=True)
