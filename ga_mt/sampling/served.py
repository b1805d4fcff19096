"""A served chat model, as the sampler or as the operators' LLM."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from ga_mt.errors import GaMtError, RefusedRequestError, RequestError, as_failure
from ga_mt.languages import Language
from ga_mt.model_loader import ModelLoader
from ga_mt.models.replies import Reply
from ga_mt.sampling.paragraphs import Sampled
from ga_mt.sampling.prompts import CANDIDATES_WITH_TERMS, TEMPLATE_TOKEN, Chat, Source
from ga_mt.segment import Candidate
from ga_mt.settings import SERVED_ORIGIN, Settings
from ga_mt.text.chat_replies import unwrapped

# Ollama's names are such as `translategemma:4b`, and it serves that as a plain chat model.
_TRANSLATE_GEMMA = re.compile(r"translate[-_ ]?gemma(?!:)", re.IGNORECASE)
_WORD_JOINER = "\u2060"


def _code_of(language: Language) -> str:
    """A server does not list its template's codes, so name only a variety that matters."""
    if language.full_name == Language.parse(language.code).name:
        return language.code
    names_script = language.script.lower() in language.tag.lower() or not language.region
    return f"{language.code}-{language.script if names_script else language.region}"


class ServedSampler:
    """It is given a whole segment, paragraph or not."""

    def __init__(self, name: str, loader: ModelLoader) -> None:
        self._languages, self._settings = languages, settings = loader.languages, loader.settings
        self._model = loader.served(settings.server, name)
        codes = [*map(_code_of, languages.sides)] if _TRANSLATE_GEMMA.search(name) else []
        escape = partial(TEMPLATE_TOKEN.sub, rf"\g<0>{_WORD_JOINER}")
        self._chat = Chat(name, languages, settings.prompt, settings.system_prompt, escape, codes)

    def sample(self, sources: Sequence[Source]) -> list[Sampled | GaMtError]:
        return self._model.for_each(self._candidates, sources)

    def _candidates(self, source: Source) -> Sampled | GaMtError:
        count = self._settings.candidate_count
        count = min(count, CANDIDATES_WITH_TERMS) if source.terms else count
        try:
            texts = self._texts(source, count)
        except RequestError as error:
            return as_failure(error)
        warnings = []
        if len(texts) < count:
            warnings.append(
                f"replies were empty, filtered or cut off, so there are fewer than {count}"
            )
        if len(texts) > 1 and len(set(texts)) == 1:
            warnings.append(
                "all of the server's samples are the same; raise --temperature, and check that "
                "the server samples"
            )
        return [Candidate(text, SERVED_ORIGIN) for text in texts], warnings

    def _texts(self, source: Source, count: int) -> list[str]:
        """Ask until there are `count` complete replies, or twice as many replies in all."""
        model, settings = self._model, self._settings
        body = {"messages": self._chat.messages(source), **sampling_fields(settings)}
        if self._chat.fields:  # vLLM reads the codes from the message, and llama.cpp from here.
            body["chat_template_kwargs"] = self._chat.fields

        def complete(replies: Sequence[Reply]) -> list[str]:
            whole = (reply.text.strip() for reply in replies if not reply.is_cut)
            texts = (re.sub(rf"(?<=[<\[]){_WORD_JOINER}", "", text) for text in whole)
            return [t for t in texts if unwrapped(t, source.text, self._languages.target).strip()]

        with model.asking(body, source.seed) as key:
            known = model.log[key]
            texts = complete(known)
            # A segment that was left with none gets new draws when the command is repeated.
            most = 2 * count + (0 if texts else len(known))
            while (wanted := min(count - len(texts), most - len(known))) > 0:
                model.log.add(key, replies := model.ask(body, source.seed + len(known), wanted))
                known, texts = known + replies, texts + complete(replies)
            if not texts:
                reasons = sorted({reply.reason or "empty" for reply in known})
                advice = "; raise --max-tokens" if "length" in reasons else ""
                raise RefusedRequestError(
                    f"every reply of {model.name} was empty, filtered or cut off "
                    f"({', '.join(reasons)}){advice}"
                )
        return texts[:count]


class ServedLlm:
    def __init__(self, name: str, loader: ModelLoader) -> None:
        settings = loader.settings
        self._model = loader.served(settings.llm_server or settings.server, name)
        self._limit = {"max_tokens": settings.max_tokens} if settings.max_tokens else {}

    def reply(self, requests: Sequence[str]) -> list[str | GaMtError]:
        """The greedy answer to each request, which is saved."""
        return self._model.for_each(self._reply, requests)

    def _reply(self, request: str) -> str | GaMtError:
        body = {"messages": [{"role": "user", "content": request}], "temperature": 0, **self._limit}
        try:
            with self._model.asking(body) as key:
                if not self._model.log[key]:
                    self._model.log.add(key, self._model.ask(body, 0))
        except RequestError as error:
            return as_failure(error)
        return self._model.log[key][0].whole_text


def sampling_fields(settings: Settings) -> dict[str, Any]:
    """A server fills in what a request leaves out, so unused cut-offs get neutral values."""
    return {
        "temperature": 0 if settings.strategy == "greedy" else settings.temperature,
        "top_p": settings.top_p if settings.strategy in ("beam+epsilon", "nucleus") else 1.0,
        "top_k": settings.top_k if settings.strategy == "top-k" else -1,  # Older vLLM refuses 0.
        "min_p": settings.min_p,
        "repetition_penalty": 1.0,
        **({"max_tokens": settings.max_tokens} if settings.max_tokens else {}),
    }
