"""The words of a good translation that an error may take away, and those that it may bring in.

A word is replaced only if every reference has it, and only by a word that no reference and no
candidate has. So the references show the change to be an error. A segment without references has
the next best candidates in their place.
"""

from collections.abc import Sequence
from functools import cached_property

import regex
from rapidfuzz.distance import Indel, Postfix

from ga_mt.languages import LanguagePair
from ga_mt.segment import Segment
from ga_mt.text.morphology import known_lemmas, morphology
from ga_mt.text.words import Phrase, word_spans

_STAND_INS = 3
_VAGUE_ZIPF = 5.1
_COGNATE_LIKENESS = 0.7


class GoodTranslation:
    def __init__(
        self, text: str, segment: Segment, candidates: Sequence[str], languages: LanguagePair
    ) -> None:
        """Without references, the `candidates` must come with the best first."""
        self.text, self.source, self.segment = text, segment.source, segment
        self.candidates, self.languages = candidates, languages
        human = [each for each in segment.references if each.strip()]
        others = [each for each in dict.fromkeys(candidates) if each != text] or candidates[1:2]
        self.has_references = bool(human)
        self.references = human or list(others[:_STAND_INS])
        self.rules = languages.target.rules
        self.morphology = morphology(languages.target.code)
        self.words = [Phrase.at(text, *span) for span in word_spans(text)]
        self._in_references = list(map(self._lemmas, self.references))
        self._attested = self._lemmas(" ".join([self.source, *self.references, *candidates]))
        translations = [forms for match in segment.matches for forms in match.targets]
        self.dictionary_forms = [form for forms in translations for form in forms]
        self._in_dictionary = self._lemmas(" ".join(forms[0] for forms in translations))

    def _lemma(self, word: str) -> str:
        return (self.morphology.lemma(word) or word).casefold()

    def _lemmas(self, text: str) -> set[str]:
        return set(map(self._lemma, regex.findall(r"\w+", text)))

    def is_needed(self, word: str) -> bool:
        return all(self._lemma(word) in lemmas for lemmas in self._in_references)

    def is_new(self, word: str) -> bool:
        return self._lemma(word) not in self._attested

    def has_an_attribute_elsewhere(self, noun: Phrase) -> bool:
        """If another translation says more of this noun, the source probably does too."""
        pattern = rf"(?i)(?:(\w+) )?(\w*-?){regex.escape(noun.phrase)}\b"
        found = regex.findall(pattern, "\n".join([*self.references, *self.candidates]))
        return any(part or (word.islower() and self.is_content(word)) for word, part in found)

    def is_content(self, word: str) -> bool:
        is_word = word.isalpha() and len(word) > 3 and word[1:].islower()
        return is_word and not self.morphology.is_function_word(word.lower())

    def is_informative(self, word: str) -> bool:
        """Whether it would say something that the source does not. It translates no source word,
        by the dictionary or by its spelling."""
        is_plain = self.is_content(word) and self.morphology.zipf(word) < _VAGUE_ZIPF
        is_common = self.morphology.lemma(word) and not looks_like_a_name(word, self.languages)
        is_new = self.is_new(word) and self._lemma(word) not in self._in_dictionary
        return bool(is_plain and is_common and is_new) and all(
            Indel.normalized_similarity(word.casefold(), other) <= _COGNATE_LIKENESS
            for other in regex.findall(r"\w+", self.source.casefold())
        )

    @cached_property
    def content_words(self) -> list[Phrase]:
        """Common words that carry meaning, and that the text has only once."""
        return [
            place
            for place in self.words
            if self.is_content(word := place.phrase)
            and self.is_needed(word)
            and self.text.count(word) == 1
            and word not in self.source
            and self.morphology.lemma(word)
            and (word.islower() or (self.rules.capitalises_nouns and place.before.strip()))
        ]

    @cached_property
    def nouns(self) -> list[Phrase]:
        """In a language whose rules cannot tell nouns, these are all the content words."""
        places, determiners = self.content_words, "|".join(self.rules.before_nouns)
        if self.rules.capitalises_nouns:
            return [place for place in places if place.phrase.istitle()]
        if not determiners:
            return places
        follows_one = regex.compile(rf"\b(?:{determiners}) (?:\w+ )?$").search
        return [p for p in places if follows_one(p.before) and not self.is_content(word_after(p))]

    def follows_a_function_word(self, place: Phrase) -> bool:
        before = "".join(place.before.split()[-1:]).lower()
        if self.rules.before_attributes:
            return before in self.rules.before_attributes
        return before.isalpha() and self.morphology.is_function_word(before)

    def inflected_like(self, lemma: str, old: str) -> str | None:
        """Return the lemma's form that has the old word's ending."""
        own = self.morphology.lemma(old) or old
        if own.casefold() == old.casefold():
            return lemma
        ending = old[len(own.removesuffix("en").removesuffix("e")) :]
        forms = [f for f in self.morphology.forms(lemma) if f != lemma or old.endswith("en")]
        best = max(forms, key=lambda f: (Postfix.similarity(f, ending), -len(f)), default="")
        is_regular = old.casefold().startswith(own.casefold()[:-2]) and ending
        return best if is_regular and best.endswith(ending[-3:]) else None


def word_after(place: Phrase) -> str:
    """Return nothing if a punctuation mark comes first."""
    return "".join(regex.findall(r"^ (\w+)", place.after))


def looks_like_a_name(word: str, languages: LanguagePair) -> bool:
    """Neither language has a name as a common word. If one of them capitalises all its nouns, both
    must also use the word about as often."""
    if not (word.isalpha() and word.istitle() and len(word) > 2):
        return False
    if any(known_lemmas(side.code).get(word.lower(), "").islower() for side in languages.sides):
        return False
    in_source, in_target = (morphology(side.code).zipf(word) for side in languages.sides)
    may_be_a_noun = any(side.rules.capitalises_nouns for side in languages.sides)
    return not may_be_a_noun or abs(in_source - in_target) < 1 or in_target < 2
