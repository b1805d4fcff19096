"""A server's replies: how they are read, and the file in which they are kept."""

import json
import math
import re
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ga_mt.errors import GaMtError, RequestError
from ga_mt.journal import append_record, read_journal
from ga_mt.redaction import without_keys

# Servers have a few words for a reply that ended by itself, and many for one that did not.
_ENDED = re.compile(r"stop|eos|end|complete|$", re.IGNORECASE).match

Token = tuple[str, dict[str, float]]
"""A token that was written, and the probabilities of the likeliest ones in its place."""


class Reply(NamedTuple):
    text: str
    is_cut: bool
    """Whether it was cut off, filtered or refused."""
    reason: str = ""
    """The server's word for which of these it was."""
    tokens: Sequence[Token] = ()
    """If log-probabilities were asked for and given. They are not kept."""

    @property
    def whole_text(self) -> str | GaMtError:
        return RequestError("it was cut off or refused") if self.is_cut else self.text


def read_replies(answer: str) -> list[Reply]:
    """Some servers answer with a stream of events, whether or not one was asked for."""
    events = [line[5:].strip() for line in answer.split("\n") if line.startswith("data:")]
    texts: dict[int, str] = defaultdict(str)
    reasons: dict[int, str] = {}
    tokens: dict[int, list[Token]] = defaultdict(list)
    for event in [e for e in events if e != "[DONE]"] if events else [answer]:
        for at, choice in enumerate(json.loads(event, strict=False)["choices"]):
            index = choice.get("index", at) if events else at
            message = choice.get("message") or choice.get("delta") or {}
            texts[index] += message.get("content") or ""
            with suppress(LookupError, TypeError):  # The text will do without them.
                tokens[index] += [*map(_read_token, choice["logprobs"]["content"])]
            if reason := "refusal" if message.get("refusal") else choice.get("finish_reason"):
                reasons.setdefault(index, _cleaned(reason))
    if not texts:
        raise ValueError("no choices")
    unsaid = "broken stream" if events and "[DONE]" not in events else ""
    ends = {index: reasons.get(index, unsaid) for index in sorted(texts)}
    cuts = {index: "" if _ENDED(end) else end for index, end in ends.items()}
    return [Reply(_cleaned(texts[at]), bool(cut), cut, tokens[at]) for at, cut in cuts.items()]


def _read_token(place: Mapping[str, Any]) -> Token:
    logs = {str(t["token"]): t["logprob"] for t in [place, *place["top_logprobs"]]}
    return str(place["token"]), {text: math.exp(min(log, 0)) for text, log in logs.items()}


def _cleaned(text: str) -> str:
    """Without NULs and lone surrogates. A pair that a stream has split is joined again."""
    whole = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
    return without_keys(whole.replace("\0", ""))


def _replies_in(record: Mapping[str, Any]) -> list[Reply]:
    return [Reply(*reply) for reply in record["replies"]]


class ReplyLog:
    """Replies by a hash of their request. With a file, only their places in it are held."""

    def __init__(self, path: str | None) -> None:
        self._path = Path(path).expanduser() if path else None
        self._records: dict[str, list[Any]] = defaultdict(list)
        self.locks: dict[str, threading.Lock] = {}
        place = 0
        for record, line in read_journal(self._path) if self._path else ():
            with suppress(KeyError, TypeError):
                _replies_in(record)
                self._records[record["key"]].append(place)
            place += len(line)

    def __getitem__(self, key: str) -> list[Reply]:
        if (records := self._records.get(key, [])) and self._path:
            with self._path.open("rb") as file:
                records = [json.loads(file.readline()) for _ in map(file.seek, records)]
        return [reply for record in records for reply in _replies_in(record)]

    def add(self, key: str, replies: Sequence[Reply]) -> None:
        record = {"key": key, "replies": [reply[:3] for reply in replies]}
        self._records[key].append(append_record(self._path, record) if self._path else record)

    def write(self, record: Mapping[str, Any]) -> None:
        if self._path:
            append_record(self._path, record)
