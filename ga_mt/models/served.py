"""A model behind an OpenAI-compatible server."""

import hashlib
import json
import logging
import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar
from urllib.parse import urlsplit

import openai

from ga_mt.errors import (
    FatalError,
    InputError,
    RefusedRequestError,
    RequestError,
    SingleRequestError,
)
from ga_mt.models.replies import Reply, ReplyLog, read_replies
from ga_mt.redaction import SERVER_KEY_VARIABLES, without_values
from ga_mt.settings import Settings

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_LOG = logging.getLogger("ga_mt")
_KEY_PIECE = 6
_CONNECT_SECONDS = 10
_HARMLESS = "Answer with the word OK."
_OTHER_NAMES = {"max_tokens": "max_completion_tokens"}
_NEVER_DROPPED = ("messages", *_OTHER_NAMES.values())
_SUSPECTS = (("n",), ("logprobs", "top_logprobs"), ("top_k", "min_p", "repetition_penalty"))
"""The fields to do without, in turn, if a server does not say which one it refuses."""

Body = Mapping[str, Any]
"""A chat request, without the model's name, `n` and `seed`."""


@dataclass
class _Fault(Exception):
    """A failure whose cause may be a field, the request's text, or the server."""

    message: str
    status: int = 0
    complaint: str = ""


def _origin(url: str) -> tuple[object, ...]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}[parts.scheme]


def _key_variable(url: str, settings: Settings) -> str:
    """Each key has one origin. The first is that of `--server`, or else of the only server."""
    first, second = SERVER_KEY_VARIABLES
    if url != settings.server and os.environ.get(second, "").strip():
        return second
    return first if _origin(url) == _origin(settings.server or url) else second


class ServedModel:
    def __init__(self, url: str, name: str, settings: Settings) -> None:
        self.name = name
        self.log = ReplyLog(settings.replies)
        self._url = url
        self._settings = settings
        self._lock = threading.Lock()
        self._answered = 0
        self._accepted: set[str] = set()
        self._sent_as: dict[str, str | None] = {}
        self._failed: set[str] = set()
        self._given_up: dict[str, str] = {}
        self._fatal: str | None = None
        self._key_variable = _key_variable(url, settings)
        self._key = os.environ.get(self._key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"{self._key_variable} holds a character that no key has")
        self._client = openai.OpenAI(
            base_url=url,
            api_key="none",
            timeout=openai.Timeout(settings.server_timeout, connect=_CONNECT_SECONDS),
            max_retries=settings.server_retries,
            # A proxy or a redirect would take the text and the key to another host.
            http_client=openai.DefaultHttpxClient(trust_env=False, follow_redirects=False),
        )
        # The client takes an organisation, a project and any other headers from the environment.
        self._headers: dict[str, Any] = dict.fromkeys(self._client.default_headers, openai.Omit())
        self._headers |= dict.fromkeys(("Accept", "Content-Type"), "application/json")
        self._headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.Omit()

    def only_model(self, metric: str) -> str:
        """The name of the one model that the server lists."""
        advice = f"name the judge's model, as in {metric}:MODEL"
        try:
            listing = self._client.models.with_raw_response.list(extra_headers=self._headers)
            names = [str(model["id"]) for model in listing.http_response.json()["data"]]
        except openai.APIError as error:
            cause = self._explain(error).args[0]
            raise FatalError(f"{cause}. To do without its list of models, {advice}") from None
        except (ValueError, LookupError, TypeError):
            names = []
        if len(names) != 1:
            listed = self._quote(", ".join(names)) if names else "no models"
            raise InputError(f"server {self._url} lists {listed}; {advice}")
        return names[0]

    def for_each(self, work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """With a bounded number of requests in flight. Ctrl-C does not wait for these threads."""
        with ThreadPool(max(1, min(len(items), self._settings.server_requests))) as pool:
            return pool.map(work, items, chunksize=1)

    @contextmanager
    def asking(self, *request: object) -> Iterator[str]:
        """Give a request's key in the `log` to one thread at a time. The runner repeats a segment
        that fails, which must not pay again for what was refused, or what has failed twice."""
        whole = [self._url, self.name, self._settings.extra_body, *request]
        key = hashlib.sha256(json.dumps(whole).encode()).hexdigest()
        with self.log.locks.setdefault(key, threading.Lock()):
            if key in self._given_up:
                raise SingleRequestError(self._given_up[key])
            try:
                yield key
            except SingleRequestError as error:
                if isinstance(error, RefusedRequestError) or key in self._failed:
                    self._given_up[key] = str(error)
                self._failed.add(key)
                raise

    def ask(self, body: Body, seed: int, count: int = 1) -> list[Reply]:
        """From 1 to `count` replies, since many servers ignore `n` or refuse it."""
        request = {**body, "seed": seed % 2**31}
        for name, value in self._settings.extra_body.items():
            request[name] = {**body.get(name, {}), **value} if isinstance(value, dict) else value
        answered = self._answered
        try:
            return self._negotiate(request | ({"n": count} if count > 1 else {}))[:count]
        except _Fault as error:
            fault = error
        # A wrong key and a moderated text may both get a 403. Only another text tells them apart.
        try:
            if self._answered == answered:
                self._negotiate(request | {"messages": _harmless(body["messages"])})
        except _Fault as other:
            if other.status != fault.status or fault.status >= 500:
                raise RequestError(fault.message) from None
            advice = f"check the URL, the model's name and {self._key_variable}"
            raise self._stop(f"{fault.message}, and a harmless text fails too; {advice}") from None
        is_refused = 400 <= fault.status < 500
        raise (RefusedRequestError if is_refused else SingleRequestError)(fault.message)

    def _negotiate(self, request: Body) -> list[Reply]:
        """Drop or rename fields until the server answers. Only an answer proves that they were
        the cause, since a complaint may also quote the user's text."""
        tried: dict[str, str | None] = {}
        while True:
            sent_as = self._sent_as | tried
            sent = {new: v for name, v in request.items() if (new := sent_as.get(name, name))}
            fields = {n: repr((n, value)) for n, value in sent.items() if n not in _NEVER_DROPPED}
            try:
                replies = self._post(sent)
                break
            except _Fault as fault:
                doubted = [name for name, field in fields.items() if field not in self._accepted]
                # OpenAI answers 403 if a model's log-probabilities are not to be had.
                statuses = (400, 403, 422) if "logprobs" in fault.complaint else (400, 422)
                if fault.status not in statuses or not (blamed := _blamed(fault, doubted)):
                    raise
                tried |= {name: _OTHER_NAMES.get(name) for name in blamed}
        with self._lock:
            self._answered += 1
            self._accepted.update(field for name, field in fields.items() if name != "seed")
            learnt = {name: new for name, new in tried.items() if name not in self._sent_as}
            self._sent_as = self._sent_as | learnt
            self._report(learnt)
        return replies

    def _report(self, sent_as: Mapping[str, str | None]) -> None:
        for name, new in sent_as.items():
            self.log.write({"server": self._url, "model": self.name, "field": name, "sent_as": new})
        fates = (f"{n} is sent as {to}" if to else f"{n} is left out" for n, to in sent_as.items())
        if said := ", ".join(fates):
            _LOG.warning("server %s refuses fields for %s: %s", self._url, self.name, said)

    def _post(self, request: Body) -> list[Reply]:
        if self._fatal:
            raise FatalError(self._fatal)
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name,
                messages=request["messages"],
                extra_body={name: value for name, value in request.items() if name != "messages"},
                extra_headers=self._headers,
            )
        except openai.APIError as error:
            raise self._explain(error) from None  # Its message quotes the server, key and all.
        text = response.http_response.content.decode(errors="ignore")
        try:
            return read_replies(text)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            problem = f"its answer is no chat completion: {self._quote(text)}"
            raise _Fault(f"server {self._url}: {problem}", 200) from None

    def _quote(self, text: str) -> str:
        """A server may echo the key whole, cut short, or in pieces between escapes."""
        text = text.replace(self._key, "***") if self._key else text
        for start in range(len(self._key) - _KEY_PIECE + 1):
            if (piece := self._key[start : start + _KEY_PIECE]) in text:
                text = re.sub(rf"[\w-]*{re.escape(piece)}[\w-]*", "***", text[:1000])
        return repr(without_values(text, self._settings.extra_body).strip()[:200])

    def _explain(self, error: openai.APIError) -> Exception:
        where = f"server {self._url}"
        if not isinstance(error, openai.APIStatusError):
            cause = self._quote(str(error.__cause__))
            # The HTTP library behind these classes differs between the client's releases.
            if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
                return self._stop(f"{where} cannot be reached ({cause})")
            if not isinstance(error, openai.APITimeoutError):
                return _Fault(f"{where} keeps dropping the connection ({cause})")
            seconds = self._settings.server_timeout
            return RequestError(f"{where} gave no answer in {seconds:g} s; raise --server-timeout")
        status, text = error.status_code, error.response.text
        message = f"{where} answered HTTP {status}, {self._quote(text)}"
        if status == 401:
            return self._stop(f"{message}; check {self._key_variable}")
        if status in (404, 405) or status < 400:
            return self._stop(f"{message}; check the URL and the model's name")
        if status in (408, 429):
            return RequestError(message)
        return _Fault(message, status, f"{error.param} {text}")

    def _stop(self, message: str) -> FatalError:
        self._fatal = self._fatal or message
        return FatalError(self._fatal)


def _harmless(messages: Sequence[Body]) -> list[Body]:
    """The same messages with another text, since a chat template may insist on their shape."""
    own = messages[-1]["content"]
    content = _HARMLESS if isinstance(own, str) else [{**own[0], "text": _HARMLESS}]
    return [*messages[:-1], {"role": "user", "content": content}]


def _blamed(fault: _Fault, fields: Sequence[str]) -> list[str]:
    """The first field that the complaint names, since it may go on to quote the whole request."""
    words = re.findall(r"\\[nrt]|\w+", fault.complaint)
    choices = ([word] for word in words if word in fields)
    guesses = ([name for name in names if name in fields] for names in _SUSPECTS)
    return next(choices, None) or next(filter(None, guesses), [])
