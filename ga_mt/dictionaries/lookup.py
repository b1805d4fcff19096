"""What the user's dictionaries, wordlists and glossaries have for a segment."""

from collections.abc import Sequence
from itertools import chain

from ga_mt.dictionaries.index import Index
from ga_mt.dictionaries.phrases import HeadwordSpan, PhraseFinder, Token, longest_spans, tokens_of
from ga_mt.dictionaries.reading import PerSentence, read_dictionary
from ga_mt.dictionaries.wordlists import MOST_FORMS, Inflector, Wordlist
from ga_mt.languages import LanguagePair
from ga_mt.segment import DictionaryMatch
from ga_mt.settings import Settings
from ga_mt.text.words import is_unspaced

MOST_TRANSLATIONS = 8
MOST_DICTIONARY_FORMS = 6
"""A glossary's terms get all of `MOST_FORMS`, since any form satisfies them."""


class Lexicon:
    def __init__(self, languages: LanguagePair, segments: int, settings: Settings) -> None:
        """The `dictionary_format` is that of the dictionaries or, with none, of the glossaries."""
        self._source_language = languages.source.code
        lists = [Wordlist(path) for path in settings.wordlist]
        words = dict.fromkeys(chain.from_iterable(found.words for found in lists))
        self.wordlist: tuple[str, ...] = tuple(words)

        def read(is_glossary: bool) -> tuple[PhraseFinder, list[PerSentence]]:
            paths = settings.glossary if is_glossary else settings.dictionary
            format = "auto" if is_glossary and settings.dictionary else settings.dictionary_format
            files = [read_dictionary(p, languages, segments, format, is_glossary) for p in paths]
            indexes = [file for file in files if isinstance(file, Index)]
            finder = PhraseFinder(indexes, languages.source.code, closest_only=is_glossary)
            return finder, [file for file in files if not isinstance(file, Index)]

        self._glossary, self._listed_terms = read(is_glossary=True)
        self._dictionary, self._listed_words = read(is_glossary=False)
        inflected = lists if settings.dictionary or settings.glossary else []
        self._inflector = Inflector(inflected, words, languages.target.code)

    def matches(self, index: int, source: str) -> tuple[DictionaryMatch, ...]:
        """One for each place where a headword stands, the words inside a phrase included."""
        tokens = tokens_of(source)
        spans = self._dictionary.spans(tokens)
        # Without spaces, most of what lies inside or across a longer word is no word there.
        longest = {span[:2] for span in longest_spans(spans)}
        spans = [
            span._replace(targets=span.targets[:MOST_TRANSLATIONS])
            for span in spans
            if any(token.is_word for token in tokens[span.start : span.end])
            and (span[:2] in longest or not is_unspaced(tokens[span.start].text))
        ]
        found = [self._inflected(source, tokens, span, MOST_DICTIONARY_FORMS) for span in spans]
        return (*found, *self._listed(self._listed_words, index, MOST_DICTIONARY_FORMS))

    def terms(
        self, index: int, source: str, own: Sequence[tuple[str, Sequence[str]]] = ()
    ) -> tuple[DictionaryMatch, ...]:
        """One for each place where a term stands; any form of any one target will do. The
        segment's `own` terms win over the glossary's for the same words."""
        tokens, finder = tokens_of(source), PhraseFinder.of_terms(own, self._source_language)
        spans = longest_spans(finder.spans(tokens), self._glossary.spans(tokens))
        found = [self._inflected(source, tokens, span, MOST_FORMS) for span in spans]
        return (*found, *self._listed(self._listed_terms, index, MOST_FORMS))

    def coverage(self, source: str, matches: Sequence[DictionaryMatch]) -> tuple[int, int]:
        """The source's words that have a match, and all its words.

        In a script without spaces, each character counts as a word.
        """
        covered = {at for match in matches for at in range(*match.span_in(source))}
        words = [token for token in tokens_of(source) if token.is_word]
        return sum(word.start in covered for word in words), len(words)

    def _inflected(
        self, source: str, tokens: Sequence[Token], span: HeadwordSpan, forms: int
    ) -> DictionaryMatch:
        start, end = tokens[span.start].start, tokens[span.end - 1].end
        targets = tuple(self._inflector.forms(target)[:forms] for target in span.targets)
        return DictionaryMatch(source[start:end], (start + end) / 2 / len(source), targets)

    def _listed(
        self, lists: Sequence[PerSentence], index: int, forms: int
    ) -> list[DictionaryMatch]:
        phrases = dict.fromkeys(phrase for lines in lists for phrase in lines[index])
        return [DictionaryMatch("", None, (self._inflector.forms(p)[:forms],)) for p in phrases]
