"""What a translation must contain: the source's protected spans, and the glossary's terms."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import regex

from ga_mt.languages import Language
from ga_mt.segment import DictionaryMatch
from ga_mt.text.protected import MAY_HOLD_VERBATIM, Span, protected_spans
from ga_mt.text.words import LETTER, capitalised

# After these, a right translation may have other digits: "6 decades", "2 billion" (20亿), "70 °F".
_SCALE_OR_UNIT = regex.compile(
    r"[\s-]?(?:[万萬亿億만억]|°\s?F|(?:k|m|bn|f|ft|in|lbs?|oz|mph|mi|mio|mrd|mil|mld|tis|тыс|млн|млрд)\b"
    r"|thousand|[mbt]r?ill?i[oóa]|милли|tisíc|tausend|lakh|crore|dozen|decade|centur|fortnight|week"
    r"|mile|foot|feet|inch|yard|acre|pound|ounce|stone|gallon|pint|degree|square)",
    regex.IGNORECASE,
)
_MINUS = regex.compile(r"(?<![\w%.,)]\s?)[-−]\d|(?<=\p{L}\s)[-−]\d")
_ANY_MINUS = regex.compile(
    r"[-−–]\s?\d|minus|moins|men?no|mínus|минус|零下|负|マイナス|영하", regex.I
)
_TAG = regex.compile(r"<(/?)([\w:-]+)")


def convertible_numbers(source: str, spans: Sequence[Span]) -> set[str]:
    return {s.key for s in spans if s.kind == "number" and _SCALE_OR_UNIT.match(source, s.end)}


def has_minus(text: str, *, is_source: bool) -> bool:
    return bool((_MINUS if is_source else _ANY_MINUS).search(text))


def arrangement(spans: Sequence[Span]) -> tuple[list[str], int]:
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


Item = tuple[str, str]
"""A kind, such as `url` or `term`, and a key."""

_AFTERNOON = regex.compile(r"\s?p\.?m\b", regex.IGNORECASE)
_LONGEST_SPELT_NUMBER = 4
_INFLECTABLE = regex.compile(r"\p{L}+\p{Ll}{3}").fullmatch
_LAST_VOWEL = regex.compile(r"(?<=....)[aeiouyáéíóúýаеиоуыэюяії]$")
_SIGN, _ORDER = ("sign", "minus"), ("order", "of tags and placeholders")


@lru_cache(4096)
def _spelt_out(number: str, language: Language) -> "regex.Pattern[str] | None":
    """The number as a word, with room for an ending."""
    from num2words import num2words

    words = []
    for form in ("cardinal", "ordinal"):
        with contextlib.suppress(Exception):  # It lacks many languages and forms, in many ways.
            words.append(regex.escape(num2words(int(number), lang=language.code, to=form)))
    if not words:
        return None
    pattern = rf"(?<!{LETTER})(?:{'|'.join(words)}){LETTER}{{0,2}}(?!{LETTER})"
    return regex.compile(pattern, regex.V1 | regex.IGNORECASE)


def _with_any_ending(phrase: str) -> str:
    """A longer word may lose its last vowel and gain two letters: kniha, knihu; Buch, Buches."""
    return " ".join(
        rf"(?:{word}|{_LAST_VOWEL.sub('', word)})\p{{Ll}}{{0,2}}"
        if _INFLECTABLE(word)
        else regex.escape(word)
        for word in phrase.split(" ")
    )


def term_pattern(term: DictionaryMatch) -> "regex.Pattern[str]":
    """Any target as whole words, perhaps inflected, as listed or as it would open a sentence."""
    forms = [form for forms in term.targets for form in forms]
    spellings = sorted({*forms, *map(capitalised, forms)}, key=lambda form: (-len(form), form))
    edge = rf"(?:(?<!{LETTER})|(?!{LETTER}))"
    return regex.compile(rf"{edge}(?:{'|'.join(map(_with_any_ending, spellings))}){edge}", regex.V1)


def _items(spans: Sequence[Span]) -> Counter[Item]:
    return Counter((span.kind, span.key) for span in spans)


class Requirements:
    def __init__(
        self,
        source: str,
        terms: Sequence[DictionaryMatch],
        language: Language,
        *,
        protects_spans: bool,
    ) -> None:
        self._language = language
        self._protects_spans = protects_spans
        spans = protected_spans(source) if protects_spans else []
        self.in_source = _items(spans)
        self._convertible = convertible_numbers(source, spans)
        self._arrangement = arrangement(spans)
        if protects_spans and spans and has_minus(source, is_source=True):
            self.in_source[_SIGN] = 1
        if sum(span.kind in ("tag", "placeholder") for span in spans) > 1:
            self.in_source[_ORDER] = 1
        self._on_24_hour_clock = {
            _plus_twelve(span.key): span.key for span in spans if _AFTERNOON.match(source, span.end)
        }
        self.terms = {("term", term.targets[0][0]): term for term in terms}
        self._patterns = {item: term_pattern(term) for item, term in self.terms.items()}

    def allow_conversions(self, candidates: Sequence[str]) -> None:
        """Stop asking for a number before a unit if most candidates have converted it."""
        for item in [("number", key) for key in self._convertible]:
            if 2 * sum(not self.kept(text)[item] for text in candidates) > len(candidates):
                del self.in_source[item]

    def spans_in(self, text: str) -> Counter[Item]:
        found = _items(protected_spans(text)) if self._protects_spans else Counter()
        for later, hour in self._on_24_hour_clock.items():
            if ("number", later) not in self.in_source:
                found["number", hour] += found.pop(("number", later), 0)
        return +found

    def kept(self, text: str) -> Counter[Item]:
        """The source's spans and the terms that a text has."""
        if not (self.in_source or self.terms):
            return Counter()
        kept = self.spans_in(text) & self.in_source
        for (kind, key), lacking in (self.in_source - kept).items():
            is_small = kind == "number" and key.isdigit() and len(key) <= _LONGEST_SPELT_NUMBER
            if is_small and (pattern := _spelt_out(key, self._language)):
                kept[kind, key] += min(lacking, len(pattern.findall(text)))
        if _SIGN in self.in_source:
            kept[_SIGN] = has_minus(text, is_source=False)
        if _ORDER in self.in_source:
            kept[_ORDER] = arrangement(protected_spans(text)) == self._arrangement
        kept.update(item for item, pattern in self._patterns.items() if pattern.search(text))
        return +kept

    def foreign(self, text: str) -> Counter[Item]:
        """A text's spans that the source does not have."""
        return self.spans_in(text) - self.in_source

    def invented(self, text: str) -> Counter[Item]:
        """Foreign spans that cannot be right. A number can be: a unit may have been converted."""
        if not MAY_HOLD_VERBATIM(text):
            return Counter()
        return Counter({item: n for item, n in self.foreign(text).items() if item[0] != "number"})


def _plus_twelve(time: str) -> str:
    hour, dot, minutes = time.partition(".")
    return f"{int(hour) + 12}{dot}{minutes}" if hour.isdigit() and len(hour) <= 2 else time
