"""Write a phrase into a sentence: its form, and the forms of the words that agree with it."""

import math
from collections.abc import Sequence
from functools import partial

import regex
from rapidfuzz.distance import Postfix, Prefix

from ga_mt.inference.checker import CheckerClient
from ga_mt.languages.endings import with_article, with_ending
from ga_mt.languages.rules import Options
from ga_mt.segment import Span
from ga_mt.text.casing import capitalised, fit_case, opens_sentence
from ga_mt.text.morphology import morphology
from ga_mt.text.words import Phrase, split_words, word_spans, would_fuse

_MOST_FORMS = 4
_MOST_MODIFIERS = 3
_NUMBER_BITS = 8.0
"""The penalty for a form whose number is neither the source word's nor the replaced word's."""
_CHANGE_BITS = 1.5
"""The penalty for changing a word beside the phrase."""
_AGREEING_BITS = 4.0
"""The penalty for a form that makes the words beside it change, where another would not."""
_CLASH_BITS = 5.0
"""A function word that a new phrase makes so much less likely belonged to the old one."""
_NEIGHBOURS = 4
_FAR_RARER = 2.0
_QUOTES = frozenset('„“"«')


class Writer:
    def __init__(self, language: str, model: CheckerClient | None) -> None:
        """The model must be a masked one."""
        self._language, self._model, self._words = language, model, morphology(language)
        self._rules = self._words.rules
        groups = (group.replace("_", " ").split("/") for group in self._rules.articles)
        self._articles = {word: group for group in groups for word in group}

    async def write(
        self, text: str, site: Span, forms: Sequence[str], *, is_plural: bool, stems: Sequence[str]
    ) -> Phrase | None:
        """Return the new words with those that were made to agree, or None if an ending would be
        lost. `forms` start with the listed one. `stems` are the source's word, of which `is_plural`
        says if it is inflected, and its other translations."""
        old = Phrase.at(text, *site)
        # Models often give a capital to a word that they leave untranslated.
        is_copy = stems[0].islower() and old.phrase.startswith(stems[0].capitalize())
        if is_copy and not self._rules.capitalises_nouns and regex.search(r"[\w,] $", old.before):
            old = old._replace(phrase=old.phrase.lower())
        kept = with_ending(forms[0], old, stems, self._words, can_choose=bool(self._model))
        if kept == []:
            return None
        options = [(0.0, self._cased(*each)) for each in kept or ()]
        options = options or self._options(old, forms, is_plural)
        if self._model is None:
            return options[0][1]
        by_rule = await self._rules.with_agreement(
            options, forms[0], old, self._cased(old, forms[0]), self._model.bits, is_plural
        )
        options = by_rule or options
        agreed = [new if by_rule else await self._agreed(new, old) for _, new in options]
        if len(agreed) > 1:
            # Every form is scored over the same words, and one more on either side.
            first = min(len(each.before) for each in agreed)
            last = min(len(each.after) for each in agreed)
            bits = await self._model.bits([_widened(each.text, first, last) for each in agreed])
            costs = [
                cost + own + _AGREEING_BITS * (changed != option)
                for (cost, option), changed, own in zip(options, agreed, bits, strict=True)
            ]
            return agreed[costs.index(min(costs))]
        return agreed[0]

    async def suits_its_neighbours(self, old: str, new: Phrase) -> bool:
        """Whether the function words nearby still fit, such as a preposition that a verb needs."""
        text, start = new.text, Prefix.similarity(old, new.text)
        end = len(text) - Postfix.similarity(old[start:], text[start:])
        spans, growth = word_spans(text), len(text) - len(old)
        near = [(a, b, 0) for a, b in spans if b < start][-_NEIGHBOURS:]
        near += [(a, b, growth) for a, b in spans if a > end][:_NEIGHBOURS]
        phrases = [
            phrase
            for a, b, shift in near
            if self._words.is_function_word(text[a:b])
            for phrase in (Phrase.at(old, a - shift, b - shift), Phrase.at(text, a, b))
        ]
        bits = await self._model.bits(phrases) if self._model and phrases else []
        return all(now - was < _CLASH_BITS for was, now in zip(bits[::2], bits[1::2], strict=True))

    def _options(self, old: Phrase, listed: Sequence[str], is_plural: bool) -> Options:
        """Return the likeliest forms, each written into the old words' place."""
        phrase, words = listed[0], self._words
        if words.makes_compounds and old.opens_a_compound:
            return [(0, self._cased(old, self._rules.as_modifier(phrase, old)))]
        head = 0 if self._rules.is_head_first else -1
        parts, old_head = phrase.split(" "), old.phrase.split()[head]
        was_inflected = words.is_inflected(old_head)

        def cost(form: str) -> float:
            own = form.split(" ")[head]
            ending = min(2, Postfix.similarity(own.casefold(), old_head.casefold())) * was_inflected
            fits = self._rules.fits_number(own, parts[head], old_head, is_plural=is_plural)
            if fits is not None:
                return _NUMBER_BITS * (not fits) - ending
            if form == phrase:
                return _NUMBER_BITS * is_plural * (1 + was_inflected) / 2 - ending
            return _NUMBER_BITS * (not is_plural and not was_inflected) - ending

        if placed := self._rules.forms_in_place(phrase, old):
            options = [(cost(form), self._cased(place, shown)) for form, place, shown in placed]
            options.sort(key=lambda option: option[0])
            # A rule tells a noun's number, but a verb's form is the model's choice.
            limit = math.inf if phrase.islower() else options[0][0] + _NUMBER_BITS - 2
            return [option for option in options if option[0] < limit][:_MOST_FORMS]
        word = parts[head]
        known = words.forms(word)
        if word.isupper() or not word[-1].isalpha() or words.is_inflected(word):
            known = []  # It is an acronym, or is listed in the form that is wanted.
        elif self._rules.has_plural_in_s and is_plural and not word.endswith("s"):
            # The data may lack a loanword's plural, or have only one that nobody uses.
            rare = words.zipf(f"{word}s") - _FAR_RARER
            known = known + [f"{word}s"] * all(words.zipf(form) < rare for form in known[1:])
        phrases = ([form, *parts[1:]] if head == 0 else [*parts[:-1], form] for form in known)
        forms = sorted(dict.fromkeys([*listed, *map(" ".join, phrases)]), key=cost)
        forms = [form for form in forms if cost(form) < cost(forms[0]) + _NUMBER_BITS - 2]
        return [(cost(form), self._cased(old, form)) for form in forms[:_MOST_FORMS]]

    def _cased(self, old: Phrase, phrase: str) -> Phrase:
        before, _, after = old
        if would_fuse(before, old.phrase) and self._words.makes_compounds:
            if phrase.isalpha() and phrase[1:].islower():
                return Phrase(before, phrase.lower(), after)
            return Phrase(f"{before}-", phrase, after)
        lead = split_words(before)
        words = (*lead, old.phrase)
        if old.phrase.isupper() or opens_sentence(lead) or " " not in old.phrase:
            phrase = fit_case(phrase, words, len(lead), len(words), self._language)
        if would_fuse(old.phrase, after) and self._words.makes_compounds and not phrase.isalpha():
            hyphenated = phrase.replace(" ", "-").rstrip("-")
            return Phrase(before, hyphenated, f"-{after[0].title()}{after[1:]}")
        return with_article(Phrase(before, phrase, after), self._words)

    def _article(self, word: str) -> list[str]:
        return self._articles.get(word.lower().replace("’", "'"), [])

    def _variants(self, word: str) -> list[str]:
        """Return the word, and the forms that differ from it only in what they agree with."""
        case = partial(capitalised, language=self._language) if word[0].isupper() else str
        if group := self._article(word):
            group = [other.replace("'", "’") if "’" in word else other for other in group]
            return list(dict.fromkeys([word, *map(case, group)]))
        if not self._rules.has_agreement or not word.isalpha() or len(word) < 3:
            return [word]
        stem = max(2, len(word) - 2)
        forms = self._words.forms(word)
        return [f for f in forms if Prefix.similarity(f, word) >= stem <= len(f) <= stem + 4][:6]

    def _modifiers(self, new: Phrase) -> list[Span]:
        """Find the words that may have to agree with the phrase's head, from left to right."""
        text, (start, end) = new.text, new.span
        spans = word_spans(text)
        own = [span for span in spans if start <= span[0] and span[1] <= end]
        own = own[1:] if self._rules.is_head_first else own[:-1]
        found = [span for span in own if not self._words.is_function_word(text[slice(*span)])]
        if self._rules.is_head_first and len(found) < len(own):
            found = []  # What follows a preposition agrees with nothing here.
        words = split_words(text)
        earlier = [(at, span) for at, span in enumerate(spans) if span[0] < start]
        for at, (left, right) in reversed(earlier[-_MOST_MODIFIERS - 1 :]):
            word = text[left : min(right, start)]
            if (right > start and not self._article(word)) or word in _QUOTES:
                continue  # It is the first part of the same compound, or a quotation mark.
            pair = text[spans[at - 1][0] : right] if at else ""
            if (is_pair := self._article(pair)) or self._article(word):
                found.append((spans[at - 1][0] if is_pair else left, min(right, start)))
                break
            is_cased = word[0].isupper() and not opens_sentence(words[:at])
            if is_cased or len(self._variants(word)) == 1:
                break
            found.append((left, right))
        later = [span for span in spans if span[0] > end][:1]
        return sorted(found + later if self._rules.is_head_first else found)

    async def _agreed(self, new: Phrase, old: Phrase) -> Phrase:
        """From left to right, each modifier takes the form that the model likes best."""
        shift = 0
        for left, right in () if new.opens_a_compound else self._modifiers(new):
            text, (start, end) = new.text, new.span
            left, right = left + shift, right + shift
            variants = self._variants(text[left:right])
            options = [_spaced(text[:left], word, text[right:]) for word in variants]
            if len(options) == 1 or self._model is None:
                continue
            # The model sees no later clause, since that still agrees with the old word.
            later = len("".join(text[max(end, right) :].partition(",")[1:]))
            shown = [each._replace(after=each.after[: -later or None]) for each in options]
            bits = await self._model.bits(shown)
            best = bits.index(min(bits))
            gain = bits[0] - bits[best]
            is_outside = text[:left] == old.text[:left] and right <= len(old.before)
            if gain > _CHANGE_BITS and is_outside and not self._article(variants[0]):
                # A form that the model liked better beside the old word too is not about agreement.
                pair = (_spaced(text[:left], variants[at], old.text[right:]) for at in (0, best))
                was, other = await self._model.bits(list(pair))
                gain -= max(0, was - other)
            if gain > _CHANGE_BITS:
                changed = options[best].text
                growth = len(changed) - len(text)
                start, end, shift = min(start, left), max(end, right) + growth, shift + growth
                new = Phrase.at(changed, start, end)
        return new


def _spaced(before: str, word: str, after: str) -> Phrase:
    """`l'` is written without the space that `la` needs."""
    if word[-1] in "'’":
        return Phrase(before, word, after.lstrip(" "))
    return Phrase(before, word, f" {after}" if would_fuse(word, after) else after)


def _widened(text: str, before: int, after: int) -> Phrase:
    """Take all but so many characters at either end, and then a word more on each side."""
    spans = word_spans(text)
    start = max((a for a, _ in spans if a < before), default=0)
    end = min((b for _, b in spans if b > len(text) - after), default=len(text))
    return Phrase.at(text, start, end)
