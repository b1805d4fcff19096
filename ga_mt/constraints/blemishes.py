"""Small damage that metrics overlook: doubled and glued words, stray spaces, lone brackets."""

from collections import Counter
from functools import lru_cache
from itertools import pairwise

import regex

from ga_mt.text.protected import without_spans

_CJK = r"[\p{Han}\p{Hiragana}\p{Katakana}，。、！？：；]"
_DOUBLED = regex.compile(rf"(?i)(?<!\w)(\w+(?:\s\w+){{0,2}}),?\s+\1(?!\w)|({_CJK}{{1,4}})\2")
# A pattern that starts with a character is much faster than one that starts by looking behind.
_BLEMISHES = {
    "marks": regex.compile(
        r"[,;:][,;:.!?]|[.!?][;:]|\.\.(?<!\.{3})(?!\.)|[,;:.!?](?<=^.)|[，、。]{2}"
    ),
    "glued": regex.compile(r"(?:[,;:!?](?=\p{L})|\.(?=\p{Lu}))(?<=\p{Ll}{2}.)|@(?<=\w@)(?=\w)"),
    "space": regex.compile(
        rf"\s(?:(?<=^\s)|\Z|[\s,.;:!?)\]]|(?={_CJK})(?<={_CJK}\s)|-(?<=\w\s-)(?=\w))|[(\[„]\s"
    ),
}
_MARKS = regex.compile(r"""[()\[\]{}"„“”«»‚‘‹›「」『』（）《》【】]|['’](?<!\w.)|['’](?!\w)""")
_PAIRS = frozenset(
    "() [] {} \"\" '' „“ „” “” ”” «» »« ‚‘ ‘’ ‹› ›‹ 「」 『』 （） 《》 【】".split()  # noqa: SIM905
)
_WORDS = regex.compile(r"\w+").findall


def _unpaired(text: str) -> list[str]:
    open_marks: list[str] = []
    for mark in _MARKS.findall(text):
        if open_marks and open_marks[-1] + mark in _PAIRS:
            open_marks.pop()
        else:
            open_marks.append(mark)
    return open_marks


@lru_cache(16)
def _blemishes(text: str) -> Counter[tuple[str, str]]:
    bare = without_spans(text, "0")
    found = Counter(
        (kind, match[0].casefold())
        for kind, pattern in _BLEMISHES.items()
        for match in pattern.finditer(bare)
    )
    found.update(("doubled", match[0].casefold()) for match in _DOUBLED.finditer(text))
    found.update(("unpaired", mark) for mark in _unpaired(bare))
    return found


def adds_a_blemish(old: str, new: str) -> bool:
    words = _WORDS(old)
    glued = {left + right for left, right in pairwise(words)} - set(words)
    return not (_blemishes(new) <= _blemishes(old) and glued.isdisjoint(_WORDS(new)))
