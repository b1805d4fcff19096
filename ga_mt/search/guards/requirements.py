"""What a translation must contain: the source's spans and markup."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

import regex

from ga_mt.languages import LanguagePair
from ga_mt.search.guards.markup import LINE_BREAK, Item, arrangement, markup_in, may_be_prose
from ga_mt.search.guards.numbers import SourceNumbers
from ga_mt.text import icu
from ga_mt.text.protected import MAY_HOLD_VERBATIM, Span, protected_spans

_MINUS = regex.compile(r"(?<![\w%.,)]\s?)[-−]\d|(?<=\p{L}\s)[-−]\d")
_ANY_MINUS = regex.compile(
    r"[-−–]\s?\d|minus|moins|men?no|mínus|минус|零下|负|マイナス|영하", regex.I
)
_HANDLE_IN_ANY_SCRIPT = regex.compile(r"@[^\0-\x7f]").search
_SIGN, _ORDER = ("sign", "minus"), ("order", "of tags and placeholders")
_MOST_TRANSLATE_A_TAG = 0.75


class Requirements:
    def __init__(self, source: str, languages: LanguagePair, *, protects_spans: bool) -> None:
        self._source = source
        self._protects_spans = protects_spans
        self._found = lru_cache(256)(self._find)
        spans = protected_spans(source) if protects_spans else ()
        self._numbers = SourceNumbers(source, spans, languages)
        # A language has as many plural branches as it needs, so counts say nothing there.
        self._has_branches = bool(icu.has_choice(source))
        self._free_kinds = {"number", "emoji", "link", "message syntax"}
        """What a translation may have that the source has not."""
        if _HANDLE_IN_ANY_SCRIPT(source):
            self._free_kinds.add("handle")
        self.in_source = self._verbatim(source, spans) if protects_spans else Counter[Item]()
        self.in_source.update(("number", value) for value in self._numbers.values)
        self._arrangement = arrangement(spans)
        if self._numbers.values and _MINUS.search(source):
            self.in_source[_SIGN] = 1
        if sum(s.kind in ("tag", "placeholder") for s in spans) > 1 and not self._has_branches:
            self.in_source[_ORDER] = 1

    def _verbatim(self, text: str, spans: Sequence[Span]) -> Counter[Item]:
        found = markup_in(text)
        found.update((span.kind, span.key) for span in spans if span.kind != "number")
        return Counter(list(found)) if self._has_branches else found

    def _find(self, text: str) -> tuple[Counter[Item], set[str]]:
        """What a text has, and which of the source's numbers it has at a wrong scale."""
        if not self._protects_spans:
            return Counter(), set()
        spans = protected_spans(text)
        found, numbers = self._verbatim(text, spans), self._numbers.in_text(text, spans)
        found.update(("number", value) for value in (*sorted(numbers.kept), *numbers.foreign))
        return found, numbers.contradicted - numbers.kept

    def waive(self, shares: Mapping[str, float]) -> None:
        """Stop asking for what a right translation may convert or translate, if most voters do."""

        def lacking(item: Item) -> float:
            return sum(share for text, share in shares.items() if not self._found(text)[0][item])

        for kind, key in list(self.in_source):
            is_prose = kind == "tag" and may_be_prose(key, self._source)
            if kind == "number" and key in self._numbers.convertible:
                is_contradicted = any(key in self._found(text)[1] for text in shares)
                if lacking((kind, key)) > 0.5 + 1e-9 and not is_contradicted:
                    del self.in_source[kind, key]
            elif is_prose and lacking((kind, key)) > _MOST_TRANSLATE_A_TAG + 1e-9:
                del self.in_source[kind, key]
                self._free_kinds.add("tag")

    def kept(self, text: str) -> Counter[Item]:
        """What a text has of all that is required."""
        if not self.in_source:
            return Counter()
        kept = self._found(text)[0] & self.in_source
        if _SIGN in self.in_source:
            kept[_SIGN] = bool(_ANY_MINUS.search(text))
        if _ORDER in self.in_source:
            kept[_ORDER] = arrangement(protected_spans(text)) == self._arrangement
        return +kept

    def foreign(self, text: str) -> Counter[Item]:
        """What a text has that the source does not."""
        return self._found(text)[0] - self.in_source

    def invented(self, text: str) -> Counter[Item]:
        """Foreign spans that cannot be right. A number can be: a unit may have been converted."""
        if not (MAY_HOLD_VERBATIM(text) or "\n" in text):
            return Counter()
        foreign = self.foreign(text)
        if self._has_branches:
            del foreign[LINE_BREAK]
        return Counter({item: n for item, n in foreign.items() if item[0] not in self._free_kinds})
