"""Take a chat model's new version of a text out of its reply, or find that there is none."""

import json
from collections.abc import Sequence
from contextlib import suppress

import regex

from ga_mt.constraints.counterparts import ngrams_of, outliers
from ga_mt.languages import LanguagePair
from ga_mt.text.chat_replies import unwrapped
from ga_mt.text.sentences import statements

_LEAST_KNOWN = 0.3
"""The share of a sentence's character n-grams that some candidate must have."""


def rewritten(
    reply: str, parent: str, source: str, candidates: Sequence[str], languages: LanguagePair
) -> str:
    """The parent, if the reply is a refusal, a comment, a part of the text or a text with chatter.

    A quality estimate may overlook all of these, and the floor does not hold for such a text.
    """
    bare = unwrapped(_unquoted(reply.strip(), parent), source, languages.target)
    text = _unquoted(bare.strip(), parent)
    usual = set().union(*(ngrams_of(other, languages.target) for other in {parent, *candidates}))
    pieces = [ngrams_of(piece, languages.target) for piece in statements(text)]
    strange = sum(len(piece & usual) < _LEAST_KNOWN * len(piece) for piece in pieces)
    # A sentence that every candidate has left out is strange too, and may be put back.
    left_out = len(statements(source)) - max(len(statements(t)) for t in {parent, *candidates})
    if strange == len(pieces) or strange > max(0, left_out):
        return parent
    if text in outliers({text: 0.4, parent: 0.6}, source, languages):
        return parent
    return text if text.count("\n") <= max(source.count("\n"), parent.count("\n")) else parent


def _unquoted(text: str, parent: str) -> str:
    """A model may answer with a JSON string, as its prompt has the texts."""
    if text.startswith('"') and (text.startswith('"\\"') or not parent.startswith('"')):
        with suppress(ValueError):
            # An escape may stand for half a character or a NUL, which no file should get.
            return regex.sub(r"[\0\p{Cs}]", "", json.loads(text, strict=False))
    return text
