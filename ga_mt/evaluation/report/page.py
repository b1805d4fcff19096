"""Put the styles, the script and a run's contents into one HTML file."""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template
from typing import Any


def render_page(contents: dict[str, Any]) -> str:
    style, script = _asset("page.css"), _asset("page.js")
    policy = (
        f"default-src 'none'; style-src {_hash_source(style)}; script-src {_hash_source(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    return Template(_asset("page.html")).substitute(
        policy=policy, style=style, script=script, contents=_embeddable(contents)
    )


def _asset(name: str) -> str:
    return files("ga_mt.evaluation.report").joinpath(name).read_text("utf-8")


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _embeddable(contents: dict[str, Any]) -> str:
    text = json.dumps(_compact(contents), ensure_ascii=False, separators=(",", ":"))
    # With no "<" left, no text can close the element or open a comment. A folder's name may
    # hold bytes that are not UTF-8, and their backslash form is a JSON escape.
    return text.replace("<", "\\u003c").encode(errors="backslashreplace").decode()


def _compact(value: Any) -> Any:
    """Six digits are more than the page shows, and a browser's JSON has no NaN."""
    if isinstance(value, float):
        return float(f"{value:.6g}") if abs(value) < float("inf") else None
    if isinstance(value, dict):
        return {key: _compact(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_compact(item) for item in value]
    return value
