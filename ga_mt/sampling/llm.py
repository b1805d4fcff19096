"""The operators' chat model, local or served. It gives one greedy reply, and saves it."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ga_mt.errors import Failure, RequestError
from ga_mt.models.replies import Reply, ReplyLog
from ga_mt.settings import Settings

if TYPE_CHECKING:
    from ga_mt.models.served import ServedModel
    from ga_mt.sampling.translator import Translator


class ServedLlm:
    def __init__(self, model: "ServedModel", settings: Settings) -> None:
        self._model = model
        self._limit = {"max_tokens": settings.max_tokens} if settings.max_tokens else {}

    def reply(self, prompts: Sequence[str]) -> list[str | Failure]:
        return self._model.for_each(self._reply, prompts)

    def _reply(self, prompt: str) -> str | Failure:
        body = {"messages": [{"role": "user", "content": prompt}], "temperature": 0, **self._limit}
        model, key = self._model, self._model.key_of(body)
        try:
            with model.asking(key):
                if not model.log[key]:
                    model.log.add(key, model.ask(body, 0))
        except RequestError as error:
            return Failure.of(error)
        return _text_of(model.log[key][0])


class LocalLlm:
    def __init__(self, translator: "Translator", settings: Settings) -> None:
        self._translator, self._limit = translator, settings.max_tokens
        self._identity = [translator.model.files.revision, settings.dtype, settings.max_tokens]
        # A cluster's node may not see the run folder.
        path = settings.replies and Path(settings.replies).expanduser()
        self._log = ReplyLog(settings.replies if path and path.parent.is_dir() else None)

    def reply(self, prompts: Sequence[str]) -> list[str | Failure]:
        return list(map(self._reply, prompts))

    def _reply(self, prompt: str) -> str | Failure:
        key = hashlib.sha256(json.dumps([*self._identity, prompt]).encode()).hexdigest()
        if not self._log[key]:
            self._log.add(key, [Reply(*self._translator.reply(prompt, self._limit))])
        return _text_of(self._log[key][0])


def _text_of(reply: Reply) -> str | Failure:
    return Failure("it was cut off or refused", RequestError) if reply.is_cut else reply.text
