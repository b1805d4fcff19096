"""Where models run, in what precision, and in what size of batch."""

import copy
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch

from ga_mt.errors import GaMtError, InputError
from ga_mt.models.linear import Kernel, use_kernel

Row = TypeVar("Row")

_LOG = logging.getLogger("ga_mt")
_BATCH_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16384}
_BUSY_CPU_TOKENS = 192
_LEAST_CPU_FILL = 0.85


class Compute:
    def __init__(
        self, device: str = "auto", batch_tokens: int | None = None, dtype: str = "auto"
    ) -> None:
        self.device = _choose_device(device)
        self.batch_tokens = batch_tokens or _BATCH_TOKENS[self.device.type]
        self._may_round = dtype == "auto"
        self.dtype = "float32" if dtype == "auto" else dtype
        self.kernel: Kernel = "int8" if dtype == "int8" else "float32"
        if dtype == "int8" and self.device.type != "cpu":
            raise InputError("dtype int8 runs on the CPU only; on a GPU use float16 or bfloat16")

    def with_kernel(self, kernel: Kernel) -> "Compute":
        """For a model that can do with less precision on a CPU, unless the user named a dtype."""
        other = copy.copy(self)
        if self.dtype == "float32" and (self._may_round or kernel == "plain"):
            other.kernel = kernel
        return other

    @property
    def key(self) -> tuple[object, ...]:
        """All that decides what `place` makes of a network."""
        return self.device, self.stored_dtype, self.kernel if self.device.type == "cpu" else None

    @property
    def stored_dtype(self) -> torch.dtype:
        """What to load weights as. Quantisation starts from full precision."""
        dtype: torch.dtype = getattr(torch, "float32" if self.dtype == "int8" else self.dtype)
        return dtype

    def place(self, network: Any) -> Any:
        """Move a transformer to the device, in the chosen precision. Heads do not come here."""
        if self.device.type == "cpu" and self.stored_dtype == torch.float32:
            use_kernel(network.to(torch.float32), self.kernel)
            return network
        try:
            # One that was loaded in this precision keeps the parts that need a higher one.
            is_loaded_so = network.dtype == self.stored_dtype
            return network.to(self.device, None if is_loaded_so else self.stored_dtype)
        except torch.OutOfMemoryError as error:
            raise GaMtError(
                f"a model does not fit on {self.device}; try --dtype float16"
            ) from error

    def pad(self, rows: Sequence[Sequence[int]], filler: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Token ids padded on the right, and their attention mask."""
        width = max(map(len, rows))
        ids = torch.tensor([[*row, *[filler] * (width - len(row))] for row in rows])
        mask = torch.arange(width) < torch.tensor([len(row) for row in rows])[:, None]
        return ids.to(self.device), mask.long().to(self.device)

    def in_batches(
        self, lengths: Sequence[int], run: Callable[[list[int]], Iterable[Row]]
    ) -> list[Row]:
        """Call `run` on positions of similar length, and return its rows in the given order."""
        waiting = sorted(range(len(lengths)), key=lambda position: -lengths[position])
        rows: dict[int, Row] = {}
        while len(rows) < len(waiting):
            longest = max(1, lengths[waiting[len(rows)]])
            batch = waiting[len(rows) : len(rows) + max(1, self.batch_tokens // longest)]
            if self.device.type == "cpu":
                # A CPU is already busy with a small batch, and pays in full for padding.
                alike = sum(lengths[position] >= _LEAST_CPU_FILL * longest for position in batch)
                batch = batch[: max(alike, _BUSY_CPU_TOKENS // longest)]
            try:
                with torch.inference_mode():
                    rows.update(zip(batch, list(run(batch)), strict=True))
                continue
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the handler, whose traceback would keep the failed batch's tensors alive.
            self._halve(len(batch), longest)
        return [rows[position] for position in range(len(lengths))]

    def _halve(self, rows: int, longest: int) -> None:
        if rows == 1:
            raise GaMtError(f"out of memory on {self.device} for one text of {longest} tokens")
        self.shrink(rows // 2 * longest)

    def shrink(self, batch_tokens: int) -> None:
        """After memory ran out."""
        self.batch_tokens = batch_tokens
        _LOG.warning("out of memory; trying again in batches of %d tokens", self.batch_tokens)
        if self.device.type == "cuda":
            torch.cuda.empty_cache()


def is_out_of_memory(error: RuntimeError) -> bool:
    signs = "can't allocate memory", "MPS backend out of memory"
    return isinstance(error, torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name}: torch sees {torch.cuda.device_count()} CUDA devices")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise InputError("device mps: torch sees no Apple GPU")
    return device
