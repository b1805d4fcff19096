"""Give the words of a passage their surprisals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ga_mt.inference.client import ModelClient
from ga_mt.inference.requests import Request
from ga_mt.inference.stages import ModelSpec, surprisal_spec
from ga_mt.information.profile import as_one_text, documents_of, split_by_line
from ga_mt.runner.job import Job
from ga_mt.segment import Record

_LINES_AT_ONCE = 64


@dataclass(frozen=True)
class Passage:
    """Lines that the model reads together: a document, or enough lines to fill its batches.
    Shards and resumed runs keep them together too, and so give the same numbers."""

    index: int
    first_line: int
    lines: tuple[str, ...]
    documents: tuple[int, ...]
    """For each line, the number of its document."""


@dataclass(kw_only=True)
class SurprisalJob(Job[Passage]):
    command = "surprisal"
    unit = "passage"

    model: str
    in_context: bool
    """Whether a line is read after the earlier lines of its document."""
    exponent: float

    @property
    def models(self) -> Sequence[ModelSpec]:
        return [surprisal_spec(self.model)]

    def passages(self, lines: Sequence[str], document_ids: Sequence[str]) -> list[Passage]:
        groups = documents = documents_of(document_ids)
        if not self.in_context:
            starts = range(0, len(lines), _LINES_AT_ONCE)
            groups = [range(start, start + _LINES_AT_ONCE) for start in starts]
        numbers = [number for number, document in enumerate(documents) for _ in document]
        return [
            Passage(at, g.start, tuple(lines[g.start : g.stop]), tuple(numbers[g.start : g.stop]))
            for at, g in enumerate(groups)
        ]

    def describe(self, segments: Sequence[Passage]) -> dict[str, Any]:
        context = "document" if self.in_context else "line"
        options = {"context": context, "exponent": self.exponent, "language model": self.model}
        return super().describe(segments) | {"options": options}

    def length(self, segment: Passage) -> int:
        return sum(map(len, segment.lines))

    async def run(self, segment: Passage, models: ModelClient) -> Record:
        texts = (as_one_text(segment.lines),) if self.in_context else segment.lines
        profiles = await models.ask(Request("surprisal", "profiles", texts))
        if self.in_context:
            profiles = split_by_line(profiles[0], segment.lines)
        rows = zip(segment.lines, segment.documents, profiles, strict=True)
        return {
            "lines": [
                {"line": at, "document": document, "text": text, "words": p.words, "bits": p.bits}
                for at, (text, document, p) in enumerate(rows, segment.first_line + 1)
            ]
        }
