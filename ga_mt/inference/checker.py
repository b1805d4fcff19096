"""The checker's model, as a segment's code sees it."""

from collections.abc import Hashable, Sequence
from typing import Any

from ga_mt.inference.client import ModelClient
from ga_mt.inference.requests import Request
from ga_mt.segment import Alignment, Filler


class CheckerClient:
    """A phrase is given as the text before it, the phrase itself and the text after it."""

    def __init__(self, models: ModelClient) -> None:
        self._models = models

    async def _ask(self, method: str, *items: Hashable) -> list[Any]:
        return await self._models.ask(Request("checker", method, items))

    async def accepts(self, before: str, after: str) -> bool:
        """Whether an edit leaves a text as well formed as it was."""
        return all(await self._ask("accepts", (before, after)))

    async def is_masked(self) -> bool:
        """Whether the model is a masked one, which the methods below need."""
        return all(await self._ask("is_masked", None))

    async def align(self, source: str, text: str) -> Alignment:
        alignments: list[Alignment] = await self._ask("masked.align", (source, text))
        return alignments[0]

    async def bits(self, phrases: Sequence[tuple[str, str, str]]) -> list[float]:
        """The surprisal of each phrase."""
        return await self._ask("masked.phrase_bits", *phrases)

    async def fillers(self, phrases: Sequence[tuple[str, str, str]]) -> list[list[Filler]]:
        """The words that could stand in place of each phrase."""
        return await self._ask("masked.fillers", *phrases)
