"""Faster linear layers for an x86 CPU, on the oneDNN kernels that come with torch."""

from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook
from torch.utils._pytree import tree_map_only

Kernel = Literal["float32", "bfloat16", "int8"]
"""The precision in which a network's linear layers multiply."""

_USUAL_ROWS = 256
_ZERO_POINT = 128
_ROWS_AT_ONCE = 512
_ROW_MULTIPLE = 8
_AS_FLOAT32: tuple[object, ...] = (1.0, 0, torch.float32, "none", [], "")
"""An int8 kernel's output scale, zero point and type, and its activation, which is none."""
_ONE_BY_ONE = ([1, 1], [0, 0], [1, 1], 1)
"""A convolution's stride, padding, dilation and groups."""


def use_kernel(network: Any, kernel: Kernel, start: int | None = None) -> None:
    """Replace the linear layers of a float32 network. A CPU without the kernel keeps them.
    `start` is the token that begins every row of a causal network."""
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if not (is_x86 and torch.backends.mkldnn.is_available()):
        return
    int8 = _Int8Linear if torch.cpu._is_vnni_supported() else _Int8Convolution
    vocabulary_layer = getattr(network, "get_output_embeddings", lambda: None)()
    starts = _start_outputs(network, start) if kernel == "int8" and start is not None else {}
    for name in [name for name, layer in network.named_modules() if type(layer) is nn.Linear]:
        old = network.get_submodule(name)
        # The vocabulary's layer is the largest, and no later layer magnifies its rounding.
        if kernel == "int8" or (kernel == "bfloat16" and old is vocabulary_layer):
            network.set_submodule(name, int8(old, starts.pop(old, None)))
        elif kernel == "float32" or torch.cpu._is_avx512_bf16_supported():
            network.set_submodule(name, _PackedLinear(old, getattr(torch, kernel)))
    if kernel != "float32" and vocabulary_layer is not None:
        if type(table := network.get_input_embeddings()) is nn.Embedding:
            network.set_input_embeddings(_HalfEmbedding(table))
        # The checkpoint's file stays in memory for as long as any weight is mapped from it.
        for tensor in (*network.parameters(), *network.buffers()):
            tensor.data = tensor.data.clone()


def _start_outputs(network: Any, start: int) -> dict[nn.Module, Tensor]:
    """Each layer's exact output for the start token. Its states are huge and every token attends
    to them, so rounding them would spoil all scores."""
    outputs: dict[nn.Module, Any] = {}
    with register_module_forward_hook(lambda layer, _, found: outputs.update({layer: found})):
        network(torch.tensor([[start]]))
    # A layer that gets all rows' tokens in one list does not know which of them are starts.
    return {layer: own for layer, own in outputs.items() if getattr(own, "ndim", 0) == 3}


class _HalfEmbedding(nn.Module):
    def __init__(self, table: nn.Embedding) -> None:
        super().__init__()
        self.weight = table.weight.data.bfloat16()

    def forward(self, ids: Tensor) -> Tensor:
        return self.weight[ids].float()


class _Weights(Tensor):
    """Stands for packed weights. T5 reads their `dtype` on every call, which must copy nothing,
    and a few architectures compute with them, for which they are unpacked each time."""

    dtype = torch.float32
    unpack: Callable[[], Tensor]

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map_only(cls, lambda own: own.unpack(), (args, kwargs or {}))
        return func(*args, **kwargs)


class _Linear(nn.Module):
    _packed: Any

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.out_features, self.bias = layer.out_features, layer.bias
        self.weight = _Weights()
        self.weight.unpack = self._unpack

    def _unpack(self) -> Any:
        return self._packed.to_dense().float()


class _PackedLinear(_Linear):
    """The weights are laid out once, in the order in which the kernel reads them."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__(layer)
        weights = layer.weight.data.to(dtype)
        self._packed = torch.ops.mkldnn._reorder_linear_weight(weights, _USUAL_ROWS)

    def forward(self, states: Tensor) -> Tensor:
        found: Tensor = torch.ops.mkldnn._linear_pointwise(
            _padded(states.to(self._packed.dtype)), self._packed, self.bias, "none", [], ""
        )
        return _unpadded(found, states).float()


class _Int8Linear(_Linear):
    """Each token and each output has a scale of its own. One scale for a whole batch would be far
    less exact, and would make a text's result depend on the others."""

    _largest_weight = 127

    def __init__(self, layer: nn.Linear, start: Tensor | None) -> None:
        super().__init__(layer)
        weights, self._start = layer.weight.data, start
        self._scales = torch.empty(len(weights))
        rounded = torch.empty_like(weights, dtype=torch.int8)
        # A vocabulary's layer is large, so it is never copied whole in full precision.
        for rows in (slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(weights), _ROWS_AT_ONCE)):
            self._scales[rows] = _largest(weights[rows])[:, 0] / self._largest_weight
            rounded[rows] = (weights[rows] / self._scales[rows, None]).round_()
        self._packed = self._pack(rounded)
        self._zeros = torch.zeros(layer.out_features, dtype=torch.long)

    def _pack(self, weights: Tensor) -> Any:
        return torch.ops.onednn.qlinear_prepack(weights, [_USUAL_ROWS, weights.shape[1]])

    def _multiply(self, rows: Tensor) -> Any:
        return torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, _ZERO_POINT, self._packed, self._scales, self._zeros, None, *_AS_FLOAT32
        )

    def _unpack(self) -> Any:
        return (self._packed.to_dense() * self._scales).T

    def forward(self, states: Tensor) -> Tensor:
        scales = _largest(states).div_(127)
        rounded = (states / scales).add_(_ZERO_POINT + 0.5).to(torch.uint8)
        found = _unpadded(self._multiply(_padded(rounded)), states)
        bias = self.bias
        found = (
            found.mul_(scales) if bias is None else torch.addcmul(bias, found, scales, out=found)
        )
        if self._start is not None:
            found[:, :1] = self._start
        return found


class _Int8Convolution(_Int8Linear):
    """Without VNNI, oneDNN's int8 product lays its weights out again on every call. A convolution
    of width 1 gives the same numbers and does not, so it is several times as fast for few rows."""

    # These kernels add pairs of products in 16 bits, which 8-bit weights overflow.
    _largest_weight = 63

    def _pack(self, weights: Tensor) -> Any:
        shape = [1, weights.shape[1], 1, _USUAL_ROWS]
        return torch.ops.onednn.qconv_prepack(
            weights[:, :, None, None], self._scales, 1.0, _ZERO_POINT, *_ONE_BY_ONE, shape
        )

    def _multiply(self, rows: Tensor) -> Any:
        image = rows[None, None].permute(0, 3, 1, 2)
        found = torch.ops.onednn.qconv2d_pointwise(
            *(image, 1.0, _ZERO_POINT, self._packed, self._scales, self._zeros, None),
            *(*_ONE_BY_ONE, *_AS_FLOAT32),
        )
        return found[0, :, 0].T

    def _unpack(self) -> Any:
        return self._packed.to_dense().flatten(1) * self._scales[:, None]


def _padded(states: Tensor) -> Tensor:
    """oneDNN compiles a kernel for each number of rows, and that for one row rounds otherwise."""
    rows = states.reshape(-1, states.shape[-1])
    lacking = -len(rows) % _ROW_MULTIPLE
    return nn.functional.pad(rows, (0, 0, 0, lacking)) if lacking else rows


def _unpadded(rows: Tensor, states: Tensor) -> Tensor:
    return rows[: states.shape[:-1].numel()].view(*states.shape[:-1], rows.shape[1])


def _largest(rows: Tensor) -> Tensor:
    return rows.amax(-1, keepdim=True).maximum(-rows.amin(-1, keepdim=True)).clamp_(min=1e-12)
