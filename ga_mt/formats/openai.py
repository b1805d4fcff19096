"""Replies of an OpenAI-compatible server, one a line, and the output of its batch API."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry, within_length
from ga_mt.formats.jsonl import records, text_in
from ga_mt.segment import Candidate, Record

_LAST_NUMBER = re.compile(r"(?<!\d)(\d{1,9})\D*$")


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    """A batch comes back in any order, so the number that ends each `custom_id` places it."""
    replies: defaultdict[int, list[Candidate]] = defaultdict(list)
    prefixes = set()
    for position, (place, record) in enumerate(records(lines, context.name)):
        if "custom_id" in record:
            name = str(record["custom_id"])
            if not (found := _LAST_NUMBER.search(name)):
                raise InputError(f'{place}: "custom_id" must end in the number of its segment')
            position = int(found[1])
            prefixes.add(name[: found.start()])
        if len(prefixes) > 1:
            raise InputError(f'{place}: "custom_id" may differ only in the number of its segment')
        texts = [within_length(text, place) for text in _texts(record, place, context)]
        replies[position] += [Candidate(text, context.origin) for text in texts or [""]]
    in_order = context.in_id_order(replies, first=0 if 0 in replies else 1)
    entries = [SegmentEntry(candidates=tuple(own)) for own in in_order]
    return Contents(context.name, "openai", entries)


def _texts(record: Record, place: str, context: ReadContext) -> list[str]:
    try:
        response = record.get("response") or record
        body = response.get("body") or response
        if record.get("error") or body.get("error") or response.get("status_code", 200) != 200:
            context.notices.warn(place, "the request failed, so it gives no candidate")
            return []
        if "choices" not in body:
            messages = [item for item in body["output"] if item["type"] == "message"]
            choices = [] if body.get("status") == "incomplete" else messages
        else:
            choices = list(filter(_is_whole, messages := body["choices"]))
        if len(choices) < len(messages):
            context.notices.warn(place, "left out a reply that was cut off, filtered or refused")
        return [_content(choice.get("message") or choice, place) for choice in choices]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f'{place}: not a reply with "choices" or "output"') from error


def _is_whole(choice: Record) -> bool:
    is_refused = (choice.get("message") or {}).get("refusal")
    return not is_refused and choice.get("finish_reason") not in ("length", "content_filter")


def _content(message: Record, place: str) -> str:
    parts = message["content"] if isinstance(message.get("content"), list) else [message]
    return "".join(text_in(part, ("content", "text"), place) or "" for part in parts).strip()
