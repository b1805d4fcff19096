"""Find a term in a translation, in any form and inside compounds."""

from collections.abc import Iterator
from functools import lru_cache

import regex
from rapidfuzz.distance import Prefix

from ga_mt.segment import DictionaryMatch, Span
from ga_mt.text.casing import capitalised, upper
from ga_mt.text.morphology import LINKS, morphology
from ga_mt.text.words import LETTER

_WORD = regex.compile(rf"{LETTER}+", regex.V1)
_EDGE = rf"(?:(?<!{LETTER})|(?!{LETTER}))"
_LAST_VOWEL = regex.compile(r"(?<=...)[aeiouyáéíóúýěäöаеиоуыэюяіїйь]$")
_LONGEST_ENDING = 3
_RARE_ZIPF = 3.0
_LONG_TERM = 6
"""A term of so many letters seldom stands inside another word by chance."""
_ABSENT, DOUBTFUL, _SURE = range(3)
"""A doubtful word only looks like a form of the term."""


class TermFinder:
    def __init__(self, term: DictionaryMatch, language: str) -> None:
        self._morphology = morphology(language)
        self._rules, self._fold = self._morphology.rules, self._morphology.fold
        forms = [form for forms in term.targets for form in forms]
        spellings = {*forms, *(case(f, language) for case in (capitalised, upper) for f in forms)}
        listed = "|".join(map(regex.escape, sorted(spellings, key=lambda f: (-len(f), f))))
        self._literal = regex.compile(rf"{_EDGE}(?:{listed}){_EDGE}", regex.V1)
        # A term with other characters, such as `C++`, is only ever found as it is written.
        self._phrases = [
            words
            for first, *_ in term.targets
            if (words := regex.split(r"[-\s'’]+", first)) == _WORD.findall(first)
        ]
        self._likeness = lru_cache(10_000)(self._compare)

    def is_in(self, text: str) -> bool:
        return any(self.spans(text))

    def spans(self, text: str, likeness: int = _SURE) -> Iterator[Span]:
        if is_sure := likeness == _SURE:
            yield from (found.span() for found in self._literal.finditer(text))
        words = list(_WORD.finditer(text))
        for phrase in self._phrases:
            for at in range(len(words) - len(phrase) + 1):
                own = words[at : at + len(phrase)]
                if min(map(self._likeness, (word[0] for word in own), phrase)) == likeness:
                    yield own[0].start(), own[-1].end()
            if is_sure and (particle := self._rules.separable_particle(phrase[0])):
                for word in words:
                    is_verb = self._likeness(word[0], phrase[0].removeprefix(particle)) == _SURE
                    if is_verb and self._rules.ends_in_particle(text[word.end() :], particle):
                        yield word.span()

    def _compare(self, word: str, term: str) -> int:
        folded, wanted = self._fold(word), self._fold(term)
        has_its_case = word.isupper() or all(
            a.isupper() for a, b in zip(word, term, strict=False) if b.isupper()
        )
        as_a_form = self._as_a_form(word, term)
        if not has_its_case and folded == wanted:
            return DOUBTFUL if term.istitle() else _ABSENT
        likeness = as_a_form if has_its_case else min(as_a_form, DOUBTFUL)
        if likeness < _SURE and len(folded) > len(wanted) > 2:
            return max(likeness, self._in_a_compound(folded, term))
        return likeness

    def _as_a_form(self, word: str, term: str) -> int:
        folded, wanted = self._fold(word), self._fold(term)
        if folded in (wanted, f"{wanted}s"):
            return _SURE
        lemma, own = (self._morphology.lemma(each) for each in (word, term))
        # The lemma may have a lemma in turn, as the data has Typen, Type, Typ.
        is_lemma = lemma and self._fold(lemma) in (wanted, self._fold(own or ""))
        if is_lemma or (lemma and self._morphology.lemma(lemma) == term):
            return _SURE
        shared = Prefix.similarity(folded, wanted)
        has_stem = shared >= len(_LAST_VOWEL.sub("", wanted))
        if self._rules.is_agglutinative:  # An ending can be of any length.
            if has_stem and not (lemma and own):
                return _SURE
            # The stem's end may change too: kauppa, kaupassa; kitap, kitabı.
            return DOUBTFUL if has_stem or shared >= max(3, len(wanted) - 3) else _ABSENT
        if self._rules.has_attached_prefixes and wanted in folded[1:]:
            return _SURE if len(folded) - len(wanted) <= _LONGEST_ENDING else DOUBTFUL
        if term.isupper():
            return _ABSENT
        ending = len(folded) - shared
        if has_stem and len(wanted) > 3 and ending <= _LONGEST_ENDING and not (lemma and own):
            return _SURE
        is_near = shared >= max(4, len(wanted) - 2) and ending <= _LONGEST_ENDING + 1
        return DOUBTFUL if is_near else _ABSENT

    def _is_own(self, whole: str, other_part: str, term: str) -> bool:
        """A compound is rarer than its parts, so Transport and Portfolio hold no Port."""
        if other_part in LINKS:
            return False
        zipf = self._morphology.zipf
        part = zipf(other_part) if len(term) < _LONG_TERM else zipf(term)
        return zipf(whole) > max(_RARE_ZIPF, min(zipf(term), part))

    def _in_a_compound(self, word: str, term: str) -> int:
        words, wanted = self._morphology, self._fold(term)
        if not words.makes_compounds or term.isupper():
            return _ABSENT
        best = _ABSENT
        for found in regex.finditer(regex.escape(_LAST_VOWEL.sub("", wanted)[:-1]), word):
            before, rest = word[: found.start()], word[found.start() :]
            is_long = len(wanted) >= _LONG_TERM
            stop = len(before) + len(wanted)
            if self._is_own(word[:stop], before, term) or self._is_own(rest, word[stop:], term):
                continue
            opens = not before or words.is_modifier(before) or (is_long and len(before) > 3)
            opens = opens or bool(words.joints(before))
            tails = [
                rest.removeprefix(stem + link)
                for stem in (wanted, wanted.removesuffix("e"))
                for link in LINKS
                if rest.startswith(stem + link)
            ]
            closes = any(len(tail) > 3 and (is_long or words.lemma(tail)) for tail in tails)
            closes = closes or self._as_a_form(term[0] + rest[1:], term) == _SURE
            if opens and closes:
                return _SURE
            if rest.startswith(wanted):
                best = DOUBTFUL
        return best
