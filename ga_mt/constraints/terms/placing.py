"""Give a translation the glossary's terms that it lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from ga_mt.constraints.terms.agreement import WordModel, Writer, Written
from ga_mt.constraints.terms.presence import TermFinder
from ga_mt.constraints.terms.sites import (
    WordAlignment,
    is_function_word,
    known_sites,
    overlap,
    source_span,
    word_spans,
)
from ga_mt.languages import LanguagePair, rules_for
from ga_mt.segment import Alignment, DictionaryMatch, Span
from ga_mt.text.morphology import morphology
from ga_mt.text.words import Phrase, differences, split_words

_ALIGNED_CHARACTERS = 500
"""Only so much to either side of a term is aligned, so that a long text fits the encoder."""
_MOST_DONORS = 50
_WORDS_AROUND = 2
_STEM = 5
_CLEAR_MAJORITY = 2 / 3
_OPENING = "- "


@dataclass
class Placed:
    text: str
    phrases: list[str] = field(default_factory=list)
    """What was written, which the search must leave as it is."""
    displaced: dict[DictionaryMatch, str] = field(default_factory=dict)
    unsure: set[DictionaryMatch] = field(default_factory=set)
    """The terms that the text may have already, in a form that is not known."""

    def take(self, written: Written) -> None:
        self.text = written.text
        self.phrases = [p for p in self.phrases if p in written.text] + [written.phrase]


def _stems(words: Sequence[str]) -> set[str]:
    return {word.strip()[:_STEM].casefold() for word in words if word.strip()[:1].isalnum()}


def _around(text: str, middle: float) -> Span:
    spans = word_spans(text)
    near = [span for span in spans if abs(span[0] - middle * len(text)) <= _ALIGNED_CHARACTERS]
    return (near[0][0], near[-1][1]) if near and len(text) > _ALIGNED_CHARACTERS else (0, len(text))


async def _aligned(model: WordModel, source: str, text: str, languages: LanguagePair) -> Alignment:
    """An encoder pairs the words of a bare title by their capitals and their places, the first with
    the first. So it reads each text between marks, and the source without needless capitals."""
    if not languages.source.rules.capitalises_nouns and len(source.lower()) == len(source):
        source = source.lower()
    found = await model.align(*(_OPENING + t + " ." * (t[-1:] != ".") for t in (source, text)))
    shift, cosines = len(_OPENING), found.similarity
    sides = ([(a - shift, b - shift) for a, b in spans] for spans in (found.source, found.text))
    # Some tokens are near to all others, which says nothing of what they translate.
    usual = (cosines.mean(0, keepdims=True) + cosines.mean(1, keepdims=True)) / 2
    return Alignment(next(sides), next(sides), cosines - usual + cosines.mean())


async def aligned_near(
    model: WordModel, source: str, text: str, match: DictionaryMatch, languages: LanguagePair
) -> tuple[WordAlignment, Span, int]:
    """Align the text near a match. Also return the match's span there, and that part's offset."""
    (first, last), (start, end) = (_around(t, match.position or 0) for t in (source, text))
    sides = morphology(languages.source.code), morphology(languages.target.code)
    pair = source[first:last], text[start:end]
    left, right = source_span(match, source)
    return (
        WordAlignment(*pair, await _aligned(model, *pair, languages), sides),
        (left - first, right - first),
        start,
    )


def is_plural(phrase: str, language: str) -> bool:
    """Any inflected form counts, unless its ending shows it to be a verb."""
    last = "".join(phrase.split()[-1:])
    if not last or last.endswith(rules_for(language).verb_endings):
        return False
    return morphology(language).is_inflected(last)


class TermPlacer:
    def __init__(
        self,
        source: str,
        terms: Sequence[DictionaryMatch],
        matches: Sequence[DictionaryMatch],
        languages: LanguagePair,
    ) -> None:
        self._source = source
        self._terms = terms
        self._matches = matches
        self._languages = languages
        self._words = morphology(languages.target.code)
        self._finders = {term: TermFinder(term, languages.target.code) for term in terms}
        self._votes = cache(lambda texts: Counter(s for t in texts for s in _stems(split_words(t))))
        self._lacking: dict[str, list[DictionaryMatch]] = {}

    def lacking(self, text: str) -> Sequence[DictionaryMatch]:
        if text not in self._lacking:
            self._lacking[text] = [t for t in self._terms if not self._finders[t].is_in(text)]
        return self._lacking[text]

    def follows_majority(self, text: str, best: str, candidates: Sequence[str]) -> bool:
        """Whether a text keeps to the candidates' clear majority, apart from its terms. One that
        has a term but lacks their `not` must not win for the term's sake."""
        words, best_words = split_words(text), split_words(best)
        votes = self._votes(tuple(candidates))
        for start, end, other_start, other_end in differences(best_words, words):
            old, new = _stems(best_words[start:end]), _stems(words[other_start:other_end])
            lost = sum(votes[s] >= _CLEAR_MAJORITY * len(candidates) for s in old - _stems(words))
            phrase = "".join(words[other_start:other_end])
            if any(finder.is_in(phrase) for finder in self._finders.values()):
                lost -= len(new)
            elif not old:
                lost = sum(votes[stem] < 2 for stem in new)
            if lost > 0:
                return False
        return True

    async def place(
        self, text: str, donors: Sequence[str], model: WordModel | None, lead: Placed | None = None
    ) -> Placed:
        """Put in the terms that have a sound place. A model finds it by word alignment. Without
        one, a place must be evident, as that of a word which the `lead` text replaced."""
        placed, writer = Placed(text), Writer(self._languages.target.code, model)
        for term in self.lacking(text):
            text, forms = placed.text, term.targets[0]
            alike = [found[:2] for found in self._finders[term].occurrences(text) if not found[2]]
            site = await self._aligned_site(text, term, model) if model and term.source else None
            span = site or self._known_site(text, term, lead or placed)
            listed = span and text[slice(*span)].casefold() in map(
                str.casefold, (term.source, *forms)
            )
            if not listed and any(not site or overlap(s, site) for s in alike):
                placed.unsure.add(term)
            elif span and self._can_replace(Phrase.at(text, *span), term):
                many = is_plural(term.source, self._languages.source.code)
                written = await writer.write(text, span, forms, is_plural=many)
                # A noun's neighbours were made to agree, but a verb may need other prepositions.
                is_verb = self._languages.target.rules.capitalises_nouns and forms[0].islower()
                if not is_verb or await writer.suits_its_neighbours(text, written):
                    placed.displaced[term] = text[slice(*span)]
                    placed.take(written)
            elif taken := next(self._from_donors(text, term, donors, site), None):
                placed.take(taken)
        return placed

    def _can_replace(self, old: Phrase, term: DictionaryMatch) -> bool:
        """Not inside a name that is copied from the source, nor in one half of `from day to day`,
        nor where grammar allows no form."""
        if old.phrase in (*old.before.split()[-2:-1], *old.after.split()[1:2]):
            return False
        neighbours = (*old.before.split(" ")[-2:-1], *old.after.split(" ")[1:2])
        is_in_a_name = old.phrase.casefold() == term.source.casefold() and any(
            word[:1].isupper() and pair in self._source and pair in old.text
            for word in neighbours
            for pair in (f"{word} {old.phrase}", f"{old.phrase} {word}")
        )
        forms = self._languages.target.rules.forms_in_place(term.targets[0][0], old)
        return not is_in_a_name and forms != []

    def _taken(self, text: str) -> list[Span]:
        found = (each for finder in self._finders.values() for each in finder.occurrences(text))
        return [(start, end) for start, end, is_sure in found if is_sure]

    async def _aligned_site(
        self, text: str, term: DictionaryMatch, model: WordModel
    ) -> Span | None:
        alignment, span, offset = await aligned_near(
            model, self._source, text, term, self._languages
        )
        # A word that holds another term may be a compound with room for this one too.
        spare = self._surplus(text, term)
        taken = [
            (start - offset, end - offset)
            for start, end in self._taken(text)
            if (start, end) != spare and not self._words.joints(text[start:end])
        ]
        site = alignment.site(span, taken)
        found = alignment.confirmed(span, site.span) if site and site.is_mutual else None
        return found and (found[0] + offset, found[1] + offset)

    def _known_site(self, text: str, term: DictionaryMatch, lead: Placed) -> Span | None:
        """Find the source's words left untranslated, or another known translation of them."""
        same = [m for m in self._matches if m.source.casefold() == term.source.casefold()]
        rivals = [forms for match in (term, *same) for forms in match.targets]
        rivals += [(old,) for t, old in lead.displaced.items() if t.targets == term.targets]
        rival = DictionaryMatch(term.source, term.position, tuple(rivals))
        spans, taken = word_spans(text), self._taken(text)
        for first, last in known_sites(split_words(text), rival):
            start, end = spans[first][0], spans[last - 1][1]
            if not any(overlap((start, end), span) for span in taken):
                return start, end
        is_whole = term.source and self._source.strip(" .:!?") == term.source
        if is_whole and (bare := text.rstrip(" .:!?。")):
            return 0, len(bare)
        return self._surplus(text, term)

    def _surplus(self, text: str, term: DictionaryMatch) -> Span | None:
        """Find another term in this one's place, which the text has more often than the source."""
        for other in self._terms:
            places = [t.position for t in self._terms if t.targets == other.targets]
            found = {each[:2] for each in self._finders[other].occurrences(text) if each.is_sure}
            if other.targets == term.targets or len(found) <= len(places):
                continue
            for start, end in sorted(found):
                middle = (start + end) / 2 / len(text)
                distances = [abs(middle - (p or 0)) for p in (term.position, *places)]
                if distances[0] < min(distances[1:]):
                    return start, end
        return None

    def _from_donors(
        self, text: str, term: DictionaryMatch, donors: Sequence[str], site: Span | None
    ) -> Iterator[Written]:
        """Where another candidate has the term between the same neighbours, take its words."""
        words, finder = split_words(text), self._finders[term]
        size = len(split_words(term.targets[0][0]))

        def content(some: Sequence[str]) -> set[str]:
            bare = (word.strip() for word in some if word.strip()[:1].isalpha())
            return {w.casefold() for w in bare if not is_function_word(w, self._words)}

        for donor in map(split_words, filter(finder.is_in, donors[:_MOST_DONORS])):
            for start, end, other_start, other_end in differences(words, donor):
                old, new = words[start:end], donor[other_start:other_end]
                # A word that the other text has elsewhere was moved, not reworded.
                is_moved = content(old) & content(donor) or content(new) & content(words)
                is_small = max(len(old), len(new)) <= size + _WORDS_AROUND
                is_even = 0 < len(content(old)) <= len(content(new)) and len(old) <= len(new)
                span = len("".join(words[:start])), len("".join(words[:end]))
                if is_moved or (site and not overlap(site, span)):
                    continue
                if is_small and is_even and finder.is_in("".join(new)):
                    changed = "".join((*words[:start], *new, *words[end:]))
                    if {*self.lacking(changed)} < {*self.lacking(text)}:
                        yield Written(changed, "".join(new).strip())
