"""What the source proves that a translation must keep: its spans, its markup and its layout.

A candidate that lacks some of them may be repaired, from the source or from other candidates.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import regex

from ga_mt.text import icu
from ga_mt.text.json_text import json_outline
from ga_mt.text.protected import Span, protected_spans
from ga_mt.text.words import Words, differences, splice, split_words

Item = tuple[str, str]
"""A kind, such as `url`, and a key."""

JSON_SYNTAX: Item = ("JSON", "syntax")
_JSON_KEYS: Item = ("JSON", "keys")
_LINE_BREAK: Item = ("layout", "line break")
_ORDER: Item = ("order", "of tags and placeholders")
_WORD_TAG: Item = ("tag", "<…>")
_RESTORABLE = ("url", "email", "handle", "tag", "placeholder", "code")
_MOST_DONORS = 50

_LINK = regex.compile(r"(!?)\[(?:[^\[\]\n]|\[[^\[\]\n]*\])*+\](\((?:[^\s()]|\(\S*?\))++)[ )]")
_EMOJI = regex.compile(r"(?=\p{Emoji_Presentation}|\p{Extended_Pictographic}\ufe0f)\X")
_HAS_EMOJI = re.compile(r"[\u231a-\u2b55\ufe0f\U0001f000-\U0001faff]").search
_BROKEN_ENTITY = regex.compile(r"& (?:amp|lt|gt|quot|apos|nbsp|#\d+) ?;")
_TAG = regex.compile(r"<(/?)([\w:-]+)")
_WORD_IN_BRACKETS = regex.compile(r"< ?(\p{L}{3,}) ?/?>")
_HANDLE_IN_ANY_SCRIPT = regex.compile(r"@[^\0-\x7f]").search


class Structure:
    def __init__(self, source: str) -> None:
        self._source = source
        self._unspaced = "".join(source.split())
        self._outline = json_outline(source)
        self._arrangement = _arrangement(protected_spans(source))
        # A language has as many plural branches as it needs, so counts say nothing there.
        self._has_branches = bool(icu.has_choice(source))
        self._free_kinds = {"emoji", "link", "message syntax", "order"}
        """The kinds that a translation may have although the source has none."""
        if _HANDLE_IN_ANY_SCRIPT(source):
            self._free_kinds.add("handle")
        self.found = lru_cache(256)(self._find)
        self.in_source, self._loose_in_source = self.found(source), self._loose(source)

    def _find(self, text: str) -> Counter[Item]:
        spans = [span for span in protected_spans(text) if span.kind not in ("number", "entity")]
        found = Counter((s.kind, s.key) for s in spans if not self._may_be_prose(s.key))
        found[_WORD_TAG] = sum(self._may_be_prose(w[0]) for w in _WORD_IN_BRACKETS.finditer(text))
        if sum(s.kind in ("tag", "placeholder") for s in spans) > 1 and not self._has_branches:
            found[_ORDER] = _arrangement(spans) == self._arrangement
        if "](" in text:
            found.update(("link", f"{m[1]}[…]{m[2]})") for m in _LINK.finditer(text))
        if _HAS_EMOJI(text):
            found.update(("emoji", e.removesuffix("\ufe0f")) for e in _EMOJI.findall(text))
        found.update(("broken entity", entity) for entity in _BROKEN_ENTITY.findall(text))
        if "{" in text:
            found.update(("message syntax", choice) for choice in icu.outlines(text))
        if self._outline is not None:
            outline = json_outline(text)
            found[JSON_SYNTAX], found[_JSON_KEYS] = outline is not None, outline == self._outline
        elif "\n" in text and not self._has_branches:
            found[_LINE_BREAK] = sum(bool(line.strip()) for line in text.split("\n")) - 1
        return Counter(list(+found)) if self._has_branches else +found

    def _may_be_prose(self, tag: str) -> bool:
        """`<Enter>` and `<laughter/>` look like tags, but a translator may well translate them."""
        if not (word := _WORD_IN_BRACKETS.fullmatch(tag)):
            return False
        from lxml.html.defs import tags as html_tags

        return word[1].lower() not in html_tags and f"</{word[1]}>" not in self._source

    def _loose(self, text: str) -> set[str]:
        spans, is_prose = protected_spans(text), self._may_be_prose
        return {s.key for s in spans if s.kind == "entity" or (s.kind == "tag" and is_prose(s.key))}

    def loosely_changed(self, text: str) -> set[str]:
        """The entities and word-like tags that it adds or drops, as a right translation may."""
        return self._loose(text) ^ self._loose_in_source

    def kept(self, text: str) -> Counter[Item]:
        return self.in_source and self.found(text) & self.in_source

    def foreign(self, text: str) -> Counter[Item]:
        return self.found(text) and self.found(text) - self.in_source

    def invented(self, text: str) -> Counter[Item]:
        """The foreign items that no right translation can have."""
        foreign = self.foreign(text).items()
        found = Counter({item: n for item, n in foreign if item[0] not in self._free_kinds})
        # A translator rightly closes up an address that the source has with spaces in it.
        return found - Counter(i for i in found if i[1] in self._unspaced and not self.in_source[i])

    def with_links_closed(self, text: str) -> str:
        """Remove the spaces that systems put into the source's `![text](target)`."""
        for link in _LINK.finditer(self._source) if "](" in self._source else ():
            target = regex.escape(link[2][1:])
            text = regex.sub(rf"\] ?\( ?(?={target})", "](", text)
            if link[1]:
                text = regex.sub(rf"! (?=\[[^\[\]]*\]\({target})", "!", text)
        return text

    def repaired(self, text: str, wanted: Counter[Item], donors: Sequence[str]) -> str:
        text = self._with_mangled_spans_restored(self.with_links_closed(text))
        for item in (wanted - self.kept(text)).elements():
            needed = self.kept(text) + Counter([item])
            richer = [d for d in donors[:_MOST_DONORS] if self.kept(d)[item] >= needed[item]]
            options = map("".join, self._span_repairs(split_words(text), item, richer))
            text = next((option for option in options if self.kept(option) >= needed), text)
        return text

    def _with_mangled_spans_restored(self, text: str) -> str:
        """A cut or translated URL, handle or tag becomes the source's one that is missing."""
        invented, missing = self.invented(text), [*(self.in_source - self.kept(text)).elements()]
        if any(kind == "message syntax" for kind, _ in missing):
            return text  # The branches of a broken ICU message look like placeholders.
        for kind, key, start, end in reversed(protected_spans(text)):
            # A tag with readable attributes is several spans, and each has its own place.
            alike = [item for item in missing if item[0] == kind and _ends(item[1]) == _ends(key)]
            if alike and kind in _RESTORABLE and invented[kind, key]:
                invented[kind, key] -= 1
                missing.remove(alike[-1])
                text = text[:start] + alike[-1][1] + text[end:]
        return text

    def _span_repairs(self, words: Words, item: Item, donors: list[str]) -> list[Words]:
        """Take what the donors have where they have the item, the least first; or the item."""
        others = map(split_words, donors)
        gaps = [(a, b, other[c:d]) for other in others for a, b, c, d in differences(words, other)]
        gaps = [gap for gap in gaps if self.kept("".join(gap[2]))[item]]
        gaps.sort(key=lambda gap: max(len(gap[2]), gap[1] - gap[0]))
        options = [words[:start] + given + words[end:] for start, end, given in gaps]
        for start, end, given in gaps if item[0] in (*_RESTORABLE, "emoji") else ():
            at = start if given[0].strip() == item[1] else end
            options.append(splice(words, at, at, item[1]))
        return options


def _ends(tag: str) -> tuple[bool, bool]:
    return tag.startswith("<"), tag.endswith(">")


def _arrangement(spans: Sequence[Span]) -> tuple[list[str], int]:
    """The placeholders that are filled in by position, and how many tags close out of turn."""
    by_position = [s.key for s in spans if s.key[0] == "%" and not set(s.key) & set("$({")]
    tags = [found.groups() for s in spans if s.kind == "tag" and (found := _TAG.match(s.key))]
    closable = {name for slash, name in tags if slash}
    opened, misplaced = [], 0
    for slash, name in tags:
        if not slash and name in closable:
            opened.append(name)
        elif slash and opened[-1:] == [name]:
            opened.pop()
        else:
            misplaced += bool(slash)
    return by_position, misplaced
