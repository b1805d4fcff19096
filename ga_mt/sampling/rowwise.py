"""Make a decoding step on a CPU give each row the same bits, whatever else is in its batch.

torch's kernels choose their order of summation by a tensor's shape, so padding and the number of
rows move a result's last bits. Here the few operations that do so are replaced while a step runs.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ga_mt.compiling import compiled

_ROWS_PER_PRODUCT = 32
_LEAST_EXPONENT = -50.0


class Rowwise(TorchFunctionMode):
    """A context for a network's call in which every row reads one token.

    Each of `caches` has some tensors of keys and values, the row of those that each row of the
    batch attends to, and the batch's mask, which hides columns on the left.
    """

    def __init__(self, *caches: tuple[Sequence[Tensor], Tensor, Tensor]) -> None:
        self._places: dict[int, tuple[Any, Any]] = {}
        for tensors, rows, mask in caches:
            places = rows.numpy(), mask.argmax(1).numpy()
            self._places |= {tensor.data_ptr(): places for tensor in tensors}
        self._replacements: dict[Callable[..., Any], Callable[..., Tensor]] = {
            functional.linear: _linear,
            functional.silu: partial(_in_turn, functional.silu),
            functional.gelu: partial(_in_turn, functional.gelu),
            functional.softmax: _softmax,
            functional.scaled_dot_product_attention: self._attention,
            torch.matmul: self._matmul,
        }

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        return self._replacements.get(func, func)(*args, **(kwargs or {}))

    def _attention(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attn_mask: Tensor | None = None,
        scale: float | None = None,
        **_: Any,
    ) -> Tensor:
        # transformers 5 passes the heads that share their keys as if they were several tokens.
        heads = query.flatten(1, 2)[:, :, None]
        scores = self._matmul(heads.float(), key.mT) * (scale or query.shape[-1] ** -0.5)
        if attn_mask is not None:
            attn_mask = attn_mask.flatten(1, 2)[:, :, None]
            is_additive = attn_mask.is_floating_point()
            scores = scores + attn_mask if is_additive else scores.where(attn_mask, -torch.inf)
        found = self._matmul(_softmax(scores, -1), value)
        return found.view(*query.shape[:3], -1).to(query.dtype)

    def _matmul(self, left: Tensor, right: Tensor) -> Tensor:
        """Multiply queries by transposed keys, or attention weights by values."""
        if left.dim() != 4 or right.dim() != 4 or left.shape[2] != 1:
            return left @ right
        unlisted = np.arange(len(left)), np.zeros(len(left), np.int64)
        rows, hidden = self._places.get(right.data_ptr(), unlisted)
        is_keys = right.stride(3) != 1
        cache = (right.mT if is_keys else right).float()
        # The kernels read the cache where it lies, since a copy would cost more than they do.
        extent = 1 + sum((n - 1) * by for n, by in zip(cache.shape, cache.stride(), strict=True))
        heads = np.arange(left.shape[1]) // (left.shape[1] // right.shape[1])
        found = torch.zeros(*left.shape[:3], right.shape[3])
        (_dot_keys if is_keys else _add_values)(
            left[:, :, 0].float().contiguous().numpy(),
            cache.as_strided([extent], [1]).numpy(),
            rows[:, None] * cache.stride(0) + heads * cache.stride(1),
            cache.stride(2),
            hidden,
            found[:, :, 0].numpy(),
        )
        return found.to(left.dtype)


def _in_turn(activation: Callable[..., Tensor], states: Tensor, **options: Any) -> Tensor:
    """Where a thread's share of a batch ends, torch finishes with code that rounds otherwise."""
    return torch.stack([activation(row, **options) for row in states])


def _linear(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Multiply in blocks of one shape. The layers of `models.linear` have no need of this."""
    rows = states.flatten(0, -2)
    blocks = functional.pad(rows, (0, 0, 0, -len(rows) % _ROWS_PER_PRODUCT))
    found = [functional.linear(block, weight, bias) for block in blocks.split(_ROWS_PER_PRODUCT)]
    return torch.cat(found)[: len(rows)].reshape(*states.shape[:-1], len(weight))


def _softmax(scores: Tensor, dim: int, dtype: torch.dtype | None = None, **_: Any) -> Tensor:
    weights = scores.movedim(dim, -1).float().clone(memory_format=torch.contiguous_format)
    _normalise(weights.view(-1, weights.shape[-1]).numpy())
    return weights.movedim(-1, dim).to(dtype or scores.dtype)


@compiled
def _normalise(scores: Any) -> None:
    """It adds in order, so the zeros of masked columns change nothing."""
    for row in scores:
        highest, total = row.max(), np.float32(0)
        for at in range(len(row)):
            row[at] = 0 if row[at] - highest < _LEAST_EXPONENT else np.exp(row[at] - highest)
            total += row[at]
        for at in range(len(row)):
            row[at] /= total


@partial(compiled, fastmath={"reassoc", "contract"})
def _dot_keys(queries: Any, keys: Any, starts: Any, stride: int, hidden: Any, scores: Any) -> None:
    """`starts` says where in `keys` the first column of each row and head is."""
    rows, heads, size = queries.shape
    for head in range(heads):
        for row in range(rows):
            query = queries[row, head]
            for column in range(hidden[row], scores.shape[2]):
                first, total = np.uint64(starts[row, head] + column * stride), np.float32(0)
                for at in range(size):
                    total += query[at] * keys[first + np.uint64(at)]
                scores[row, head, column] = total


@compiled
def _add_values(
    weights: Any, values: Any, starts: Any, stride: int, hidden: Any, sums: Any
) -> None:
    rows, heads, size = sums.shape
    for head in range(heads):
        for row in range(rows):
            total = sums[row, head]
            for column in range(hidden[row], weights.shape[2]):
                weight = weights[row, head, column]
                if weight != 0:
                    first = np.uint64(starts[row, head] + column * stride)
                    for at in range(size):
                        total[at] += weight * values[first + np.uint64(at)]
