"""The operators' chat model, as a segment's code sees it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ga_mt.errors import RequestError
from ga_mt.inference.client import ModelClient
from ga_mt.inference.requests import Request
from ga_mt.languages import LanguagePair
from ga_mt.sampling.prompts import fill, quoted


@dataclass
class LlmClient:
    models: ModelClient
    languages: LanguagePair
    calls: int
    """How many different prompts the segment may send."""
    warnings: list[str] = field(default_factory=list)
    _replies: dict[str, str | None] = field(default_factory=dict)

    async def ask(self, template: str, texts: Mapping[str, object]) -> str | None:
        """Fill in the texts as JSON. There is no reply if the call fails or the budget is spent."""
        prompt = fill(template, self.languages, {name: quoted(t) for name, t in texts.items()})
        if prompt not in self._replies and len(self._replies) < self.calls:
            self._replies[prompt] = None
            try:
                [self._replies[prompt]] = await self.models.ask(Request("llm", "reply", (prompt,)))
            except RequestError as error:
                self.warnings.append(f"went on without a reply of --llm ({error})")
        return self._replies.get(prompt)
