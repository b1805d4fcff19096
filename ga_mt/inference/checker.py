"""The checker, as a segment's code sees it."""

from collections.abc import Sequence

from ga_mt.inference.client import ModelClient
from ga_mt.inference.requests import (
    AlignRequest,
    CheckRequest,
    FillRequest,
    IsMaskedRequest,
    PhraseRequest,
)
from ga_mt.segment import Alignment, Filler


class CheckerClient:
    def __init__(self, models: ModelClient) -> None:
        self._models = models

    async def accepts(self, before: str, after: str) -> bool:
        return await self._models.ask(CheckRequest("checker", before, after))

    async def is_masked(self) -> bool:
        return await self._models.ask(IsMaskedRequest("checker"))

    async def align(self, source: str, text: str) -> Alignment:
        return await self._models.ask(AlignRequest("checker", source, text))

    async def bits(self, phrases: Sequence[tuple[str, str, str]]) -> list[float]:
        return await self._models.ask(PhraseRequest("checker", tuple(phrases)))

    async def fillers(self, phrases: Sequence[tuple[str, str, str]]) -> list[list[Filler]]:
        return await self._models.ask(FillRequest("checker", tuple(phrases)))
