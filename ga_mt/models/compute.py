"""Where models run, in what precision, and in what size of batch."""

import logging
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch

from ga_mt.errors import GaMtError, InputError

Row = TypeVar("Row")

_LOG = logging.getLogger("ga_mt")
_BUSY_CPU_TOKENS = 192
_LEAST_CPU_FILL = 0.85


class Compute:
    def __init__(
        self, device: str = "auto", batch_tokens: int | None = None, dtype: str = "float32"
    ) -> None:
        self.device = _choose_device(device)
        self.batch_tokens = batch_tokens or (16384 if self.device.type == "cuda" else 1024)
        self.dtype = dtype
        if dtype == "int8" and self.device.type != "cpu":
            raise InputError("dtype int8 runs on the CPU only; on a GPU use float16 or bfloat16")

    def place(self, network: Any) -> Any:
        """Move a transformer to the device, in the chosen precision. Heads do not come here."""
        if self.dtype == "int8":
            return _quantise(network)
        try:
            return network.to(self.device, getattr(torch, self.dtype))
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
        self.batch_tokens = rows // 2 * longest
        _LOG.warning("out of memory; trying again in batches of %d tokens", self.batch_tokens)
        if self.device.type == "cuda":
            torch.cuda.empty_cache()


def is_out_of_memory(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or "can't allocate memory" in str(error)


def _quantise(network: Any) -> Any:
    """A scale for each output channel: one for the whole tensor moves embeddings much more."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from torch.ao import quantization

        layers = {
            name: quantization.per_channel_dynamic_qconfig
            for name, layer in network.named_modules()
            if isinstance(layer, torch.nn.Linear) and layer is not network.get_output_embeddings()
        }
        return quantization.quantize_dynamic(network, layers, inplace=True)


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name}: torch sees {torch.cuda.device_count()} CUDA devices")
    return device
