"""The words of a good translation that an error may take away, and those that it may bring in.

A word gives way only if every reference has it, and only to a word that no reference and no
candidate has. So the references show the change to be an error.
"""

from collections.abc import Sequence
from functools import cached_property

import regex
from rapidfuzz.distance import Postfix

from ga_mt.adversarial.names import looks_like_a_name
from ga_mt.constraints.terms.sites import is_function_word, word_spans
from ga_mt.languages import LanguagePair
from ga_mt.segment import Segment, Span
from ga_mt.text.morphology import morphology
from ga_mt.text.words import Phrase

_VAGUE_ZIPF = 5.1
_BEFORE_ENGLISH_ATTRIBUTES = ("the", "a", "an", "of", "in", "for", "my", "your", "its", "our")


class GoodTranslation:
    def __init__(
        self, text: str, segment: Segment, candidates: Sequence[str], languages: LanguagePair
    ) -> None:
        self.text = text
        self.source = segment.source
        self.candidates = candidates
        self.matches = segment.matches
        self.references = [each for each in segment.references if each.strip()]
        self.languages = languages
        self.code = languages.target.code
        self.morphology = morphology(self.code)
        self.words = [self.at(span) for span in word_spans(text)]
        self._in_references = list(map(self._lemmas, self.references))
        self._attested = self._lemmas(" ".join([self.source, *self.references, *candidates]))
        translations = (forms[0] for match in self.matches for forms in match.targets)
        self._in_dictionary = self._lemmas(" ".join(translations))

    def _lemma(self, word: str) -> str:
        return (self.morphology.lemma(word) or word).casefold()

    def _lemmas(self, text: str) -> set[str]:
        return set(map(self._lemma, regex.findall(r"\w+", text)))

    def at(self, span: Span) -> Phrase:
        return Phrase(self.text[: span[0]], self.text[slice(*span)], self.text[span[1] :])

    def is_needed(self, word: str) -> bool:
        return all(self._lemma(word) in lemmas for lemmas in self._in_references)

    def is_new(self, word: str) -> bool:
        return self._lemma(word) not in self._attested

    def translates_a_source_word(self, word: str) -> bool:
        return self._lemma(word) in self._in_dictionary

    def is_content(self, word: str) -> bool:
        is_word = word.isalpha() and len(word) > 3 and word[1:].islower()
        return is_word and not is_function_word(word.lower(), self.morphology)

    def is_informative(self, word: str) -> bool:
        """Whether it would say something that the source does not."""
        is_plain = self.is_content(word) and self.morphology.zipf(word) < _VAGUE_ZIPF
        is_common = self.morphology.lemma(word) and not looks_like_a_name(word, self.languages)
        return bool(is_plain and is_common and self.is_new(word))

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
            and (word.islower() or (self.code == "de" and place.before.strip()))
        ]

    @cached_property
    def nouns(self) -> list[Phrase]:
        """All content words, in a language whose nouns cannot be told."""
        return list(filter(self._may_be_a_noun, self.content_words))

    def _may_be_a_noun(self, place: Phrase) -> bool:
        if self.code == "de":
            return place.phrase.istitle()
        ends_a_phrase = not self.is_content(word_after(place))
        follows_article = regex.search(
            r"\b(?:[Tt]he|an?|of|my|your|his|its|our|their) (?:\w+ )?$", place.before
        )
        return self.code != "en" or bool(ends_a_phrase and follows_article)

    def follows_a_function_word(self, place: Phrase) -> bool:
        before = "".join(place.before.split()[-1:]).lower()
        if self.code == "en":
            return before in _BEFORE_ENGLISH_ATTRIBUTES
        return before.isalpha() and is_function_word(before, self.morphology)

    def inflected_like(self, lemma: str, old: str) -> str | None:
        """The lemma's form that has the old word's ending."""
        own = self.morphology.lemma(old) or old
        if own.casefold() == old.casefold():
            return lemma
        ending = old[len(own.removesuffix("en").removesuffix("e")) :]
        forms = [f for f in self.morphology.forms(lemma) if f != lemma or old.endswith("en")]
        best = max(forms, key=lambda f: (Postfix.similarity(f, ending), -len(f)), default="")
        is_regular = old.casefold().startswith(own.casefold()[:-2]) and ending
        return best if is_regular and best.endswith(ending[-3:]) else None


def word_after(place: Phrase) -> str:
    """Empty if a mark stands between them."""
    return "".join(regex.findall(r"^ (\w+)", place.after))
