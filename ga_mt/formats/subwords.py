"""Undo the segmentation that a decoder left in its output."""

import re

_BPE_JOINT = re.compile(r"(?<=\S)@@(?: |$)")
_SENTENCEPIECE_WORD = re.compile(r"(?:^| )▁")


def has_subwords(text: str) -> bool:
    return bool(_SENTENCEPIECE_WORD.search(text) or _BPE_JOINT.search(text))


def join_subwords(text: str) -> str:
    if _SENTENCEPIECE_WORD.search(text):
        return text.replace(" ", "").replace("▁", " ").strip()
    return _BPE_JOINT.sub("", text)
