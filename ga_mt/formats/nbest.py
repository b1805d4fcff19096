"""Moses and Marian n-best lists: `0 ||| text ||| F0= -2.1 ||| -0.42`."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ga_mt.errors import InputError
from ga_mt.formats.contents import Contents, ReadContext, SegmentEntry, within_length
from ga_mt.segment import Candidate

NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|inf|nan)"

_ID = re.compile(r"\s*[0-9]{1,9}\s*")
_SCORE = re.compile(rf"\s*{NUMBER}\s*")
_FEATURES = re.compile(rf"\s*+(?:(?:[^\s=:]++[=:]\s*+)?{NUMBER}(?:\s++|$))*+")
# Word pairs, phrase spans, or Marian's soft alignment.
_ALIGNMENT = re.compile(r"\s*+(?:\d++[-=,.][-=,.\de]++\s*+)*+")
_MARIAN_MODEL = re.compile(rf"(?<!\S)F\d+=\s*({NUMBER})")
_END_MARK = re.compile(r"(?:^| )</s>$")
_BPE_JOINT = re.compile(r"(?<=\S)@@(?: |$)")
_SENTENCEPIECE_WORD = re.compile(r"(?:^| )▁")


def recognises(head: Sequence[str]) -> bool:
    parsed = [fields for line in head if (fields := _parse(line))]
    # `1 ||| Price ||| 5` may be a table row; a list has features or starts from 0.
    is_typical = any(number == 0 or "=" in features for number, _, features, _ in parsed)
    return is_typical and 2 * len(parsed) >= len(head)


def read(lines: Iterable[str], context: ReadContext) -> Contents:
    lists: defaultdict[int, list[Candidate]] = defaultdict(list)
    for at, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place = context.at(at)
        if not (fields := _parse(line)):
            raise InputError(f"{place}: not an n-best entry (ID ||| TEXT ||| FEATURES ||| SCORE)")
        number, text, features, score = fields
        text = within_length(join_subwords(_END_MARK.sub("", text)), place)
        lists[number].append(Candidate(text, context.origin, _logprob(features, score)))
    entries = [SegmentEntry(candidates=tuple(own)) for own in context.in_id_order(lists)]
    return Contents(context.name, "nbest", entries)


def _parse(line: str) -> tuple[int, str, str, float] | None:
    """The id, text, features and score. Read from the right, as the text may hold `|||`."""
    number, *fields = line.split("|||")
    if not _ID.fullmatch(number):
        return None
    while len(fields) > 2 and not _SCORE.fullmatch(fields[-1]) and _ALIGNMENT.fullmatch(fields[-1]):
        fields.pop()
    if len(fields) < 2 or not _SCORE.fullmatch(fields[-1]):
        return None
    score = float(fields.pop().strip())
    features = fields.pop() if len(fields) > 1 else ""
    if not (_FEATURES.fullmatch(features) or "=" in features):
        return None
    # Marian puts its alignment and word scores before the features.
    while len(fields) > 1 and (_ALIGNMENT.fullmatch(fields[-1]) or "WordScores=" in fields[-1]):
        fields.pop()
    return int(number.strip()), "|||".join(fields).strip(), features, score


def _logprob(features: str, score: float) -> float | None:
    # Marian's last field may be divided by the length; each model's own feature is a total.
    totals = [float(total) for total in _MARIAN_MODEL.findall(features)] or [score]
    mean = sum(totals) / len(totals)
    return mean if math.isfinite(mean) else None


def has_subwords(text: str) -> bool:
    return bool(_SENTENCEPIECE_WORD.search(text) or _BPE_JOINT.search(text))


def join_subwords(text: str) -> str:
    """Undo the segmentation that a decoder left in its output."""
    if _SENTENCEPIECE_WORD.search(text):
        return text.replace(" ", "").replace("▁", " ").strip()
    return _BPE_JOINT.sub("", text)
