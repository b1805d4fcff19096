"""A model behind an OpenAI-compatible server, and the replies that it has already given."""

import hashlib
import json
import os
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import openai

from ga_mt.errors import InputError, RefusedRequestError, RequestError, ServerError
from ga_mt.redaction import without_keys
from ga_mt.settings import Settings

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_KEY_PIECE = 6

Body = Mapping[str, Any]
"""A chat request, without the model's name, `n` and `seed`."""


class Reply(NamedTuple):
    text: str
    is_cut: bool


class ReplyLog:
    """Replies by request, each written to the file as it arrives. The key is a hash that leaves
    out the address, since a cluster's server has a new one in every job."""

    def __init__(self, path: str | None) -> None:
        self._path = Path(path).expanduser() if path else None
        self._replies: dict[str, list[Reply]] = defaultdict(list)
        self.locks: dict[str, threading.Lock] = {}
        stored = self._path.read_bytes() if self._path and self._path.exists() else b""
        for line in stored.splitlines():
            try:
                record = json.loads(line)
                self._replies[record["key"]] += [Reply(*reply) for reply in record["replies"]]
            except (ValueError, KeyError, TypeError):
                continue  # Torn by a kill; the server is asked again.
        if stored and not stored.endswith(b"\n"):
            self._write("\n")

    def __getitem__(self, key: str) -> list[Reply]:
        return list(self._replies[key])

    def add(self, key: str, replies: Sequence[Reply]) -> None:
        self._replies[key] += replies
        self._write(json.dumps({"key": key, "replies": replies}) + "\n")

    def _write(self, text: str) -> None:
        if self._path:
            with self._path.open("ab", buffering=0) as file:
                file.write(text.encode())


class ServedModel:
    def __init__(self, url: str, name: str, settings: Settings) -> None:
        self.name = name
        self.log = ReplyLog(settings.replies)
        self._url = url
        self._settings = settings
        self._takes_n = True
        self._fatal: ServerError | None = None
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError("OPENAI_API_KEY holds a character that no key has")
        self._client = openai.OpenAI(
            base_url=url,
            api_key=self._key or "none",
            timeout=settings.server_timeout,
            max_retries=settings.server_retries,
            # A proxy or a redirect would take the text and the key to another host.
            http_client=openai.DefaultHttpxClient(trust_env=False, follow_redirects=False),
        )

    def key_of(self, *request: object) -> str:
        return hashlib.sha256(json.dumps([self.name, *request]).encode()).hexdigest()

    def for_each(self, work: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """With a bounded number of requests in flight. Ctrl-C does not wait for these threads."""
        with ThreadPool(max(1, min(len(items), self._settings.server_requests))) as pool:
            return pool.map(work, items, chunksize=1)

    def ask(self, body: Body, seed: int, count: int = 1) -> list[Reply]:
        """From 1 to `count` replies, since many servers ignore `n` or refuse it."""
        if count > 1 and self._takes_n:
            with suppress(RefusedRequestError):
                return self._post({**body, "n": count}, seed)[:count]
            replies = self._post(body, seed)
            self._takes_n = False
            return replies[:1]
        return self._post(body, seed)[:1]

    def _post(self, body: Body, seed: int) -> list[Reply]:
        if self._fatal:
            raise self._fatal
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name,
                messages=body["messages"],
                seed=seed % 2**31,
                extra_body={name: value for name, value in body.items() if name != "messages"},
                extra_headers={} if self._key else {"Authorization": openai.Omit()},
            )
        except openai.APIError as error:
            raise self._explain(error) from None  # Its message quotes the server, key and all.
        text = response.http_response.content.decode(errors="replace")
        try:
            return _read_replies(text)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            problem = f"its answer is no chat completion: {self._quote(text)}"
            raise RequestError(f"server {self._url}: {problem}") from None

    def _quote(self, text: str) -> str:
        """A server may echo the key whole, cut short, or in pieces between escapes."""
        text = text.replace(self._key, "***") if self._key else text
        for start in range(len(self._key) - _KEY_PIECE + 1):
            if (piece := self._key[start : start + _KEY_PIECE]) in text:
                text = re.sub(rf"[\w-]*{re.escape(piece)}[\w-]*", "***", text[:1000])
        return repr(text.strip()[:200])

    def _explain(self, error: openai.APIError) -> RequestError | ServerError:
        where = f"server {self._url}"
        if isinstance(error, openai.APITimeoutError):
            seconds = self._settings.server_timeout
            return RequestError(f"{where} gave no answer in {seconds:g} s; raise --server-timeout")
        if not isinstance(error, openai.APIStatusError):
            cause = self._quote(str(error.__cause__))
            self._fatal = ServerError(f"{where} cannot be reached ({cause})")
            return self._fatal
        status = error.status_code
        message = f"{where} answered HTTP {status}, {self._quote(error.response.text)}"
        if status in (401, 403):
            self._fatal = ServerError(f"{message}; check OPENAI_API_KEY")
        elif status in (404, 405) or status < 400:
            self._fatal = ServerError(f"{message}; check the URL and the model's name")
        return self._fatal or (RefusedRequestError if status in (400, 422) else RequestError)(
            message
        )


def _read_replies(text: str) -> list[Reply]:
    """Some servers answer with a stream of events, whether or not one was asked for."""
    events = [line[5:].strip() for line in text.split("\n") if line.startswith("data:")]
    texts: dict[int, str] = defaultdict(str)
    reasons: dict[int, str | None] = {}
    for event in map(json.loads, [e for e in events if e != "[DONE]"] if events else [text]):
        for at, choice in enumerate(event["choices"]):
            index = choice.get("index", at) if events else at
            message = choice.get("message") or choice.get("delta") or {}
            texts[index] += message.get("content") or ""
            reasons[index] = choice.get("finish_reason") or reasons.get(index)
    if not texts:
        raise ValueError("no choices")
    has_ended = not events or "[DONE]" in events
    cut = ("length", "content_filter", "abort", *([] if has_ended else [None]))
    return [Reply(without_keys(texts[index]), reasons[index] in cut) for index in sorted(texts)]
