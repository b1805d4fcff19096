"""List the errors of each kind that could be made in a good translation."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from math import inf

import regex
from rapidfuzz import process
from rapidfuzz.distance import Indel, Levenshtein

from ga_mt.adversarial.errors import Error
from ga_mt.adversarial.good_translation import GoodTranslation, looks_like_a_name, word_after
from ga_mt.adversarial.labels import count_negations, count_numbers
from ga_mt.adversarial.passages import Passages
from ga_mt.constraints.terms.sites import WordAlignment
from ga_mt.inference.checker import CheckerClient
from ga_mt.languages import LanguagePair
from ga_mt.segment import Filler, Segment, Span, seed_for
from ga_mt.settings.error_kinds import PASSAGE_KINDS, UNCHECKED_KINDS
from ga_mt.text.casing import capitalised
from ga_mt.text.morphology import morphology
from ga_mt.text.numbers import calendar_names, plural_form
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import Phrase, word_spans

Names = Mapping[str, Sequence[str]]
"""A test set's names, by the word before them, which says something of their type and case."""

_CONTEXT = 4
_MOST_BORROWED = 4
_MOST_PLACES = 8
_MOST_WORDINGS = 24
_MOST_CHECKED = 3
_MOST_NAMES_AFTER_A_WORD = 200
_SHARED_LETTERS = 4
_LIKELY_BITS = 11
_SYNONYM_LIKENESS = 0.25
_VAGUE_ADDITION_ZIPF = 4.6
_ALIGNED_CHARACTERS = 1000
_FLUENCY_BITS = {"omission": 1.5, "addition": 2.0, "negation": 3.0, "wrong-word": 3.0}
"""How much less likely the words on either side of an error may become."""
_OTHER_FLUENCY_BITS = 6.0
_LAST_VOWEL = regex.compile(r"[aáeěoаеоя]$").findall


@dataclass
class ErrorMaker:
    good: GoodTranslation
    model: CheckerClient | None
    """Without a checker, only rules make errors, and nothing tests their fluency."""
    names: Names = field(default_factory=dict)
    wordlist: Sequence[str] = ()
    lent: Sequence[tuple[str, str]] = ()
    """The sources and good translations of a few other segments."""
    seed: int = 0

    def __post_init__(self) -> None:
        good = self.good
        self.seed, self._bits = seed_for(self.seed, good.source), dict[Phrase, float]()
        self._languages, self._rules = good.languages, good.rules
        self._source_words, self._words = (morphology(side.code) for side in good.languages.sides)
        self._passages = Passages(good, self.lent, self.seed)

    def _some(self, places: Sequence[Phrase]) -> list[Phrase]:
        return random.Random(self.seed).sample(places, min(len(places), _MOST_PLACES))

    async def listed(self, kinds: Iterable[str]) -> dict[str, list[Error]]:
        """Each kind's errors, in a random order. The first added sentence is as long as the first
        dropped one, so that a metric's bias between the two shows."""
        listed = {kind: await self.errors(kind) for kind in kinds}
        for errors in listed.values():
            random.Random(self.seed).shuffle(errors)
        lost = [-error.growth for error in listed.get("dropped-sentence", ())]
        for kind, growth in (("added-sentence", lost[:1]), ("other-segment", [0])):
            if kind in listed:
                listed[kind].sort(key=lambda error: [abs(error.growth - like) for like in growth])
                del listed[kind][_MOST_BORROWED:]
        return listed

    async def errors(self, kind: str) -> list[Error]:
        """A kind is made by the method that has its name, here or in `Passages`."""
        name = kind.replace("-", "_")
        if kind in PASSAGE_KINDS:
            texts = dict.fromkeys(getattr(self._passages, name)())
            return [Error.between(kind, self.good.text, text) for text in texts]
        found = getattr(self, f"_{name}")()
        errors = await found if hasattr(found, "__await__") else found
        distinct = {error.text: error for error in errors if self._rules.article_fits(error.made)}
        return [error for text, error in distinct.items() if text != self.good.text]

    async def from_first_fluent(self, by_kind: Mapping[str, list[Error]]) -> dict[str, list[Error]]:
        """A round reads, in one batch, the next error of each kind that has no fluent one yet."""
        starts: dict[str, int] = {}
        for at in range(_MOST_CHECKED):
            kinds = [kind for kind, own in by_kind.items() if own[at:] and kind not in starts]
            are_fluent = await self._are_fluent([by_kind[kind][at] for kind in kinds])
            starts |= dict.fromkeys(compress(kinds, are_fluent), at)
        return {kind: own[starts[kind] :] for kind, own in by_kind.items() if kind in starts}

    async def _are_fluent(self, errors: Sequence[Error]) -> list[bool]:
        """An error itself may surprise, but the words beside it must still fit."""
        read = [error for error in errors if error.kind not in (*UNCHECKED_KINDS, "untranslated")]
        made = await self._summed_bits({error: _neighbours(error.made) for error in read})
        excess = {e: made[e] - _FLUENCY_BITS.get(e.kind, _OTHER_FLUENCY_BITS) for e in read}
        # No surprisal is negative, so the old words are read only until they outweigh the excess.
        for side in (slice(0, 1), slice(1, 2)):
            old = {error: _neighbours(error.place)[side] for error in read if excess[error] > 0}
            for error, bits in (await self._summed_bits(old)).items():
                excess[error] -= bits
        return [excess.get(error, 0) <= 0 for error in errors]

    async def _summed_bits(self, asked: Mapping[Error, Sequence[Phrase]]) -> dict[Error, float]:
        """Errors in one place have the same old words beside them, which are read once."""
        known = self._bits
        if new := list(dict.fromkeys(p for own in asked.values() for p in own if p not in known)):
            known.update(zip(new, await self._surprisals(new), strict=True))
        return {error: sum(known[phrase] for phrase in own) for error, own in asked.items()}

    def _number(self) -> Iterator[Error]:
        right = [count_numbers(text) for text in self.good.references]
        known, language = set(count_numbers(self.good.source)).union(*right), self._languages.target
        for span in protected_spans(self.good.text):
            before, old, after = place = Phrase.at(self.good.text, span.start, span.end)
            is_sure = span.kind == "number" and all(span.key in each for each in right)
            # One is singular, and `2nd` would need another ending.
            if not is_sure or old == "1" or after[:1].isalpha() or before[-1:].isalpha():
                continue
            digits = [at for at, character in enumerate(old) if character in "0123456789"]
            # Only the end of a year, a day or a time changes, so that it stays a possible one.
            is_bounded = regex.fullmatch(r"(?:19|20)\d\d|[0-3]?\d|.*:.*", old)
            for at in digits[-1:] if is_bounded else digits[:3]:
                for digit in "23456789":
                    new = old[:at] + digit + old[at + 1 :]
                    is_impossible_day = old < "32" and regex.fullmatch(r"3[2-9]", new)
                    agrees = plural_form(new, language) == plural_form(old, language)
                    if known.isdisjoint(count_numbers(new)) and agrees and not is_impossible_day:
                        yield Error("number", place, new)

    def _date(self) -> Iterator[Error]:
        for names in calendar_names(self._languages.target):
            for place in self.good.words:
                if place.phrase in names and all(place.phrase in r for r in self.good.references):
                    # In many languages a last vowel shows the gender, which other words share.
                    alike = (n for n in names if _LAST_VOWEL(n) == _LAST_VOWEL(place.phrase))
                    yield from (Error("date", place, new) for new in alike if self.good.is_new(new))

    async def _name(self) -> list[Error]:
        calendar = {name for names in calendar_names(self._languages.target) for name in names}
        found = _name_places(self.good.text, self.good.source, self._languages)
        places = [p for p in found if p.phrase not in calendar and self.good.is_needed(p.phrase)]
        places, most = self._some(places)[:3], _MOST_WORDINGS // 2
        errors = []
        for place, fillers in zip(places, await self._fillers(places), strict=True):
            listed = self.names.get(_word_before(place), ())
            offered = [f.word for f in fillers if looks_like_a_name(f.word, self._languages)]
            offered[most:] = random.Random(self.seed).sample(listed, min(len(listed), most))
            errors += [
                Error("name", place, new)
                for new in offered
                if self.good.is_new(new)
                and new not in calendar
                and Indel.normalized_similarity(new, place.phrase) < 0.6
            ]
        return errors

    async def _fillers(self, places: Sequence[Phrase]) -> list[list[Filler]]:
        return await self.model.fillers(places) if places and self.model else [[]] * len(places)

    async def _surprisals(self, phrases: Sequence[Phrase]) -> list[float]:
        return await self.model.bits(phrases) if phrases and self.model else [inf] * len(phrases)

    async def _negation(self) -> list[Error]:
        rules = self._rules
        count = count_negations(self.good.text, rules)
        if any(count_negations(text, rules) != count for text in self.good.references):
            return []
        if self.good.text.rstrip('"”“').endswith("?"):
            return []  # A negated question may ask the same.
        if rules.negating_prefix:
            return [
                Error("negation", place, new)
                for place in self.good.content_words
                if self._words.zipf(new := rules.negating_prefix + place.phrase) > 3
                and self.good.is_new(new)
            ]
        if count:
            return [
                Error("negation", place, rest)
                for place in self.good.words
                if (rest := rules.without_negation(place.phrase)) is not None
                and word_after(place) not in rules.idioms_after_negation
                and _word_before(place) not in rules.idioms_before_negation
            ]
        word = "".join(rules.negations[:1])
        gaps = [_gap_before(place) for place in self.good.words if place.before.endswith(" ")]
        if (by_rule := rules.gaps_for_negation(gaps)) is not None:
            return [Error("negation", gap, word) for gap in by_rule]
        # Without a rule, the negation goes where the checker itself would put it.
        gaps = [gap for gap in gaps if gap.after[0].islower() and gap.before[-2].isalnum()]
        errors = [Error("negation", gap, word) for gap in self._some(gaps) if word]
        bits = await self._surprisals([error.made for error in errors])
        return [error for error, own in zip(errors, bits, strict=True) if own < _LIKELY_BITS / 2]

    def _antonym(self) -> Iterator[Error]:
        listed = defaultdict[str, list[str]](list)
        for one, other in (pair.split("/") for pair in self._rules.antonyms):
            listed[one].append(other)
            listed[other].append(one)
        for place in self.good.words:
            old = place.phrase
            if not (old.isalpha() and self.good.is_needed(old)) or old in self.good.source:
                continue
            lemmas = listed[self._words.lemma(old) or ""]
            forms = (self.good.inflected_like(lemma, old) for lemma in lemmas)
            for new in listed[old] or filter(None, forms):
                if self.good.is_new(new) and (old.islower() or new.istitle() or not place.before):
                    new = new if old.islower() else capitalised(new, self._words.language)
                    yield Error("antonym", place, new)

    async def _wrong_word(self) -> list[Error]:
        # Only nouns are replaced, since another verb or adverb is too often a fair paraphrase.
        places, errors = self._some(self.good.nouns), []
        for place, fillers in zip(places, await self._fillers(places), strict=True):
            old = place.phrase
            offered = [
                word
                for filler in fillers
                if filler.bits < _LIKELY_BITS
                and filler.likeness < _SYNONYM_LIKENESS
                and self.good.is_informative(word := filler.word)
                and word.istitle() == old.istitle()
                and self._words.is_inflected(word) == self._words.is_inflected(old)
                and word.casefold() not in old.casefold()
            ]
            offered = offered[-_MOST_WORDINGS:] + await self._listed_words(place)
            errors += [Error("wrong-word", place, word) for word in offered]
        return errors

    async def _listed_words(self, place: Phrase) -> list[str]:
        """Return the words that fit here, from the wordlist's words that are spelled like this one
        and the dictionary's translations of the source's other words."""
        own = self._words.lemma(place.phrase) or place.phrase
        near = process.extract(
            own, self.wordlist, scorer=Levenshtein.distance, score_cutoff=2, limit=8
        )
        matches = (match.targets for match in self.good.segment.matches)
        others = [targets[0][0] for targets in matches if all(own not in f for f in targets)]
        forms = (
            self.good.inflected_like(word, place.phrase)
            for word in (*(found[0] for found in near), *others)
            if self.good.is_informative(word) and word.istitle() == own.istitle()
        )
        options = [place._replace(phrase=form) for form in filter(None, forms)][:4]
        bits = await self._surprisals(options)
        return [o.phrase for o, own in zip(options, bits, strict=True) if own < 2 * _LIKELY_BITS]

    def _omission(self) -> Iterator[Error]:
        needed = self.good.content_words
        for place in needed:
            following = word_after(place)
            may_be_a_noun = following.istitle() or not self._rules.capitalises_nouns
            before_a_noun = may_be_a_noun and self.good.is_content(following)
            is_attribute = before_a_noun and self.good.follows_a_function_word(place)
            if is_attribute and place.phrase.islower():
                yield Error("omission", place, "")
        prepositions = "|".join(self._rules.adjunct_prepositions)
        last_phrase = rf"(?<=\w )(?:{prepositions}) (?:[\p{{L}}-]+ ){{0,2}}[\p{{L}}-]+(?=[,.!?])"
        for found in regex.finditer(last_phrase, self.good.text) if prepositions else ():
            if any(found.start() <= len(place.before) < found.end() for place in needed):
                yield Error("omission", Phrase.at(self.good.text, *found.span()), "")

    async def _addition(self) -> list[Error]:
        nouns = filter(self.good.follows_a_function_word, self.good.nouns)
        bare = [noun for noun in nouns if not self.good.has_an_attribute_elsewhere(noun)]
        # An attribute that the good translation has lost would be no error if it came back.
        alignment = await self._alignment() if bare else None
        bare = [n for n in bare if alignment and self._is_bare(alignment.source_of(n.span))]
        gaps, errors = self._some([_gap_before(place) for place in bare]), []
        for gap, fillers in zip(gaps, await self._fillers(gaps), strict=True):
            ending = _likeliest_ending(fillers, self._rules.adjective_endings)
            # The likeliest words only repeat what the text implies.
            offered = [
                word
                for word in (filler.word for filler in fillers[8:] if filler.bits < _LIKELY_BITS)
                if word.islower()
                and (not ending or (word.endswith(ending) and self._words.is_inflected(word)))
                and not word.startswith(self._rules.hedges)
                and self._words.zipf(word) < _VAGUE_ADDITION_ZIPF
                and self.good.is_informative(word)
            ]
            errors += [Error("addition", gap, word) for word in offered[-_MOST_WORDINGS:]]
        return errors

    def _is_bare(self, span: Span) -> bool:
        """Whether the source's noun has no content word on the side where attributes stand."""
        noun, words = Phrase.at(self.good.source, *span), self._source_words
        beside = noun.after.split()[:1] if words.rules.is_head_first else noun.before.split()[-1:]
        return all(not w[-1].isalnum() or words.is_function_word(w.lower()) for w in beside)

    async def _alignment(self) -> WordAlignment | None:
        source, text = self.good.source, self.good.text
        fits = max(len(source), len(text)) <= _ALIGNED_CHARACTERS
        if not (self.model and fits and any(map(str.isalpha, source))):
            return None
        return WordAlignment(source, text, await self.model.align(source, text), self._languages)

    async def _untranslated(self) -> list[Error]:
        source, places = self.good.source, self.good.content_words
        if not (places and (alignment := await self._alignment())):
            return []
        errors = []
        for place in places:
            span = alignment.source_of(place.span)
            word = source[slice(*span)]
            is_foreign = Indel.normalized_similarity(word.lower(), place.phrase.lower()) < 0.5
            is_foreign &= (
                self._source_words.zipf(word) - self._words.zipf(word) > 1 and len(word) > 3
            )
            is_shown = all(word.casefold() not in each.casefold() for each in self.good.references)
            site = alignment.site(span) if is_foreign and is_shown else None
            if site == place.span:
                new = capitalised(word, self._words.language) if place.phrase.istitle() else word
                errors.append(Error("untranslated", place, new))
        return errors


def names_in(segments: Iterable[Segment], languages: LanguagePair) -> Names:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for segment in segments:
        for text in segment.references[:1] or [c.text for c in segment.candidates[:1]]:
            for place in _name_places(text, segment.source, languages):
                found[_word_before(place)][place.phrase] = None
    return {before: list(names)[:_MOST_NAMES_AFTER_A_WORD] for before, names in found.items()}


def _name_places(text: str, source: str, languages: LanguagePair) -> Iterator[Phrase]:
    """The source must have the name too, though perhaps with another ending."""
    for start, end in word_spans(text):
        word = text[start:end]
        stem = word[: max(_SHARED_LETTERS, len(word) - 2)]
        if stem in source and looks_like_a_name(word, languages):
            yield Phrase.at(text, start, end)


def _word_before(place: Phrase) -> str:
    """All names count as one word, since any surname may follow any first name."""
    word = "".join(place.before.split()[-1:])
    return "Name" if word.istitle() and word.isalpha() else word


def _likeliest_ending(fillers: Sequence[Filler], endings: Sequence[str]) -> str:
    """Choose an adjective's ending, since the checker's rarer words often have a wrong one."""

    def chance(ending: str) -> float:
        return sum(2**-f.bits for f in fillers if f.word.islower() and f.word.endswith(ending))

    return max(endings, key=chance, default="")


def _gap_before(place: Phrase) -> Phrase:
    return Phrase(place.before, "", place.phrase + place.after)


def _neighbours(place: Phrase) -> list[Phrase]:
    text, (start, end) = place.text, place.span
    spans = word_spans(text)
    beside = [span for span in spans if span[1] <= start][-1:]
    beside += [span for span in spans if span[0] >= end][:1]
    # A pass costs by its length, and a few words of context show broken grammar as well as many.
    return [
        Phrase(" ".join(before.split(" ")[-_CONTEXT:]), word, " ".join(after.split(" ")[:_CONTEXT]))
        for before, word, after in (Phrase.at(text, *span) for span in beside)
    ]
