"""What the user's dictionaries, wordlists and glossaries have for a segment."""

from collections.abc import Sequence
from itertools import chain

from ga_mt.dictionaries.index import Index
from ga_mt.dictionaries.inflection import MOST_FORMS, Inflector
from ga_mt.dictionaries.per_sentence import PerSentence
from ga_mt.dictionaries.phrases import Match, PhraseFinder, longest_matches
from ga_mt.dictionaries.reading import FORMATS, read_dictionary
from ga_mt.dictionaries.tokens import Token, tokens_of, words_of
from ga_mt.dictionaries.wordlists import read_wordlist
from ga_mt.errors import InputError
from ga_mt.languages import LanguagePair
from ga_mt.segment import DictionaryMatch

OFFERED_TRANSLATIONS = 8
OFFERED_FORMS = 6


class Lexicon:
    def __init__(
        self,
        languages: LanguagePair,
        segments: int,
        dictionaries: Sequence[str],
        wordlists: Sequence[str],
        glossaries: Sequence[str],
        dictionary_format: str = "auto",
    ) -> None:
        """`dictionary_format` is that of the dictionaries or, with none, of the glossaries."""
        if dictionary_format not in FORMATS:
            raise InputError(
                f"unknown dictionary format {dictionary_format!r}; use one of {', '.join(FORMATS)}"
            )
        lists = [read_wordlist(path) for path in wordlists]
        words = dict.fromkeys(chain.from_iterable(found.words for found in lists))
        self.wordlist: tuple[str, ...] = tuple(words)

        def read(
            paths: Sequence[str], form: str, is_glossary: bool
        ) -> tuple[PhraseFinder, list[PerSentence]]:
            files = [read_dictionary(p, languages, segments, form, is_glossary) for p in paths]
            indexes = [file for file in files if isinstance(file, Index)]
            finder = PhraseFinder(indexes, languages.source.code, closest_only=is_glossary)
            return finder, [file for file in files if not isinstance(file, Index)]

        glossary_format = "auto" if dictionaries else dictionary_format
        self._glossary, self._listed_terms = read(glossaries, glossary_format, True)
        self._dictionary, self._listed_words = read(dictionaries, dictionary_format, False)
        inflected = lists if dictionaries or glossaries else []
        self._inflector = Inflector(inflected, words, languages.target.code)

    def matches(self, index: int, source: str) -> tuple[DictionaryMatch, ...]:
        """One for each place where a headword stands, the words inside a phrase included."""
        tokens = tokens_of(source)
        matches = self._dictionary.matches(tokens)
        # Without spaces, most of what lies inside or across a longer word is no word there.
        longest = {match[:2] for match in longest_matches(matches)}
        matches = [
            match._replace(targets=match.targets[:OFFERED_TRANSLATIONS])
            for match in matches
            if any(token.is_word for token in tokens[match.start : match.end])
            and (match[:2] in longest or not tokens[match.start].is_unspaced)
        ]
        found = [self._offer(source, tokens, match, OFFERED_FORMS) for match in matches]
        return (*found, *self._listed(self._listed_words, index, OFFERED_FORMS))

    def terms(self, index: int, source: str) -> tuple[DictionaryMatch, ...]:
        """One for each place where a term stands; any form of any one target will do."""
        tokens = tokens_of(source)
        matches = longest_matches(self._glossary.matches(tokens))
        found = [self._offer(source, tokens, match, MOST_FORMS) for match in matches]
        return (*found, *self._listed(self._listed_terms, index, MOST_FORMS))

    def coverage(self, source: str, offers: Sequence[DictionaryMatch]) -> tuple[int, int]:
        """The source's words that have an offer, and all its words.

        In a script without spaces, each character counts as a word.
        """
        tokens = tokens_of(source)
        texts = tuple(token.text for token in tokens)
        phrases = {tuple(words_of(offer.source)) for offer in offers}
        covered: set[int] = set()
        for length in set(map(len, phrases)):
            for start in range(len(texts)):
                if texts[start : start + length] in phrases:
                    covered.update(range(start, min(start + length, len(texts))))
        return sum(tokens[at].is_word for at in covered), sum(token.is_word for token in tokens)

    def _offer(
        self, source: str, tokens: Sequence[Token], match: Match, forms: int
    ) -> DictionaryMatch:
        start, end = tokens[match.start].start, tokens[match.end - 1].end
        targets = tuple(self._inflector.forms(target)[:forms] for target in match.targets)
        return DictionaryMatch(source[start:end], (start + end) / 2 / len(source), targets)

    def _listed(
        self, lists: Sequence[PerSentence], index: int, forms: int
    ) -> list[DictionaryMatch]:
        phrases = dict.fromkeys(phrase for lines in lists for phrase in lines[index])
        return [
            DictionaryMatch("", None, (self._inflector.forms(phrase)[:forms],))
            for phrase in phrases
        ]
