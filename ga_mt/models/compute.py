"""Where models run, in what precision, and in what size of batch."""

import logging
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch

from ga_mt.errors import GaMtError, InputError

Row = TypeVar("Row")

_LOG = logging.getLogger("ga_mt")
_BATCH_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16384}
_BUSY_CPU_TOKENS = 192
_LEAST_CPU_FILL = 0.85


class Compute:
    def __init__(
        self, device: str = "auto", batch_tokens: int | None = None, dtype: str = "float32"
    ) -> None:
        self.device = _choose_device(device)
        self.batch_tokens = batch_tokens or _BATCH_TOKENS[self.device.type]
        self.dtype = dtype
        if dtype == "int8" and self.device.type != "cpu":
            raise InputError("dtype int8 runs on the CPU only; on a GPU use float16 or bfloat16")

    @property
    def stored_dtype(self) -> torch.dtype:
        """What to load weights as. Quantisation starts from full precision."""
        dtype: torch.dtype = getattr(torch, "float32" if self.dtype == "int8" else self.dtype)
        return dtype

    def place(self, network: Any) -> Any:
        """Move a transformer to the device, in the chosen precision. Heads do not come here."""
        if self.dtype == "int8":
            return _quantise(network)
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
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise InputError("device mps: torch sees no Apple GPU")
    return device
