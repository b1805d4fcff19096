"""Give a segment's candidates the glossary's terms that they lack, and keep them in the search."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from ga_mt.constraints.guards import CandidateFilter
from ga_mt.constraints.terms.agreement import Writer
from ga_mt.constraints.terms.presence import DOUBTFUL, TermFinder
from ga_mt.constraints.terms.sites import aligned_near, known_sites, overlap
from ga_mt.inference.checker import CheckerClient
from ga_mt.languages import LanguagePair
from ga_mt.segment import DictionaryMatch, Segment, Span
from ga_mt.text.morphology import morphology, stem
from ga_mt.text.words import Phrase, Words, differences, split_words, word_spans

_MOST_DONORS = 50
_WORDS_AROUND = 2
_CLEAR_MAJORITY = 2 / 3
_MOST_TRIED = 5
_MOST_CHANGED = 256
_WARNINGS = {
    "missing": "could not be placed",
    "unsure": "may be there in another form, so the text was kept; check it",
}


@dataclass
class Placed:
    text: str
    phrases: list[str] = field(default_factory=list)
    """What was written, which the search must leave as it is."""
    displaced: dict[DictionaryMatch, str] = field(default_factory=dict)
    unsure: set[DictionaryMatch] = field(default_factory=set)
    """The terms that the text may have already, in a form that is not known."""


def _stems(words: Iterable[str]) -> set[str]:
    return {stem(word.strip()) for word in words if word.strip()[:1].isalnum()}


def term_report(term: DictionaryMatch, status: str) -> dict[str, str]:
    return {"source": term.source, "term": term.targets[0][0], "status": status}


def glossary_warnings(report: Sequence[dict[str, str]]) -> list[str]:
    return [
        f"a glossary term {_WARNINGS[entry['status']]} ({entry['source']}: {entry['term']})"
        for entry in report
        if entry["status"] in _WARNINGS
    ]


class Terminology:
    def __init__(self, segment: Segment, languages: LanguagePair, model: CheckerClient | None):
        self._source, self._matches, self._languages = segment.source, segment.matches, languages
        self._terms = terms = segment.terms
        self._model, self._placed = model, Placed("")
        self.original = ""
        """The candidate that words were put into."""
        self._source_words, self._words = (morphology(side.code) for side in languages.sides)
        self._finders = {term: TermFinder(term, languages.target.code) for term in terms}
        self._votes = cache(lambda texts: Counter(s for t in texts for s in _stems(self._split(t))))
        self.lacking = cache(lambda text: [t for t in terms if not self._finders[t].is_in(text)])
        self._taken = cache(lambda text: [s for f in self._finders.values() for s in f.spans(text)])

    async def starts(
        self, ranked: Sequence[str], written: Sequence[str], guards: CandidateFilter
    ) -> list[str]:
        """Return the best candidate with the terms that it lacks, and any that have them already,
        such as those that a model has `written` around them."""
        candidates, tries = guards.candidates, []
        rivals = [text for text in ranked if self._follows_majority(text, ranked[0], candidates)]
        for text in rivals[:_MOST_TRIED]:
            placed = await self._place(text, ranked)
            if placed.text != text and not guards.allows(text, placed.text):
                placed = Placed(text)
            tries.append((len(self.lacking(placed.text)), text, placed))
            if not tries[-1][0]:
                break
        _, self.original, self._placed = min(tries, key=lambda tried: tried[0])
        texts = list(dict.fromkeys([self._placed.text, *rivals, *written]))
        fewest = min(len(self.lacking(text)) for text in texts)
        return [text for text in texts if len(self.lacking(text)) == fewest]

    async def as_pseudo_references(
        self, texts: Sequence[str], starts: Sequence[str]
    ) -> dict[str, str]:
        """Map each candidate to its pseudo-reference, with the terms put in where their place is
        evident. Otherwise the consensus would count the terms against every text that has them."""
        changed = {self.original: self._placed.text}
        for text in texts[:_MOST_CHANGED]:
            if text not in changed:
                changed[text] = (await self._place(text, starts, lead=self._placed)).text
        return {text: changed.get(text, text) for text in texts}

    def are_kept(self, old: str, new: str) -> bool:
        """The search may lose no term, and must leave alone what was made to agree with one."""
        is_intact = all(phrase in new for phrase in self._placed.phrases if phrase in old)
        return is_intact and {*self.lacking(new)} <= {*self.lacking(old)}

    def report(self, output: str) -> list[dict[str, str]]:
        statuses: dict[object, dict[str, str]] = {}
        for term in self._terms:
            absent = "unsure" if term in self._placed.unsure else "missing"
            status = absent if term in self.lacking(output) else "placed"
            statuses.setdefault(term.targets, term_report(term, status))
        return list(statuses.values())

    def _follows_majority(self, text: str, best: str, candidates: Sequence[str]) -> bool:
        """Whether a text keeps to the candidates' clear majority, apart from its terms. One that
        has a term but lacks their `not` must not win for the term's sake."""
        words, best_words = self._split(text), self._split(best)
        votes, ours, theirs = self._votes(tuple(candidates)), _stems(words), _stems(best_words)
        replaceable = _stems(self._content(best_words)) - _stems(self._words.rules.negations)
        room, dropped, is_missed = 0, 0, False
        for start, end, other_start, other_end in differences(best_words, words):
            old, new = _stems(best_words[start:end]), _stems(words[other_start:other_end])
            lost = sum(votes[s] >= _CLEAR_MAJORITY * len(candidates) for s in old - ours)
            phrase = "".join(words[other_start:other_end])
            if taken := self._taken(phrase):
                lost -= len(new - theirs)
                own = _stems([word for a, b in taken for word in self._split(phrase[a:b])])
                room += len(own - theirs) * (old <= ours)
            elif not old:
                lost = sum(votes[s] < 2 for s in new)
            elif new <= theirs and old - ours <= replaceable:
                # In another word order, the term stands far from the word that it replaces.
                dropped, is_missed, lost = dropped + len(old - ours), is_missed or lost > 0, 0
            if lost > 0:
                return False
        return not is_missed or dropped <= room

    def _split(self, text: str) -> Words:
        edges = {edge for span in self._taken(text) for edge in span}
        return self._words.rules.whole_words(split_words(text), edges)

    def _content(self, words: Sequence[str]) -> set[str]:
        bare = {word.strip() for word in words if word.strip()[:1].isalpha()}
        return {self._words.fold(w) for w in bare if not self._words.is_function_word(w)}

    async def _place(self, text: str, donors: Sequence[str], lead: Placed | None = None) -> Placed:
        """Put in the terms that have a sound place, which a model finds by word alignment. A text
        that follows a `lead` gets no model, so a place must be evident, as that of a word which
        the lead replaced."""
        model = None if lead else self._model
        placed, writer = Placed(text), Writer(self._languages.target.code, model)
        for term in self.lacking(text):
            text, forms, written = placed.text, term.targets[0], None
            alike = self._finders[term].spans(text, DOUBTFUL)
            site = await self._aligned_site(text, term, model) if model and term.source else None
            span = site or self._known_site(text, term, lead or placed)
            old = text[slice(*span)] if span else None
            listed = old and self._words.fold(old) in map(self._words.fold, (term.source, *forms))
            if not listed and any(not site or overlap(s, site) for s in alike):
                placed.unsure.add(term)
                continue
            if span and old and self._can_replace(Phrase.at(text, *span), term):
                written = await self._write(writer, text, span, term)
                # A noun's neighbours were made to agree, but a verb may need other prepositions.
                is_verb = self._words.rules.capitalises_nouns and forms[0].islower()
                if written and is_verb and not await writer.suits_its_neighbours(text, written):
                    continue
                placed.displaced |= {term: old} if written else {}
            if not written and (written := next(self._from_donors(text, term, donors, site), None)):
                # The other candidate's ending may belong to another verb, so ours is tried first.
                span = len(written.before), len(text) - len(written.after)
                if self._words.rules.is_agglutinative and text[slice(*span)].isalpha():
                    written = await self._write(writer, text, span, term) or written
            if written:
                placed.text = written.text
                placed.phrases = [p for p in placed.phrases if p in written.text] + [written.phrase]
        return placed

    async def _write(
        self, writer: Writer, text: str, site: Span, term: DictionaryMatch
    ) -> Phrase | None:
        known = (forms[0] for match in (*self._terms, *self._same(term)) for forms in match.targets)
        stems = [term.source, *known, *[text[slice(*site)]] * self._is_whole(term)]
        many = self._source_words.is_plural(term.source)
        return await writer.write(text, site, term.targets[0], is_plural=many, stems=stems)

    def _same(self, term: DictionaryMatch) -> list[DictionaryMatch]:
        folded = self._source_words.fold
        return [term, *(m for m in self._matches if folded(m.source) == folded(term.source))]

    def _is_whole(self, term: DictionaryMatch) -> bool:
        return self._source.strip(" .:!?") == term.source != ""

    def _can_replace(self, old: Phrase, term: DictionaryMatch) -> bool:
        """A term may not go inside a name that is copied from the source, into one half of `from
        day to day`, or where the grammar allows no form of it."""
        if old.phrase in (*old.before.split()[-2:-1], *old.after.split()[1:2]):
            return False
        neighbours = (*old.before.split(" ")[-2:-1], *old.after.split(" ")[1:2])
        is_in_a_name = old.phrase.casefold() == term.source.casefold() and any(
            word[:1].isupper() and pair in self._source and pair in old.text
            for word in neighbours
            for pair in (f"{word} {old.phrase}", f"{old.phrase} {word}")
        )
        forms = self._words.rules.forms_in_place(term.targets[0][0], old)
        return not is_in_a_name and forms != []

    async def _aligned_site(
        self, text: str, term: DictionaryMatch, model: CheckerClient
    ) -> Span | None:
        alignment, span, at = await aligned_near(model, self._source, text, term, self._languages)
        # A word that holds another term may be a compound with room for this one too.
        taken = [(a, b) for a, b in self._taken(text) if not self._words.joints(text[a:b])]
        found = alignment.site(span, [(start - at, end - at) for start, end in taken])
        return found and (found[0] + at, found[1] + at)

    def _known_site(self, text: str, term: DictionaryMatch, lead: Placed) -> Span | None:
        """Find the source's words left untranslated, or another known translation of them."""
        rivals = [forms for match in self._same(term) for forms in match.targets]
        rivals += [(old,) for t, old in lead.displaced.items() if t.targets == term.targets]
        rival = DictionaryMatch(term.source, term.position, tuple(rivals))
        spans, taken = word_spans(text), self._taken(text)
        any_ending = self._words.rules.is_agglutinative
        for first, last in known_sites(split_words(text), rival, any_ending=any_ending):
            start, end = spans[first][0], spans[last - 1][1]
            if not any(overlap((start, end), span) for span in taken):
                return start, end
        if self._is_whole(term) and (bare := text.rstrip(" .:!?。")):
            return 0, len(bare)
        return None

    def _from_donors(
        self, text: str, term: DictionaryMatch, donors: Sequence[str], site: Span | None
    ) -> Iterator[Phrase]:
        """Where another candidate has the term between the same neighbours, take its words."""
        words, finder, content = self._split(text), self._finders[term], self._content
        size = len(split_words(term.targets[0][0]))
        for donor in map(self._split, filter(finder.is_in, donors[:_MOST_DONORS])):
            for start, end, other_start, other_end in differences(words, donor):
                old, new = words[start:end], donor[other_start:other_end]
                # A word that the other text has elsewhere was moved, not reworded.
                is_moved = content(old) & content(donor) or content(new) & content(words)
                is_small = max(len(old), len(new)) <= size + _WORDS_AROUND
                is_even = 0 < len(content(old)) <= len(content(new)) and len(old) <= len(new)
                span = len("".join(words[:start])), len("".join(words[:end]))
                if is_moved or (site and not overlap(site, span)):
                    continue
                phrase = "".join(new)
                gap = phrase.removesuffix(phrase.lstrip())
                changed = Phrase(text[: span[0]] + gap, phrase.lstrip(), text[span[1] :])
                is_better = is_small and is_even and finder.is_in(phrase)
                if is_better and {*self.lacking(changed.text)} < {*self.lacking(text)}:
                    yield changed
