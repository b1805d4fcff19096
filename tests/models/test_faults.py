"""A GPU's faults, injected on a CPU."""

from types import SimpleNamespace

import pytest
import torch

from ga_mt import load_settings
from ga_mt.errors import FatalError
from ga_mt.information.surprisal import surprisal_model
from ga_mt.languages import LanguagePair
from ga_mt.model_loader import ModelLoader
from ga_mt.models.compute import Compute, hold_to_share
from ga_mt.segment import ScoringContext

GB = 10**9


@pytest.fixture
def overflow():
    """Once it is called, every embedding layer gives an infinity. It returns their calls."""
    calls = []

    def spoil(module, inputs, output):
        if calls and isinstance(module, torch.nn.Embedding):
            calls.append(module)
            return output + torch.inf
        return None

    with torch.nn.modules.module.register_module_forward_hook(spoil):
        yield lambda: calls.append(None) or calls


@pytest.mark.parametrize(
    "name", ["embedding:xlmr", "bertscore:bert", "fluency:gpt2", "comet", "joint"]
)
def test_a_metric_that_overflows_names_the_dtype(tiny, tiny_comet, load, overflow, name):
    family, _, model = name.partition(":")
    kind = "UnifiedMetric" if name == "joint" else "RegressionMetric"
    metric = load(
        f"{family}:{tiny(model)}" if model else f"comet:{tiny_comet(kind)}", dtype="float16"
    )
    overflow()
    with pytest.raises(FatalError, match="in float16; try --dtype bfloat16"):
        metric.bind(ScoringContext("Zug", ("Bahn",)))(["der Zug"])


@pytest.mark.parametrize("kernel", ["float32", "int8"])
@pytest.mark.parametrize(
    ("method", "item"),
    [("profiles", "der Zug"), ("fillers", ("der ", "Zug", "")), ("align", ("train", "Zug"))],
)
def test_a_masked_model_that_overflows_is_an_error(tiny, overflow, kernel, method, item):
    loader = ModelLoader(LanguagePair.parse("en-de"), load_settings(device="cpu"))
    model = surprisal_model(tiny("masked"), loader, kernel)
    overflow()
    with pytest.raises(FatalError, match="NaN or an infinity"):
        getattr(model, method)([item])


def test_an_overflow_stops_a_run_at_once(cli, example, tiny, overflow, tmp_path):
    command = [*example.command, "--lm", tiny("gpt2"), "--dtype", "bfloat16", "-o", "out"]
    calls = overflow()
    outcome = cli(*command)
    assert outcome.status == 1 and "in bfloat16; try --dtype float32" in outcome.err
    assert len(calls[1:]) == 2  # One pass looks up tokens and positions.
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError(),
        MemoryError(),
        RuntimeError("CUDA error: out of memory"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
        RuntimeError("Invalid buffer size: 19.55 GB"),
        RuntimeError("could not create a primitive"),
        None,
    ],
)
def test_each_kind_of_out_of_memory_shrinks_this_batch_and_later_ones(error):
    compute, sizes = Compute("cpu"), []

    def run(batch):
        sizes.append(len(batch))
        if len(batch) > 4:
            raise error or torch.empty(2**60, dtype=torch.uint8)  # The allocator's own error.
        return batch

    for _ in range(2):
        assert compute.in_batches([10] * 8, run) == list(range(8))
    assert sizes == [8, 4, 4, 4, 4]


def test_another_fault_is_not_taken_for_a_lack_of_memory():
    def run(batch):
        raise RuntimeError("could not create a primitive descriptor for the matmul primitive")

    with pytest.raises(RuntimeError, match="descriptor"):
        Compute("cpu").in_batches([10] * 8, run)


@pytest.fixture
def gpu(monkeypatch):
    """A GPU of 80 GB, on which this process holds 2 GB of weights."""
    state = SimpleNamespace(free=78 * GB, fraction=1.0, total_memory=80 * GB)
    fakes = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "get_device_properties": lambda _: state,
        "mem_get_info": lambda _: (state.free, state.total_memory),
        "memory_reserved": lambda _: 2 * GB,
        "memory_allocated": lambda _: 2 * GB,
        "get_per_process_memory_fraction": lambda _: state.fraction,
        "set_per_process_memory_fraction": lambda part: setattr(state, "fraction", part),
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    return state


def largest_batch(compute, predicted):
    """In tokens, for a network the size of Qwen2.5-0.5B."""
    from transformers import Qwen2Config

    network = SimpleNamespace(
        config=Qwen2Config(hidden_size=896, num_hidden_layers=24, num_attention_heads=14)
    )
    sizes = compute.in_batches(
        [32] * 999, lambda b: [len(b)] * len(b), network, predicted=predicted
    )
    return 32 * max(sizes)


def test_batches_fit_the_share_the_vocabulary_and_the_free_memory(gpu):
    compute, logit_bytes = Compute("cuda"), 8 * 151_936
    assert largest_batch(compute, 1) == 16384
    on_cpu = largest_batch(Compute("cpu"), 1)
    hold_to_share(1 / 16, GB / 2)
    assert compute.free_bytes() == pytest.approx(2.5 * GB)
    assert 0.5 * GB < largest_batch(compute, 1) * logit_bytes < 2.5 * GB
    assert largest_batch(compute, 0) >= 4 * largest_batch(compute, 1)
    gpu.free = GB // 2
    assert largest_batch(compute, 1) * logit_bytes < gpu.free
    assert largest_batch(Compute("cuda", 8192), 1) == 8192
    assert largest_batch(Compute("cpu"), 1) == on_cpu


@pytest.mark.gpu
def test_a_real_share_is_enforced_and_shrinks_a_batch():
    compute = Compute("cuda")
    torch.cuda.empty_cache()
    hold_to_share(0.1, 0)
    try:
        row_bytes = compute.free_bytes() // 6

        def run(batch):
            torch.empty(len(batch) * row_bytes, dtype=torch.uint8, device="cuda")
            return [len(batch)] * len(batch)

        assert compute.in_batches([10] * 8, run) == [4] * 8
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
