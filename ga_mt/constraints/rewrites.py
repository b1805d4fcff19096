"""Take a chat model's new version of a text out of its reply, or find that there is none."""

import json
from collections.abc import Sequence
from contextlib import suppress

import regex

from ga_mt.constraints.outliers import outliers
from ga_mt.languages import Language, LanguagePair
from ga_mt.text.chat_replies import unwrapped
from ga_mt.text.sentences import split_sentences

_BREAK = regex.compile(r"[:：]\s|\n|\s\(")
_LEAST_KNOWN = 0.35


def rewritten(
    reply: str, parent: str, source: str, candidates: Sequence[str], languages: LanguagePair
) -> str:
    """The parent, if the reply is a refusal, a comment, a part of the text or a text with chatter.

    A quality estimate may overlook all of these, and the floor does not hold for such a text.
    """
    bare = unwrapped(_unquoted(reply.strip(), parent), source, languages.target)
    text = _unquoted(bare.strip(), parent)
    order = 4 if languages.target.uses_spaces else 2
    known = set().union(*(_ngrams(other, order) for other in (parent, *candidates)))
    pieces = [_ngrams(piece, order) for piece in _pieces(text, languages.target)]
    strange = sum(len(piece & known) < _LEAST_KNOWN * len(piece) for piece in pieces)
    # A sentence that every candidate has left out is strange too, and may be put back.
    left_out = len(_pieces(source, languages.source)) - len(_pieces(parent, languages.target))
    if strange > max(0, left_out) or strange == len(pieces):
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


def _pieces(text: str, language: Language) -> list[str]:
    sentences = (s for part in _BREAK.split(text) for s in split_sentences(part, language))
    return [sentence.strip() for sentence in sentences if sentence.strip()]


def _ngrams(text: str, order: int) -> set[str]:
    folded = text.casefold()
    return {folded[at : at + order] for at in range(len(folded) - order + 1)}
