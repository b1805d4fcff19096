"""Where models run, and in what size of batch."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch

from ga_mt.errors import InputError

Row = TypeVar("Row")


class Compute:
    def __init__(self, device: str = "auto", batch_tokens: int | None = None) -> None:
        self.device = _choose_device(device)
        self.batch_tokens = batch_tokens or (16384 if self.device.type == "cuda" else 1024)

    def place(self, network: Any) -> Any:
        return network.to(self.device)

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
            with torch.inference_mode():
                rows.update(zip(batch, list(run(batch)), strict=True))
        return [rows[position] for position in range(len(lengths))]


def _choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name}: torch sees {torch.cuda.device_count()} CUDA devices")
    return device
