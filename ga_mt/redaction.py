"""Keep passwords and keys out of messages and files."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from typing import Any

_MASK = "***"
SERVER_KEY_VARIABLES = ("OPENAI_API_KEY", "GA_MT_LLM_API_KEY")
"""They hold the keys of `--server` and of `--llm-server`."""
_KEY_VARIABLES = (*SERVER_KEY_VARIABLES, "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "RAY_AUTH_TOKEN")
# A server that checks no key is given a word, such as EMPTY, which any text may hold.
_SHORTEST_KEY = 12

HASHED = re.compile(r"sha256:[0-9a-f]{12}\b")
_MAY_HOLD_KEY = re.compile(r"://[^\s/]*:\S*@|https?://(?:[^\s/]+@|\S+\?)|(?i:\bcommand:)")
# A word of four characters or more, but not the name of a flag or of a variable.
_VALUE = re.compile(r"""(?<![^\s=:,'"])(?!--)[^\s=:,'"]{4,}+(?!=[^\s=])""")
_MAYBE_SECRET = re.compile(
    r"""(?<=://)\S*(?=@)                    # A user and password.
    | (?<=:)[^\s/]+(?=@)                    # A password in an address with no scheme.
    | (?<=[\w/]\?)[^\s'"]*[^\s'":;,.]       # A query.
    """,
    re.VERBOSE,
)


def without_keys(text: str) -> str:
    """Without the keys that the environment holds."""
    for name in _KEY_VARIABLES:
        if len(key := os.environ.get(name, "").strip()) >= _SHORTEST_KEY:
            text = text.replace(key, _MASK)
    return text


def redacted(message: str) -> str:
    """Without keys, or any address's user, password and query."""
    return _MAYBE_SECRET.sub(_MASK, without_keys(message))


def without_values(answer: str, given: Any) -> str:
    """A program or a server may quote the arguments or the JSON values that it was given."""
    if isinstance(given, dict | list):
        for item in given.values() if isinstance(given, dict) else given:
            answer = without_values(answer, item)
        return answer
    for value in sorted(_VALUE.findall(str(given)), key=len, reverse=True):
        answer = answer.replace(value, _MASK).replace(value.replace("/", "\\/"), _MASK)
    return answer


def hashed(value: Any) -> str:
    return f"sha256:{hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]}"


def map_texts(change: Callable[[str], str], value: Any) -> Any:
    """Change every string of a JSON value, keys included."""
    if isinstance(value, dict):
        return {change(key): map_texts(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_texts(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def may_hold_key(value: str) -> bool:
    return bool(_MAY_HOLD_KEY.search(value)) or without_keys(value) != value


def refuse_secrets(value: str) -> None:
    """For a value that goes into a run's files as it is."""
    if may_hold_key(value):
        raise ValueError(
            "it holds a password, a key or a command, which would be printed and saved; "
            "pass a key in an environment variable"
        )
