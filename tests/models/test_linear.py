import copy

import pytest
import torch
import transformers

from ga_mt.models.compute import Compute
from ga_mt.models.linear import use_kernel


@pytest.mark.parametrize(
    ("kernel", "error"), [("float32", 1e-5), ("bfloat16", 0.02), ("int8", 0.05)]
)
@pytest.mark.parametrize("bias", [True, False])
def test_a_kernel_gives_the_plain_layers_numbers_whatever_else_is_in_the_batch(kernel, error, bias):
    torch.manual_seed(0)
    plain = torch.nn.Sequential(torch.nn.Linear(40, 70, bias)).requires_grad_(False)
    use_kernel(fast := copy.deepcopy(plain), kernel)
    states = torch.randn(3, 5, 40)
    states[1], states[2] = 1000 * states[1], 0
    assert torch.allclose(fast(states)[::2], plain(states)[::2], atol=error)
    assert torch.allclose(fast(states)[:1], fast(states[:1]), atol=1e-6)
    assert torch.allclose(fast[0].weight, plain[0].weight, atol=error / 10)


@pytest.mark.parametrize("rows", [1, 8, 33, 300])
def test_int8_without_vnni_gives_the_products_of_the_rounded_numbers(monkeypatch, rows):
    monkeypatch.setattr(torch.cpu, "_is_vnni_supported", lambda: False)
    torch.manual_seed(0)
    layer = torch.nn.Linear(48, 70, bias=False).requires_grad_(False)
    layer.weight.copy_(torch.randint(-63, 64, (70, 48)))[:, 0] = 63
    states = torch.randint(-127, 128, (rows, 48)).float()
    states[:, 0] = 127
    use_kernel(fast := torch.nn.Sequential(copy.deepcopy(layer)), "int8")
    assert torch.equal(fast(states), layer(states))
    assert torch.equal(fast[0].weight, layer.weight)


def test_causal_int8_keeps_the_start_token_exact_and_the_others_close():
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=50, num_hidden_layers=2, **sizes)
    plain = transformers.LlamaForCausalLM(config).eval().requires_grad_(False)
    use_kernel(fast := copy.deepcopy(plain), "int8", config.bos_token_id)
    ids = torch.randint(50, (3, 9)).index_fill(1, torch.tensor(0), config.bos_token_id)
    exact, rounded = plain(ids).logits, fast(ids).logits
    assert torch.allclose(rounded[:, 0], exact[:, 0], atol=1e-6)
    assert torch.allclose(rounded, exact, atol=0.02)


def test_a_named_dtype_holds_for_every_model():
    assert Compute("cpu").with_kernel("int8").kernel == "int8"
    assert Compute("cpu", dtype="float32").with_kernel("int8").kernel == "float32"


@pytest.mark.parametrize("kernel", ["float32", "bfloat16", "int8"])
def test_a_t5_that_reads_its_weights_type_gets_no_second_copy(monkeypatch, kernel):
    config = transformers.MT5Config(vocab_size=40, d_model=8, d_kv=4, d_ff=16, num_layers=1)
    use_kernel(network := transformers.MT5Model(config).eval().requires_grad_(False), kernel)
    monkeypatch.setattr(torch.Tensor, "to_dense", None)
    ids = torch.tensor([[3, 4]])
    assert network(ids, decoder_input_ids=ids).last_hidden_state.isfinite().all()
