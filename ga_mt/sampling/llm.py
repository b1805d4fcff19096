"""A local chat model that is given whole requests: the operators' LLM, or a judge."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ga_mt.errors import GaMtError, ModelError
from ga_mt.model_loader import ModelLoader
from ga_mt.models.loading import has_chat_template
from ga_mt.models.replies import Reply, ReplyLog
from ga_mt.sampling.prompts import Source
from ga_mt.sampling.strategies import Sentence, strategies_for
from ga_mt.sampling.translator import Translator


class LocalLlm(Translator):
    def __init__(self, name: str, loader: ModelLoader, role: str = "the --llm") -> None:
        if not has_chat_template(name):
            raise ModelError(f"model {name} is no chat model, so it cannot be {role}")
        prompts = {"prompt": "{source}", "system_prompt": None}
        super().__init__(name, loader, **prompts, strategy="greedy", merge_requests=False)

    @cached_property
    def _log(self) -> ReplyLog:
        # A cluster's node may not see the run folder.
        path = self.settings.replies
        return ReplyLog(path if path and Path(path).expanduser().parent.is_dir() else None)

    def reply(self, requests: Sequence[str]) -> list[str | GaMtError]:
        """The greedy answer to each request, which is saved."""
        identity = self.model.files.revision, self.settings.dtype, self.settings.max_tokens
        keys = [hashlib.sha256(json.dumps([*identity, r]).encode()).hexdigest() for r in requests]
        for key, request in zip(keys, requests, strict=True):
            if not self._log[key]:
                self._log.add(key, [self._answer(request)])
        return [self._log[key][0].whole_text for key in keys]

    def _answer(self, request: str) -> Reply:
        prompt = self.prompt.encode(Source(request))
        limit = min(self.model.token_limit - len(prompt), self.settings.max_tokens or len(prompt))
        if limit < 1:
            return Reply("", is_cut=True)
        greedy = strategies_for(self.settings, 0)
        [([[best]], _)] = self._decode([Sentence(prompt, limit)], greedy, self._special)
        return Reply(self._text(best.tokens[:-1]), best.is_cut)
