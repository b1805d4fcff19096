"""Keep passwords and keys out of messages and files."""

import os
import re

_MASK = "***"
SERVER_KEY_VARIABLES = ("OPENAI_API_KEY", "GA_MT_LLM_API_KEY")
"""They hold the keys of `--server` and of `--llm-server`."""
_KEY_VARIABLES = (*SERVER_KEY_VARIABLES, "HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "RAY_AUTH_TOKEN")
# A server that checks no key is given a word, such as EMPTY, which any text may hold.
_SHORTEST_KEY = 12

_CREDENTIALS = re.compile(r"://[^\s/]*:\S*@|https?://[^\s/]+@")
_SECRET_WORD = r"(?:(?:api|access|auth|hf)[-_]?(?:key|token)|token|password|secret)"
_NAMED_SECRET = re.compile(
    rf"([?&](?:{_SECRET_WORD}|key)=|(?<!\S)--{_SECRET_WORD}[= ])[^\s&]+", re.IGNORECASE
)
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
    return _NAMED_SECRET.sub(rf"\1{_MASK}", _MAYBE_SECRET.sub(_MASK, without_keys(message)))


def refuse_secrets(value: str) -> None:
    """For a value that goes into a run's files as it is."""
    if _CREDENTIALS.search(value) or _NAMED_SECRET.search(value) or without_keys(value) != value:
        raise ValueError(
            "it holds a password or key, which would be printed and saved; "
            "pass that in an environment variable"
        )
