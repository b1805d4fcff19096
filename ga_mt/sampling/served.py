"""Candidates from a served chat model. It is given a whole segment, paragraph or not."""

import threading
from collections.abc import Sequence
from typing import Any

from ga_mt.errors import Failure, RequestError
from ga_mt.languages import LanguagePair
from ga_mt.models.served import Reply, ServedModel
from ga_mt.sampling.paragraphs import Sampled
from ga_mt.sampling.prompts import CANDIDATES_WITH_TERMS, CHAT_PROMPT, Source, request_for
from ga_mt.segment import Candidate
from ga_mt.settings import SERVED_ORIGIN, Settings


class ServedSampler:
    def __init__(self, model: ServedModel, languages: LanguagePair, settings: Settings) -> None:
        self._model = model
        self._languages = languages
        self._settings = settings

    def sample(self, sources: Sequence[Source]) -> list[Sampled | Failure]:
        def sample(source: Source) -> Sampled | Failure:
            try:
                return self._candidates(source)
            except RequestError as error:
                return Failure.of(error)

        return self._model.for_each(sample, sources)

    def _candidates(self, source: Source) -> Sampled:
        count = self._settings.candidate_count
        count = min(count, CANDIDATES_WITH_TERMS) if source.terms else count
        replies = self._replies(source, count)
        written = [reply for reply in replies if reply.text.strip()]
        if not written:
            raise RequestError(f"every reply of {self._model.name} was empty")
        whole = [reply for reply in written if not reply.is_cut][:count]
        warnings = []
        if not whole:
            warnings.append("every reply was cut off before it ended; raise --max-tokens")
        elif len(whole) < count:
            warnings.append(f"replies were empty or cut off, so there are fewer than {count}")
        if len(whole) > 1 and len({reply.text for reply in whole}) == 1:
            warnings.append(
                "all of the server's samples are the same; raise --temperature, and check that "
                "the server samples"
            )
        texts = (reply.text.strip() for reply in whole or written[:count])
        return [Candidate(text, SERVED_ORIGIN) for text in texts], warnings

    def _replies(self, source: Source, count: int) -> list[Reply]:
        """Ask until there are `count` complete replies, or twice as many replies in all."""
        model, settings = self._model, self._settings
        request = request_for(settings.prompt or CHAT_PROMPT, self._languages, source)
        body = {"messages": [{"role": "user", "content": request}], **_parameters(settings)}
        key = model.key_of(body, source.seed)
        with model.log.locks.setdefault(key, threading.Lock()):
            known = model.log[key]
            # Nothing but empty replies is a failure, which the next try may get past.
            most = 2 * count + (0 if any(reply.text.strip() for reply in known) else len(known))
            while len(known) < most:
                lacking = count - sum(bool(r.text.strip()) and not r.is_cut for r in known)
                if lacking <= 0:
                    break
                wanted = min(lacking, most - len(known))
                model.log.add(key, model.ask(body, source.seed + len(known), wanted))
                known = model.log[key]
        return known


def _parameters(settings: Settings) -> dict[str, Any]:
    """Optional fields are sent only if set, since a server may refuse one that it does not know."""
    is_greedy = settings.strategy == "greedy"
    optional = {
        "top_p": settings.top_p if settings.strategy in ("beam+epsilon", "nucleus") else None,
        "top_k": settings.top_k if settings.strategy == "top-k" else None,
        "min_p": settings.min_p,
        "max_tokens": settings.max_tokens,
    }
    given = {name: value for name, value in optional.items() if value}
    return {"temperature": 0 if is_greedy else settings.temperature, **given}
