import pytest
import torch

from ga_mt import GaMtError, InputError
from ga_mt.models.compute import Compute
from ga_mt.segment import ScoringContext


def test_batches_group_similar_lengths_within_the_token_budget():
    batches = []

    def run(batch):
        batches.append(batch)
        return [10 * at for at in batch]

    assert Compute("cpu", 20).in_batches([2, 30, 9, 3, 10], run) == [0, 10, 20, 30, 40]
    assert batches == [[1], [4, 2], [3, 0]]


def test_out_of_memory_halves_the_batch_and_retries(tiny_comet, load, example, caplog):
    metric, texts = load(f"comet:{tiny_comet()}"), [t for row in example.candidates for t in row]
    segment = ScoringContext("Zug", ("Bahn",))
    expected, sizes = load(f"comet:{tiny_comet()}").bind(segment)(texts), []

    refused = []

    def small_memory(module, arguments, options):
        sizes.append(len(options["input_ids"]))
        if options["input_ids"].numel() > 100:
            refused.append(len(sizes) - 1)
            raise torch.OutOfMemoryError("CUDA out of memory")

    metric._model.network.register_forward_pre_hook(small_memory, with_kwargs=True)
    assert metric.bind(segment)(texts) == pytest.approx(expected, abs=1e-5)
    assert refused
    assert all(sizes[at + 1] == sizes[at] // 2 for at in refused)
    assert "out of memory; trying again" in caplog.text


def test_one_text_that_does_not_fit_is_an_error():
    def run(batch):
        raise torch.OutOfMemoryError("CUDA out of memory")

    with pytest.raises(GaMtError, match="one text of 7 tokens"):
        Compute("cpu").in_batches([7, 7, 7], run)


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="cuda:99"):
        Compute("cuda:99")


@pytest.mark.gpu
@pytest.mark.parametrize(
    "name", ["embedding:xlmr", "bertscore:bert", "fluency:gpt2", "logprob:t5", "logprob:chat"]
)
def test_a_gpu_gives_the_cpus_scores(tiny, load, example, name):
    family, model = name.split(":")
    segment = ScoringContext.pseudo(example.sources[0], example.candidates[0])
    cpu, gpu = (
        load(f"{family}:{tiny(model)}", device=device).bind(segment)(example.candidates[1])
        for device in ("cpu", "auto")
    )
    assert Compute("auto").device.type == "cuda"
    assert gpu == pytest.approx(cpu, abs=1e-3)


@pytest.mark.gpu
def test_a_whole_run_on_a_gpu(cli, example, tiny, records):
    command = [*example.command, "--model", tiny("t5"), "--lm", tiny("gpt2"), "--device", "cuda"]
    assert cli(*command, "-o", "out").status == 0
    assert all(row["output"] and row["uniformity"] for row in records("out.run"))
