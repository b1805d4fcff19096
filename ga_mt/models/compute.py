"""Where models run, in what precision, and in what size of batch."""

import copy
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch

from ga_mt.errors import FatalError, GaMtError, InputError
from ga_mt.models.linear import Kernel, use_kernel

Row = TypeVar("Row")

_LOG = logging.getLogger("ga_mt")
_BATCH_TOKENS = {"cpu": 1024, "mps": 4096, "cuda": 16384}
_BUSY_CPU_TOKENS = 192
_LEAST_CPU_FILL = 0.85
_CPU_BYTES = 2 * 2**30
_USABLE_MEMORY = 0.8
# A logit is held as the network gives it, in float32, and as a log-probability.
_LOGIT_BYTES = 10
_OUT_OF_MEMORY = re.compile(
    "out of memory"  # CUDA's driver and MPS
    "|_STATUS_ALLOC_FAILED|_ALLOCATION_FAILED"  # cuBLAS and cuDNN
    "|Invalid buffer size"  # MPS
    "|can't allocate memory|not enough memory|bad_alloc"  # The CPU's allocators
    "|could not create a primitive$|could not allocate",  # oneDNN
    re.IGNORECASE | re.MULTILINE,
)


class Compute:
    def __init__(
        self, device: str = "auto", batch_tokens: int | None = None, dtype: str = "auto"
    ) -> None:
        self.device = _choose_device(device)
        self.batch_tokens = batch_tokens or _BATCH_TOKENS[self.device.type]
        self._sizes_batches = batch_tokens is None
        self._may_round = dtype == "auto"
        self.dtype = "float32" if dtype == "auto" else dtype
        self.stored_dtype: torch.dtype = getattr(torch, self.dtype.replace("int8", "float32"))
        """What to load weights as. Quantisation starts from full precision."""
        self.kernel: Kernel = "int8" if dtype == "int8" else "float32"
        if dtype == "int8" and self.device.type != "cpu":
            raise InputError("dtype int8 runs on the CPU only; on a GPU use bfloat16")

    def with_kernel(self, kernel: Kernel) -> "Compute":
        """For a model that can do with less precision on a CPU, unless the user named a dtype."""
        other = copy.copy(self)
        if self._may_round:
            other.kernel = kernel
        return other

    @property
    def key(self) -> tuple[object, ...]:
        """All that decides what `place` makes of a network."""
        return self.device, self.stored_dtype, self.kernel if self.device.type == "cpu" else None

    def place(self, network: Any, start: int | None = None) -> None:
        """Move a transformer to the device, in the chosen precision. Heads do not come here."""
        if self.device.type == "cpu" and self.stored_dtype == torch.float32:
            use_kernel(network.to(torch.float32), self.kernel, start)
            return
        try:
            # One that was loaded in this precision keeps the parts that need a higher one.
            is_loaded_so = network.dtype == self.stored_dtype
            network.to(self.device, None if is_loaded_so else self.stored_dtype)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            hint = "--dtype bfloat16" if self.dtype == "float32" else "a smaller one"
            raise GaMtError(f"a model does not fit on {self.device}; try {hint}") from error

    def free_bytes(self) -> int:
        """What this process may still use on its device, within its share of a GPU.

        On a CPU it is a constant, since batches move a result's last bits.
        """
        if self.device.type == "cpu":
            return _CPU_BYTES
        if self.device.type == "mps":
            return max(0, torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
        index = self.device.index
        free, total = torch.cuda.mem_get_info(index)
        share = int(total * torch.cuda.get_per_process_memory_fraction(index))
        # What torch has reserved and does not use is free to this process alone.
        most = min(share, free + torch.cuda.memory_reserved(index))
        return max(0, most - torch.cuda.memory_allocated(index))

    def require_finite(self, values: torch.Tensor, what: str) -> None:
        """`what` names the model. On a GPU this waits for the values."""
        if not torch.isfinite(values).all():
            hints = {"float16": "try --dtype bfloat16", "float32": "its weights may be damaged"}
            hint = hints.get(self.dtype, "try --dtype float32")
            raise FatalError(f"{what} gave a NaN or an infinity in {self.dtype}; {hint}")

    def pad(self, rows: Sequence[Sequence[int]], filler: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Token ids padded on the right, and their attention mask."""
        width = max(map(len, rows))
        ids = torch.tensor([[*row, *[filler] * (width - len(row))] for row in rows])
        mask = torch.arange(width) < torch.tensor([len(row) for row in rows])[:, None]
        return ids.to(self.device), mask.long().to(self.device)

    def in_batches(
        self,
        lengths: Sequence[int],
        run: Callable[[list[int]], Iterable[Row]],
        network: Any = None,
        *,
        predicted: float = 0,
    ) -> list[Row]:
        """Call `run` on positions of similar length, and return its rows in the given order.

        Batches are sized for `network`, which gives logits for the `predicted` share of tokens.
        """
        waiting = sorted(range(len(lengths)), key=lambda position: -lengths[position])
        rows: dict[int, Row] = {}
        while len(rows) < len(waiting):
            longest = max(1, lengths[waiting[len(rows)]])
            budget = self.batch_tokens
            if network is not None and self._sizes_batches:
                budget = min(budget, self._tokens_that_fit(network.config, longest, predicted))
            batch = waiting[len(rows) : len(rows) + max(1, budget // longest)]
            if self.device.type == "cpu":
                # A CPU is already busy with a small batch, and pays in full for padding.
                alike = sum(lengths[position] >= _LEAST_CPU_FILL * longest for position in batch)
                batch = batch[: max(alike, _BUSY_CPU_TOKENS // longest)]
            if (found := unless_out_of_memory(run, batch)) is not None:
                rows.update(zip(batch, found, strict=True))
            elif len(batch) > 1:
                self.shrink(len(batch) // 2 * longest)
            else:
                raise GaMtError(f"out of memory on {self.device} for one text of {longest} tokens")
        return [rows[position] for position in range(len(lengths))]

    def _tokens_that_fit(self, config: Any, length: int, predicted: float) -> int:
        """It is a power of two, so that a small change in the free memory changes no batch."""
        config = config.get_text_config()
        # A metric may hold three copies of every layer's states, besides one layer's own work.
        states = config.hidden_size * (3 * config.num_hidden_layers + 24)
        attention = 3 * getattr(config, "num_attention_heads", 0) * length
        token_bytes = 4 * (states + attention) + _LOGIT_BYTES * predicted * config.vocab_size
        return 1 << int(_USABLE_MEMORY * self.free_bytes() / token_bytes / 2).bit_length()

    def shrink(self, batch_tokens: int) -> None:
        """After memory ran out."""
        self.batch_tokens = batch_tokens
        _LOG.warning("out of memory; trying again in batches of %d tokens", self.batch_tokens)
        if self.device.type == "cuda":
            torch.cuda.empty_cache()


def hold_to_share(share: float, overhead: float) -> None:
    """Keep torch within this share of the GPU, less the bytes that the process takes besides."""
    if torch.cuda.is_available():
        total = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction(max(0.0, share - overhead / total))


def unless_out_of_memory(run: Callable[..., Iterable[Row]], *arguments: Any) -> list[Row] | None:
    """The error ends here, since its traceback would keep the failed batch's tensors alive."""
    try:
        with torch.inference_mode():
            return list(run(*arguments))
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        return None


def is_out_of_memory(error: BaseException) -> bool:
    """Only torch's GPU allocator has an error type for it."""
    is_typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return is_typed or bool(_OUT_OF_MEMORY.search(str(error)))


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name}: torch sees {torch.cuda.device_count()} CUDA devices")
    if device.type == "mps" and not torch.backends.mps.is_available():
        raise InputError("device mps: torch sees no Apple GPU")
    return device
