"""Sockeye's JSON output, with an object for each source line."""

from collections.abc import Iterable

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry, within_length
from ga_mt.formats.jsonl import records, text_in, translations_in
from ga_mt.formats.nbest import join_subwords
from ga_mt.segment import Candidate, Record


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    entries, by_id = [], {}
    for place, record in records(lines, context.name):
        source = text_in(record, ["text"], place)
        source = source and within_length(join_subwords(source), place)
        entries.append(SegmentEntry(source, _candidates(record, context.origin, place)))
        if isinstance(number := record.get("sentence_id"), int):
            by_id[number] = entries[-1]
    # The ids start again in each part of a file that was translated in parts.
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
