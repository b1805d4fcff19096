"""Take a chat model's new version of a text out of its reply, or find that there is none."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import regex
from rapidfuzz.distance import Indel

from ga_mt.constraints.outliers import outliers
from ga_mt.languages import Language, LanguagePair
from ga_mt.text.chat_replies import unwrapped
from ga_mt.text.sentences import split_sentences
from ga_mt.text.words import bare_words, differences

_BREAK = regex.compile(r"[:：]\s|\n|\s\(")
_LEAST_KNOWN = 0.3
"""The share of a sentence's character n-grams that some candidate must have."""
_SHORTEST_REMARK = 3


def rewritten(
    reply: str, parent: str, source: str, candidates: Sequence[str], languages: LanguagePair
) -> str:
    """The parent, if the reply is a refusal, a comment, a part of the text or a text with chatter.

    A quality estimate may overlook all of these, and the floor does not hold for such a text.
    """
    bare = unwrapped(_unquoted(reply.strip(), parent), source, languages.target)
    text = _unquoted(bare.strip(), parent)
    known, target = list(dict.fromkeys([parent, *candidates])), languages.target
    order = 4 if target.uses_spaces else 2
    usual = set().union(*(_ngrams(other, order) for other in known))
    pieces = [_ngrams(piece, order) for piece in _pieces(text, target)]
    strange = sum(len(piece & usual) < _LEAST_KNOWN * len(piece) for piece in pieces)
    # A sentence that every candidate has left out is strange too, and may be put back.
    most = max(len(split_sentences(other, target)) for other in known)
    left_out = max(0, len(split_sentences(source, languages.source)) - most)
    if strange == len(pieces) or max(strange, _added_at_the_ends(text, known)) > left_out:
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


def _added_at_the_ends(text: str, known: Sequence[str]) -> int:
    """Count the ends at which it only adds a phrase to the nearest candidate, and most of that
    phrase's word pairs are in no candidate."""
    new = bare_words(text)
    old = min(map(bare_words, known), key=lambda words: Indel.distance(words, new))
    usual = {pair for other in known for pair in pairwise(bare_words(other))}
    added = (new[c:d] for a, b, c, d in differences(old, new) if a == b and a in (0, len(old)))
    return sum(
        2 * sum(pair in usual for pair in pairwise(words)) < len(words) - 1
        for words in added
        if sum(map(str.isalnum, words)) >= _SHORTEST_REMARK
    )


def _pieces(text: str, language: Language) -> list[str]:
    sentences = (s for part in _BREAK.split(text) for s in split_sentences(part, language))
    return [sentence.strip() for sentence in sentences if sentence.strip()]


def _ngrams(text: str, order: int) -> set[str]:
    folded = text.casefold()
    return {folded[at : at + order] for at in range(len(folded) - order + 1)}
