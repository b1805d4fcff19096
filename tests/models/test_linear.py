import copy

import pytest
import torch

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


def test_a_named_dtype_holds_for_every_model():
    assert Compute("cpu").with_kernel("int8").kernel == "int8"
    assert Compute("cpu", dtype="float32").with_kernel("int8").kernel == "float32"
