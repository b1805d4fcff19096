"""Write a phrase into a sentence: its form, and the forms of the words that agree with it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from rapidfuzz.distance import Postfix, Prefix

from ga_mt.constraints.terms import german
from ga_mt.constraints.terms.declension import declined
from ga_mt.constraints.terms.presence import separable_particle
from ga_mt.constraints.terms.sites import is_function_word, word_spans
from ga_mt.segment import Alignment, Span
from ga_mt.text.casing import fit_case, opens_sentence
from ga_mt.text.morphology import HEAD_FIRST, LINKS, morphology
from ga_mt.text.words import Phrase, capitalised, split_words, would_fuse

# Each group's words differ only in what they agree with. `_` is a space.
_ARTICLES = {
    "en": "a an",
    "es": "el la los las|un una unos unas|del de_la de_los de_las|al a_la a_los a_las",
    "fr": "le la l' les|un une|du de_la de_l'|au à_la à_l' aux|ce cet cette ces|son sa ses",
    "it": "il lo la l' i gli le|un uno una un'|del dello della dell' dei degli delle"
    "|al allo alla all' ai agli alle|nel nello nella nell' nei negli nelle",
    "nl": "de het|deze dit|die dat",
    "pt": "o a os as|um uma|do da dos das|no na nos nas|ao à aos às|pelo pela pelos pelas",
}
_PLURAL_IN_S = ("de", "en", "es", "fr", "nl", "pt")
_MOST_FORMS = 4
_MOST_MODIFIERS = 3
_NUMBER_BITS = 8.0
"""Against a form whose number differs from that of the source's word and the replaced word."""
_CHANGE_BITS = 1.5
"""Against changing a word beside the phrase."""
_AGREEING_BITS = 4.0
"""Against a form for which they have to change, where another needs no change."""


class WordModel(Protocol):
    """A masked language model."""

    async def align(self, source: str, text: str) -> Alignment: ...

    async def bits(self, phrases: Sequence[Phrase]) -> list[float]:
        """The surprisal of each phrase where it stands."""


class Written(NamedTuple):
    text: str
    phrase: str
    """The new words, with those that were made to agree."""


class Writer:
    def __init__(self, language: str, model: WordModel | None) -> None:
        self._language = language
        self._words = morphology(language)
        self._model = model
        groups = (group.split() for group in _ARTICLES.get(language, "").split("|"))
        self._articles = {
            word.replace("_", " "): [other.replace("_", " ") for other in group]
            for group in groups
            for word in group
        }

    async def write(
        self, text: str, site: Span, forms: Sequence[str], *, is_plural: bool
    ) -> Written:
        """`forms` start with the listed one. `is_plural`: the source's word is inflected."""
        old = Phrase(text[: site[0]], text[slice(*site)], text[site[1] :])
        options = self._options(old, forms, is_plural)
        if self._model is None:
            best = options[0][1]
            return Written(best.text, best.phrase)
        if self._language == "de":
            options = await self._german(old, forms[0], options, is_plural, self._model)
            agreed = [option for _, option in options]
        else:
            agreed = [await self._agreed(option, old) for _, option in options]
        if len(agreed) > 1:
            # Over the same words for each form, and one more on either side.
            first = min(len(each.before) for each in agreed)
            last = min(len(each.after) for each in agreed)
            bits = await self._model.bits([_widened(each.text, first, last) for each in agreed])
            costs = [
                cost + own + _AGREEING_BITS * (changed != option)
                for (cost, option), changed, own in zip(options, agreed, bits, strict=True)
            ]
            agreed = [agreed[costs.index(min(costs))]]
        return Written(agreed[0].text, agreed[0].phrase)

    async def _german(
        self,
        old: Phrase,
        listed: str,
        options: list[tuple[float, Phrase]],
        is_plural: bool,
        model: WordModel,
    ) -> list[tuple[float, Phrase]]:
        """Only a singular noun changes the words around it, since a plural has no gender."""
        if listed.islower() and old.after.startswith("-"):
            adjectives = (
                self._cased(old._replace(after=" "), listed + e) for e in ("e", "en", "er", "es")
            )
            start = bool(old.before.strip())
            return [
                (
                    0,
                    Phrase(
                        old.before, a.phrase.lower() if start else a.phrase, f" {old.after[1:]}"
                    ),
                )
                for a in adjectives
            ]
        is_noun = listed.split()[-1][0].isupper() and not _opens_a_compound(old)
        is_many = is_plural and not german.follows_a_singular_article(old.before)
        if not is_noun or is_many or self._words.is_inflected(listed.split()[-1]):
            return [(cost, german.with_plural_adjectives(option)) for cost, option in options]
        return [
            (0, each) for each in await declined(self._cased(old, listed), old, model.bits)
        ] or options

    def _options(
        self, old: Phrase, listed: Sequence[str], is_plural: bool
    ) -> list[tuple[float, Phrase]]:
        """The likeliest forms in their place, each after what speaks against it, in bits."""
        phrase, words = listed[0], self._words
        if words.makes_compounds and _opens_a_compound(old):
            return [(0, self._cased(old, self._as_modifier(phrase, old)))]
        head = 0 if self._language in HEAD_FIRST else -1
        parts, old_head = phrase.split(" "), old.phrase.split()[head]
        was_inflected = words.is_inflected(old_head)

        def with_head(form: str) -> str:
            return " ".join([form, *parts[1:]] if head == 0 else [*parts[:-1], form])

        def cost(form: str) -> float:
            own = form.split(" ")[head]
            ending = min(2, Postfix.similarity(own.casefold(), old_head.casefold())) * was_inflected
            if self._language == "de" and parts[head][0].isupper():
                fits = german.fits_number(own, parts[head], old_head, is_plural=is_plural)
                return _NUMBER_BITS * (not fits) - ending
            if form == phrase:
                return _NUMBER_BITS * is_plural * (1 + was_inflected) / 2 - ending
            return _NUMBER_BITS * (not is_plural and not was_inflected) - ending

        known = words.forms(parts[head])
        if (
            parts[head].isupper()
            or not parts[head][-1].isalpha()
            or words.is_inflected(parts[head])
        ):
            known = []  # An acronym, or a term that is listed in the form that is wanted.
        elif len(known) == 1 and self._language in _PLURAL_IN_S and is_plural:
            known = [*known, f"{known[0]}s"]  # As a loanword that the data lacks would inflect.
        if self._language == "de" and (adjective := german.like_adjective(phrase, old)):
            return [(0, self._cased(old, adjective))]
        if self._language == "de" and phrase.islower() and not phrase.endswith("n"):
            return [(0, self._cased(old, phrase))]  # An adjective has no ending elsewhere.
        forms = sorted(dict.fromkeys([*listed, *map(with_head, known)]), key=cost)
        forms = [form for form in forms if cost(form) < cost(forms[0]) + _NUMBER_BITS - 2]
        if particle := separable_particle(phrase, self._language):
            placed = german.separable_forms(old, self._words.forms(phrase), particle)
            options = [(cost(form), self._cased(*where)) for form, where in placed]
            return sorted(options, key=lambda option: option[0])[:_MOST_FORMS]
        return [(cost(form), self._cased(old, form)) for form in forms[:_MOST_FORMS]]

    def _as_modifier(self, phrase: str, old: Phrase) -> str:
        """As the first part of a compound: `Implementierungs` before `status`."""
        if old.after.startswith("-") or self._language != "de":
            return phrase + "s" * (self._language == "de" and german.takes_s(phrase))
        rest = split_words(old.after)[0]
        known = {link: self._words.zipf(phrase + link + rest) for link in LINKS}
        link = max(known, key=known.__getitem__)
        return phrase + (link if known[link] else german.link_of(phrase))

    def _cased(self, old: Phrase, phrase: str) -> Phrase:
        before, _, after = old
        if _touches(before, old.phrase) and self._words.makes_compounds:
            if phrase.casefold().startswith(first := split_words(before)[-1].strip().casefold()):
                return Phrase(before[: -len(first)], phrase, after)
            if phrase.isalpha() and phrase[1:].islower():
                return Phrase(before, phrase.lower(), after)
            return Phrase(f"{before}-", phrase, after)
        lead = split_words(before)
        words = (*lead, old.phrase)
        if old.phrase.isupper() or opens_sentence(words, len(lead)) or " " not in old.phrase:
            phrase = fit_case(phrase, words, len(lead), len(words))
        if _touches(old.phrase, after) and self._words.makes_compounds and not phrase.isalpha():
            return Phrase(before, phrase.replace(" ", "-").rstrip("-"), f"-{capitalised(after)}")
        return Phrase(before, phrase, after)

    def _variants(self, word: str) -> list[str]:
        """The word, and the forms that differ from it only in what they agree with."""
        case = capitalised if word[0].isupper() else str
        if group := self._articles.get(word.lower().replace("’", "'")):
            group = [other.replace("'", "’") if "’" in word else other for other in group]
            return list(dict.fromkeys([word, *map(case, group)]))
        if self._language == "en" or not word.isalpha() or len(word) < 3:
            return [word]
        stem = max(2, len(word) - 2)
        forms = self._words.forms(word)
        return [f for f in forms if Prefix.similarity(f, word) >= stem <= len(f) <= stem + 4][:6]

    def _modifiers(self, new: Phrase) -> list[Span]:
        """The words that may have to agree with the phrase's head, from left to right."""
        text, start, end = new.text, len(new.before), len(new.before) + len(new.phrase)
        spans = word_spans(text)
        own = [span for span in spans if start <= span[0] and span[1] <= end]
        own = own[1:] if self._language in HEAD_FIRST else own[:-1]
        found = [span for span in own if not is_function_word(text[slice(*span)], self._words)]
        if self._language in HEAD_FIRST and len(found) < len(own):
            found = []  # What follows a preposition agrees with nothing here.
        words = split_words(text)
        earlier = [(at, span) for at, span in enumerate(spans) if span[0] < start]
        for at, (left, right) in reversed(earlier[-_MOST_MODIFIERS - 1 :]):
            word = text[left : min(right, start)]
            if right > start and word.lower().replace("’", "'") not in self._articles:
                continue  # The first part of the same compound.
            if word in '„“"«' and word:
                continue
            pair = text[spans[at - 1][0] : right] if at else ""
            if pair.lower() in self._articles or word.lower().replace("’", "'") in self._articles:
                is_pair = pair.lower() in self._articles
                found.append((spans[at - 1][0] if is_pair else left, min(right, start)))
                break
            is_cased = word[0].isupper() and not opens_sentence(words, at)
            if is_cased or len(self._variants(word)) == 1:
                break
            found.append((left, right))
        later = [span for span in spans if span[0] > end][:1]
        return sorted(found + later * (self._language in HEAD_FIRST))

    async def _agreed(self, new: Phrase, old: Phrase) -> Phrase:
        """From left to right, each modifier takes the form that the model likes best."""
        shift = 0
        is_head = not _opens_a_compound(new)
        for left, right in self._modifiers(new) if is_head else ():
            text, start = new.text, len(new.before)
            end, (left, right) = start + len(new.phrase), (left + shift, right + shift)
            variants = self._variants(text[left:right])
            options = [_spaced(text[:left], word, text[right:]) for word in variants]
            if len(options) == 1 or self._model is None:
                continue
            # A later clause still agrees with the old word, and would speak for its article.
            later = len("".join(text[max(end, right) :].partition(",")[1:]))
            shown = [each._replace(after=each.after[: -later or None]) for each in options]
            bits = await self._model.bits(shown)
            best = bits.index(min(bits))
            gain = bits[0] - bits[best]
            is_outside = text[:left] == old.text[:left] and right <= len(old.before)
            if gain > _CHANGE_BITS and is_outside and not self._articles.get(variants[0].lower()):
                # A form that the model liked better beside the old word too is not about agreement.
                pair = (_spaced(text[:left], variants[at], old.text[right:]) for at in (0, best))
                was, other = await self._model.bits(list(pair))
                gain -= max(0, was - other)
            if gain > _CHANGE_BITS:
                changed = options[best].text
                growth = len(changed) - len(text)
                start, end, shift = min(start, left), max(end, right) + growth, shift + growth
                new = Phrase(changed[:start], changed[start:end], changed[end:])
        return new


def _opens_a_compound(old: Phrase) -> bool:
    return _touches(old.phrase, old.after) or old.after.startswith("-")


def _touches(left: str, right: str) -> bool:
    return bool(left and right and would_fuse(left, right))


def _spaced(before: str, word: str, after: str) -> Phrase:
    """`l'` is written without the space that `la` needs."""
    if word[-1] in "'’":
        return Phrase(before, word, after.lstrip(" "))
    return Phrase(before, word, f" {after}" if _touches(word, after) else after)


def _widened(text: str, before: int, after: int) -> Phrase:
    """All but so many characters at either end, and then a word more on each side."""
    spans = word_spans(text)
    start = max((a for a, _ in spans if a < before), default=0)
    end = min((b for _, b in spans if b > len(text) - after), default=len(text))
    return Phrase(text[:start], text[start:end], text[end:])
