"""Put a dictionary's words into a text.

A dictionary mostly knows less than the candidates, so its edits must gain fitness like any other.
Only where it plainly knows better, `find_fixes`, are the pseudo-references corrected too.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from statistics import fmean

import regex
from rapidfuzz.distance import Postfix

from ga_mt.constraints.terms.agreement import Writer
from ga_mt.constraints.terms.presence import TermFinder
from ga_mt.constraints.terms.sites import aligned_near, known_sites
from ga_mt.evolution.context import Context
from ga_mt.evolution.mutations.wordlist import random_edits
from ga_mt.inference.checker import CheckerClient
from ga_mt.segment import DictionaryMatch, Span
from ga_mt.text.casing import fit_case, opens_sentence
from ga_mt.text.morphology import morphology, stem
from ga_mt.text.words import Phrase, bare_words, differences, splice, split_words, word_spans

_SHORTEST_WORD = 4
_MOST_SENSES = 5
_MOST_FIXES = 20
_KNOWN_ZIPF = 1.5
_USUAL_ZIPF = 3.0
_LOANWORD_ZIPF_GAP = 0.7
_SCATTERED_BELOW = 0.4
_RARE_ZIPF = 4.5
_FEW_SENSES = 3

# The weights of what speaks for a sense, beside its likeness to the source word.
_PER_BIT = 0.002
_PER_RANK = 0.01
_IN_A_CANDIDATE = 0.1


def mutate(text: str, context: Context) -> list[str]:
    # A per-sentence list does not say which words its phrases translate.
    listed = [form for m in context.matches if not m.source for form in m.targets[0]]
    placed = dictionary_edits(text, context.matches, context.languages.target.code)
    return [*islice(placed, context.most_edits), *random_edits(text, listed, context)]


def dictionary_edits(text: str, matches: Sequence[DictionaryMatch], language: str) -> Iterator[str]:
    """Yield every entry's first translation, then every second one, and so on. It goes where the
    text has another of them, or else at the source word's position; the fitness judges that."""
    words = split_words(text)
    spots = [(at, at + 1) for at, word in enumerate(words) if matches and word.strip().isalpha()]

    def nearest(position: float) -> list[tuple[int, int]]:
        return sorted(spots, key=lambda spot: abs((spot[0] + 0.5) / len(words) - position))

    sites = {m: known_sites(words, m) or nearest(m.position or 0) for m in matches if m.source}
    choices = [(match, forms) for match in sites if sites[match] for forms in match.targets]
    # Longer source words come first, since they are the rarer ones, which models get wrong.
    choices.sort(key=lambda choice: (choice[0].targets.index(choice[1]), -len(choice[0].source)))
    for match, forms in choices:
        start, end = sites[match][0]
        # The form that ends most like the word it replaces may share its inflection.
        replaced = "".join(words[start:end])
        form = max(forms, key=lambda form: min(2, Postfix.similarity(form, replaced)))
        yield "".join(splice(words, start, end, fit_case(form, words, start, end, language)))


@dataclass(frozen=True)
class Fix:
    record: dict[str, str]
    old: str
    new: str
    """The fixed word with the words that agree with it, in place of `old`."""

    def is_in(self, output: str, reranked: str) -> bool:
        return self.new in output and self.record["old"] in reranked


def corrected(text: str, fixes: Sequence[Fix]) -> str:
    for fix in fixes:
        old, new = (fix.old, fix.new) if fix.old in text else (fix.record["old"], fix.record["new"])
        text = new.join(regex.split(rf"(?<!\w){regex.escape(old)}(?!\w)", text, maxsplit=1))
    return text


async def find_fixes(text: str, context: Context, wordlist: Container[str]) -> list[Fix]:
    """Find the text's words that are untranslated, no words at all, or a lone candidate's guess."""
    checker = context.models.checker
    model = checker if checker and await checker.is_masked() else None
    evidence, fixes = _Evidence(context, model, wordlist), []
    writer = Writer(context.languages.target.code, model)
    for word, cause in islice(evidence.suspects(text), _MOST_FIXES):
        site = next((span for span in word_spans(text) if text[slice(*span)] == word), None)
        match = site and await evidence.match_for(text, site, cause)
        if site and match and (forms := await evidence.sense(text, site, match, cause)):
            many = morphology(context.languages.source.code).is_plural(match.source)
            written = await writer.write(text, site, forms, is_plural=many, stems=[match.source])
            fixed = written.text if written else text
            old, new = split_words(text), split_words(fixed)
            if spans := differences(old, new):
                (start, _, new_start, _), (_, end, _, new_end) = spans[0], spans[-1]
                sides = ("".join(side).strip() for side in (old[start:end], new[new_start:new_end]))
                record = {"source": match.source, "old": word, "new": forms[0], "cause": cause}
                fixes.append(Fix(record, *sides))
                text = fixed
    return fixes


class _Evidence:
    """What shows that a word is wrong, and which of the dictionary's senses is right."""

    def __init__(self, context: Context, model: CheckerClient | None, wordlist: Container[str]):
        self._source, self._languages = context.source, context.languages
        self._candidates, self._model, self._wordlist = context.candidates, model, wordlist
        self._source_words, self._words = (morphology(side.code) for side in self._languages.sides)
        self._matches = [match for match in context.matches if self._is_common_word(match)]

    def _is_common_word(self, match: DictionaryMatch) -> bool:
        """Whether it is no name, as Baker is in Mr Baker, which a dictionary would translate."""
        word = match.source
        if len(word) < _SHORTEST_WORD or not word.isalpha() or not word[1:].islower():
            return False
        if word.islower() or self._languages.source.rules.capitalises_nouns:
            return True
        start, end = match.span_in(self._source)
        is_alone = not self._source[end:].lstrip()[:1].isupper()
        lemma = self._source_words.lemma(word.lower()) or word
        is_rare = self._source_words.zipf(word) < _RARE_ZIPF
        may_be_a_name = lemma == word.lower() and all(word in text for text in self._candidates)
        is_plain = is_alone and lemma.islower() and is_rare and not may_be_a_name
        return opens_sentence(split_words(self._source[:start])) and is_plain

    def suspects(self, text: str) -> Iterator[tuple[str, str]]:
        source_words, words = bare_words(self._source), bare_words(text)
        copied = {word.casefold() for word in source_words}
        names = {w for w in source_words if w[:1].isupper()} - {m.source for m in self._matches}
        is_foreign = [word.casefold() in copied and self._is_untranslated(word) for word in words]
        may_scatter = self._model and any(map(self._is_clear, self._matches))
        for at, word in enumerate(words):
            if len(word) < _SHORTEST_WORD or not word.isalpha() or not word[1:].islower():
                continue
            if word.casefold() in copied:
                # A whole phrase in the source's language cannot be mended word by word.
                is_alone = sum(is_foreign[max(0, at - 2) : at + 3]) == 1
                is_title = any(w in names for w in words[at + 1 : at + 2])
                # One that the target language's texts often hold is a loanword or a name, unless
                # the candidates disagree about it.
                is_usual = self._words.zipf(word) >= _USUAL_ZIPF and self._support(word) > 0.5
                is_listed = is_usual or word.casefold() in self._wordlist
                if is_foreign[at] and is_alone and not (word in names or is_title or is_listed):
                    yield word, "untranslated"
            elif self._model and self._is_non_word(word):
                yield word, "non-word"
            elif may_scatter and self._support(word) < _SCATTERED_BELOW:
                yield word, "scattered"

    def _is_untranslated(self, word: str) -> bool:
        """Whether a word that was copied from the source is no loanword."""
        own = self._words.zipf(word)
        is_foreign = self._source_words.zipf(word) - own > _LOANWORD_ZIPF_GAP or not own
        return word.isalpha() and is_foreign and not self._words.lemma(word)

    def _support(self, word: str) -> float:
        own = stem(word, max(_SHORTEST_WORD, len(word) - 3))
        return fmean(own in stem(text, None) for text in self._candidates)

    def _is_clear(self, match: DictionaryMatch) -> bool:
        """Whether it is rare and has few senses. On other words, right candidates differ too."""
        is_rare = self._source_words.zipf(match.source) < _RARE_ZIPF
        return is_rare and len(match.targets) <= _FEW_SENSES

    def _is_non_word(self, word: str) -> bool:
        words = self._words
        is_known = words.lemma(word) or words.zipf(word) >= _KNOWN_ZIPF or words.joints(word)
        return words.has_data and not is_known and word.casefold() not in self._wordlist

    async def match_for(self, text: str, site: Span, cause: str) -> DictionaryMatch | None:
        """The dictionary's entry for the source's word that a suspect stands for."""
        word = text[slice(*site)]
        if cause == "untranslated" or self._model is None:
            return next((m for m in self._matches if m.source.casefold() == word.casefold()), None)
        near = DictionaryMatch("", site[0] / len(text), ())
        aligned, _, at = await aligned_near(self._model, self._source, text, near, self._languages)
        source = aligned.sole_source((site[0] - at, site[1] - at))
        found = next((match for match in self._matches if match.source == source), None)
        return found if found and (cause != "scattered" or self._is_clear(found)) else None

    async def sense(
        self, text: str, site: Span, match: DictionaryMatch, cause: str
    ) -> tuple[str, ...] | None:
        """The forms of the right translation, unless the word is already one of the entry's."""
        language, old = self._languages.target.code, text[slice(*site)]
        listed = {forms[0].casefold() for forms in match.targets}
        if old.casefold() in listed or TermFinder(match, language).is_in(old):
            return None
        senses = [forms for forms in match.targets if " " not in forms[0]] or [*match.targets]
        is_noun = old[0].isupper() and site[0] > 0
        shows_nouns = self._languages.target.rules.capitalises_nouns
        fitting = [f for f in senses if not shows_nouns or f[0][0].isupper() == is_noun]
        # Only a copied word says nothing of the part of speech that its place needs.
        senses = (fitting or senses * (cause == "untranslated"))[:_MOST_SENSES]
        finders = (TermFinder(DictionaryMatch("", None, (forms,)), language) for forms in senses)
        offered = [any(map(finder.is_in, self._candidates)) for finder in finders]
        likely = [f for f, is_offered in zip(senses, offered, strict=True) if is_offered]
        if cause == "scattered" and len(match.targets) > 1:
            return likely[0] if len(likely) == 1 else None
        if self._model is None or len(senses) < 2:
            return (likely or senses)[0] if likely or len(senses) == 1 else None
        options = [Phrase(text[: site[0]], forms[0], text[site[1] :]) for forms in senses]
        align, scores = partial(aligned_near, self._model, self._source), []
        for rank, bits in enumerate(await self._model.bits(options)):
            aligned, span, at = await align(options[rank].text, match, self._languages)
            likeness = aligned.likeness(span, (site[0] - at, options[rank].span[1] - at))
            score = likeness - _PER_BIT * bits - _PER_RANK * rank
            scores.append(score + _IN_A_CANDIDATE * offered[rank])
        return senses[scores.index(max(scores))]
