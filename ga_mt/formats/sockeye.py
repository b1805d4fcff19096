"""Sockeye's JSON output, with an object for each source line."""

import re
from collections.abc import Iterable, Sequence

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry
from ga_mt.formats.jsonl import Record, records, text_in, translations_in
from ga_mt.formats.limits import within_length
from ga_mt.formats.nbest import join_subwords
from ga_mt.segment import Candidate

_KEYS = re.compile(r'"(\w+)"\s*:').findall
_SIGNATURES = ({"translations", "scores"}, {"sentence_id", "translation", "score"})


def recognises(head: Sequence[str], *, is_source: bool) -> bool:
    """For a file that is known to be JSON Lines. Sockeye passes on any keys of its input."""
    keys = set(_KEYS(head[0]))
    ours = {"candidates", "hypotheses", *(("source", "src") if is_source else ())}
    return any(signature <= keys for signature in _SIGNATURES) and not keys & ours


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    ids, entries = [], []
    for place, record in records(lines, context):
        source = text_in(record, ["text"], place)
        source = source and within_length(join_subwords(source), place)
        entries.append(SegmentEntry(source, _candidates(record, context.origin, place)))
        ids.append(record.get("sentence_id"))
    # The ids start again in each part of a file that was translated in parts.
    by_id = {id: entry for id, entry in zip(ids, entries, strict=True) if isinstance(id, int)}
    if len(by_id) == len(entries):
        entries = [by_id[id] for id in sorted(by_id)]
    return Contents(context.name, "sockeye", entries)


def _candidates(record: Record, origin: str, place: str) -> tuple[Candidate, ...]:
    key = "translations" if record.get("translations") else "translation"
    texts = [candidate.text for candidate in translations_in(record, [key], origin, place)]
    if not texts:
        raise InputError(f'{place}: no "translation" or "translations"')
    scores = record.get("scores") if key == "translations" else [record.get("score")]
    if not isinstance(scores, list) or len(scores) != len(texts):
        raise InputError(f'{place}: "scores" must hold one score for each of the "translations"')
    return tuple(
        Candidate(within_length(join_subwords(text), place), origin, _logprob(score, text))
        for text, score in zip(texts, scores, strict=True)
    )


def _logprob(score: object, text: str) -> float | None:
    """The score is the negative log-probability, divided by the tokens and the end mark."""
    # Sockeye 3 lists the scores of the target factors after that of the words.
    score = score[0] if isinstance(score, list) and score else score
    if not isinstance(score, int | float) or not abs(score) < 1e300:
        return None
    return -float(score) * (len(text.split()) + 1)
