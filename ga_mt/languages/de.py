"""German grammar: links in compounds, separable verbs, and the declension of a noun phrase.

Word by word, a language model leaves phrases such as `eine neuer Bedarf`. So it is asked only for
the genders, and to choose among the cases that the old phrase could have had.
"""

from functools import partial

import regex

from ga_mt.languages.rules import Bits, Options, Rules
from ga_mt.text import casing
from ga_mt.text.casing import opens_sentence
from ga_mt.text.morphology import LINKS, morphology
from ga_mt.text.words import Phrase, split_words

capitalised = partial(casing.capitalised, language="de")


def _table(*rows: str) -> dict[str, list[str]]:
    """Map each gender to its forms in the nominative, accusative, dative and genitive."""
    return {gender: row.split(",") for gender, row in zip("mfn", rows, strict=True)}


_DEFINITE = _table("der,den,dem,des", "die,die,der,der", "das,das,dem,des")
_STRONG = _table("er,en,em,es", "e,e,er,er", "es,es,em,es")
_AFTER_EIN = _table(",en,em,es", "e,e,er,er", ",,em,es")
_WEAK = _table("e,en,en,en", "e,e,en,en", "e,e,en,en")
_PRONOUNS = _table("er,ihn,ihm", "sie,sie,ihr", "es,es,ihm")
_LOANWORD_BITS = 1.5
_RARE_ZIPF = 2.0
_COMMON_ZIPF = 3.0
_USUAL_HEADS = "art bereich daten form gruppe liste plan prozess typ verwaltung wert zahl zeit"
_ANTECEDENT_BITS = 3
"""The head start of a changed pronoun if no other noun has its gender, and else of a kept one."""
_CHANGE_BITS = 2
_CONTRACTIONS = {"im": "in dem", "am": "an dem", "vom": "von dem", "beim": "bei dem"}
_CONTRACTIONS |= {"zum": "zu dem", "zur": "zu der", "ins": "in das", "ans": "an das"}
_NO_ADJECTIVE = r"(?!(?:oder|aber|über|unter|hinter|immer|ohne|gegen|zwischen|neben|sowie|[dw]ie) )"
_PHRASE = regex.compile(
    r"(?:(?<![\w-])|$)(?:(?<word>(?i:d(?:er|ie|as|e[mns])|[iva]o?m|beim|zu[mr]|[ia]ns"
    r"|(?<ein>[kmds]?ein|ihr|unser)(?:e[mnrs]?)?|(?<dies>dies|jed|welch)e[mnrs]?)) "
    # An adjective may have an adverb or a phrase of its own: `die von Ihnen erstellte Seite`.
    r"(?<inner>(?:(?<!, \S+ )(?:vo[nm]|für|i[nm]|mit|auf|zu[mr]|a[nm]|durch) "
    r"(?:\S+ ){0,2}\p{Lu}\S* "
    r"|(?:sehr|bereits|noch|nicht|zu\p{Ll}*[rt]|zu|neu|\p{Ll}+(?:lich|isch|ig|ell|al|iv)) ){1,2}"
    r"(?=\p{Ll}+e[mnrs]? ))?)?"
    rf"(?<adjectives>(?:{_NO_ADJECTIVE}"
    r"[„\"]?(?:\p{Ll}[\p{L}-]+|(?<=^|[.:„\"] ?)\p{L}+)e[mnrs]?,? ){0,3})"
    r"(?<rest>[„\"]?(?:\p{Lu}{2,} (?:\p{Lu}\S* ){0,2})?(?:\S*-)?\w*)$"
)
_ENDING = regex.compile(r"e[mnrs]?(?=,? )")
_PRONOUN = regex.compile(
    r"\b(?:e[rs]|ih[nmr]|sie)\b(?! \p{Lu}(?!ie\b))|(?<=, (?:\p{Ll}{2,5} )?)d(?:er|ie|as|e[mn])"
    r"(?= (?:Sie\b|\p{Ll}))|(?<=[.!?] )E[rs]\b"
)
# A comma or a conjunction between nouns ends no clause.
_CLAUSE_END = regex.compile(
    r",(?! [\p{Lu}„\"])|[.;:!?](?!\w)| \(| [–-] |$"
    r"| (?:und|oder) (?=\p{Ll}+ Sie\b|(?!nicht|damit)\p{Ll}{3,}t\b)"
)
# What may follow a verb at the end of its clause: a conjunction, or an auxiliary or modal verb.
_AFTER_A_LAST_VERB = regex.compile(
    r"\s*(?:[^\w\s„\"]|$|(?:und|oder|ist|sind|war|waren|hat|habe|haben|wird|will|darf)\b"
    r"|w[eouü]rde|k[aöo]nn|m[uü]ss|möcht|soll|woll|dürf)"
)
_AUXILIARY = regex.compile(r"(?i)\b(?:w[euoü]rden?|wird|ist|sind|sein|war|waren|hat|haben?)\b")
_BEFORE_A_DATIVE_PLURAL = regex.compile(
    r"\b(?i:mit|von|zu|bei|aus|nach|den|(?:all|dies|ihr|kein)en) (?:\p{Ll}+en )*\S*$"
)
_BEFORE_ANOTHER_PLURAL = regex.compile(
    r"(?:^|\b(?i:für|ohne|die|der|(?:all|dies|ihr|kein)er?) (?:\p{Ll}+e[nr]? )*)\S*$"
)
_BEFORE_A_WEAK_PLURAL = regex.compile(
    r"d(?:ie|er|en)|(?:all|dies|ihr|kein)e[nr]?|mit|von|zu|bei|aus"
)


class German(Rules):
    def separable_particle(self, verb: str) -> str:
        if not (verb.islower() and verb.endswith("n")):
            return ""
        forms, places = morphology("de").forms(verb), range(2, len(verb) - 3)
        return next((verb[:at] for at in places if f"{verb[:at]}zu{verb[at:]}" in forms), "")

    def ends_in_particle(self, rest: str, particle: str) -> bool:
        return bool(regex.match(rf"[^.!?]* {particle}(?:[^\w ]| und| oder| *[(–-]|$)", rest))

    def as_modifier(self, noun: str, old: Phrase) -> str:
        """Add the link that the noun has in its compounds."""
        zipf, head = morphology("de").zipf, _head(noun)
        if old.after.startswith("-") and not regex.match(r"-(?:,| und| oder)", old.after):
            return f"{noun}s" if _takes_s(noun) else noun
        if link := "s" * _takes_s(noun) or _weak_ending(head):
            return noun + link
        if (_is_loanword(head) and not morphology("de").lemma(f"{head}en")) or noun.isupper():
            return noun + "-" * (not old.after.startswith("-"))
        heads = _USUAL_HEADS.split()
        return noun + max(LINKS, key=lambda link: sum(zipf(head + link + h) for h in heads))

    def fits_number(self, form: str, noun: str, replaced: str, *, is_plural: bool) -> bool | None:
        if not noun[0].isupper():
            return None
        ending = form.removeprefix(noun)
        if not _is_plural(replaced, default=is_plural):
            is_weak = ending in ("n", "en") and replaced.endswith("en") and not _takes_s(noun)
            return ending in ("", "s", "es") or is_weak
        if noun.endswith(("er", "el", "en")):
            may_add_n = noun.endswith("el") or replaced.endswith("n")
            return ending != "s" and (ending != "n" or may_add_n)
        # Only a dative adds -n to a plural, and the replaced word would have had it too.
        is_dative = form in (f"{other}n" for other in morphology("de").forms(noun) if other != noun)
        fits_case = not is_dative or replaced.endswith(("n", "s"))
        return ending not in ("", "es") and fits_case and not _is_rare_plural(form, noun)

    def forms_in_place(self, phrase: str, old: Phrase) -> list[tuple[str, Phrase, str]] | None:
        """Before a noun an adjective takes the replaced one's ending, and elsewhere it has none.
        No form can replace another part of speech, except that an infinitive can be a noun."""
        if not _can_replace(phrase, old):
            return []
        if _is_noun(phrase.split()[-1]):
            # The data gives a form only one lemma, so it has `Typen` under `Type` alone.
            forms, plural = morphology("de").forms(phrase), f"{phrase}en"
            is_lost = f"{phrase}e" in forms and morphology("de").lemma(plural) == f"{phrase}e"
            return [(form, old, form) for form in (*forms, plural)] if is_lost else None
        if _is_noun_at(old):
            return [(phrase, old, phrase)]
        ending = regex.search(r"e[mnrs]?$", old.phrase)
        is_bare = phrase.islower() and not regex.search(r"(?:e|e[lr]?n)$", phrase)
        before_noun = regex.match(r",?(?: \p{Ll}+e[mnrs]?)* \p{Lu}", old.after)
        if ending and is_bare and before_noun and old.phrase[1:].islower():
            return [(phrase, old, phrase + ending[0])]
        stem = old.phrase.lower()[: ending.start()] if ending else ""
        is_adjective = stem and not (_is_infinitive(f"{stem}en") or _is_infinitive(f"{stem}n"))
        if ending and is_adjective and before_noun and phrase.endswith("n"):
            participle = _participle(phrase)
            return [(phrase, old, participle + ending[0])] if participle else []
        if phrase.islower() and not phrase.endswith("n"):
            # An adjective can take a participle's place, but not with its `werden` or `haben`.
            is_verb = _is_infinitive(morphology("de").lemma(old.phrase.lower()) or "")
            is_state = regex.search(r"\b(?:ist|sind|sein|war|waren)\b", old.text) or before_noun
            return [] if is_verb and is_bare and not is_state else [(phrase, old, phrase)]
        forms, bare = morphology("de").forms(phrase), self._without_particle(old)
        if _is_participle_at(old) and (participle := _participle(phrase)):
            return [(phrase, old, participle)]
        if _is_infinitive(old.phrase.lower()) and _is_infinitive(phrase):
            forms = [form for form in forms if form == phrase or _has_infixed_zu(form)]
            if not self.separable_particle(phrase):
                return [(phrase, bare, phrase)]
        if particle := self.separable_particle(phrase):
            return _separable_forms(bare, forms, particle)
        if bare == old:
            return [(phrase, old, f"zu {phrase}")] if _has_infixed_zu(old.phrase) else None
        return [(form, bare, form) for form in (forms if _is_infinitive(phrase) else [phrase])]

    def _without_particle(self, old: Phrase) -> Phrase:
        """A separable verb's particle goes when the verb does: `Wählen Sie ihn aus`."""
        verb = morphology("de").lemma(old.phrase.lower())
        clause = old.after[: next(_CLAUSE_END.finditer(old.after)).start()]
        rest, _, last = clause.rpartition(" ")
        if verb and last and _is_infinitive(last + verb) and self.separable_particle(last + verb):
            return old._replace(after=rest + old.after[len(clause) :])
        return old

    async def with_agreement(
        self, options: Options, phrase: str, old: Phrase, new: Phrase, bits: Bits, is_plural: bool
    ) -> Options:
        """Only a singular noun changes the words around it, since a plural has no gender."""
        head = phrase.split()[-1]
        is_nominalised = _is_infinitive(phrase) and _is_noun_at(old)
        is_noun = (_is_noun(head) or is_nominalised) and not old.opens_a_compound
        is_many = _is_plural(old.phrase.split()[-1], default=is_plural)
        if not is_noun or is_many or _is_plural(head, default=False):
            if is_noun and not _is_plural(head, default=False):
                options = await _in_their_case(options, head, old, bits)
            return [(cost, _with_plural_adjectives(option)) for cost, option in options]
        declined = await _declined(new, old, bits, "n" if is_nominalised else "")
        return [(0, each) for each in declined] or options


def _is_infinitive(word: str) -> bool:
    return bool(regex.fullmatch(r"\p{Ll}+e[lr]?n", word)) and morphology("de").lemma(word) == word


def _participle(verb: str) -> str:
    """Of a verb's forms, only a participle takes an adjective's endings."""
    zipf = morphology("de").zipf
    forms = [form for form in morphology("de").forms(verb) if form.endswith(("t", "en"))]
    best = max(forms, key=lambda form: zipf(f"{form}er") + zipf(f"{form}es"), default="")
    return best if zipf(f"{best}er") else ""


def _is_participle_at(old: Phrase) -> bool:
    """`erstellt` is a finite verb too, unless it ends a clause that has an auxiliary."""
    clause = old.before.rpartition(",")[2] + " ".join(old.after.partition(",")[0].split(" ")[:3])
    has_its_form = morphology("de").zipf(f"{old.phrase}er") > 0 and not _is_infinitive(old.phrase)
    return has_its_form and bool(_AFTER_A_LAST_VERB.match(old.after) and _AUXILIARY.search(clause))


def _has_infixed_zu(word: str) -> bool:
    return bool(regex.match(r"\p{Ll}{2,}zu\p{Ll}{3,}n$", word)) and not _is_infinitive(word)


def _is_noun(word: str) -> bool:
    """A glossary may list a noun in lower case."""
    return not word.islower() or (morphology("de").lemma(word) or word)[0].isupper()


def _is_noun_at(old: Phrase) -> bool:
    """Whether the words are a noun, or a part of one. A sentence's first capital does not tell."""
    before, last = split_words(old.before), old.phrase.split()[-1]
    if old.before[-1:].isalpha():
        return before[-1].strip()[0].isupper()
    if " " in old.phrase or not opens_sentence(before):
        return not last.islower() or (_is_noun(last) and not morphology("de").zipf(last))
    word = last + regex.split(r"\W", old.after)[0]
    lemma = morphology("de").lemma(word.lower())
    if lemma and lemma.islower():  # It may be a verb or an adjective, if what follows suits one.
        return not regex.match(r" (?:\p{Ll}+e[mnrs]? )*\p{Lu}", old.after)
    return True


def _can_replace(phrase: str, old: Phrase) -> bool:
    first, head = phrase.split()[0], phrase.split()[-1]
    is_part = old.opens_a_compound or bool(regex.search(r"[\p{L}-]$", old.before))
    is_plural = _is_plural(old.phrase.split()[-1], default=False)
    if not _is_noun(head):
        return not is_part and (not _is_noun_at(old) or (_is_infinitive(phrase) and not is_plural))
    is_singular = not _is_plural(old.phrase.split()[-1], default=True)
    if is_singular and _is_plural(head, default=False) and not old.opens_a_compound:
        return False  # The term is listed in the plural, which the article and the verb are not.
    is_foreign = morphology("de").lemma(old.phrase) is None and " " not in old.phrase
    return (_is_noun_at(old) or is_foreign) and not (is_part and not _is_noun(first))


def _is_plural(noun: str, *, default: bool) -> bool:
    """The verb agrees with the translation's noun, whose number may differ from the source's."""
    words, noun = morphology("de"), capitalised(noun.rpartition("-")[2])
    if words.is_inflected(noun):
        lemma = words.lemma(noun) or noun
        is_own_noun = words.zipf(f"{noun}n") > words.zipf(lemma)  # `Quelle` is not from `Quell`.
        return default if noun.endswith("s") or is_own_noun or _weak_ending(lemma) else True
    return default and (noun.endswith(("er", "el", "en", "s")) or noun.isupper())


def _is_rare_plural(form: str, noun: str) -> bool:
    """The data lists `Type` and `Typs` beside `Typen`, and `Servicen` beside `Services`."""
    zipf, forms = morphology("de").zipf, morphology("de").forms(noun)
    if form == f"{noun}s":
        return any(zipf(other) > zipf(form) for other in forms[1:] if not other.endswith("s"))
    return zipf(form) < max(zipf(f"{form}n") - 0.5, zipf(f"{noun}s") - 2)


def _weak_ending(noun: str) -> str:
    """Return the ending that `Kunde` or `Mandant` has in every case but the nominative."""
    found = regex.search(r"(?:ant|ent|ist|at|(e))$", noun)
    ending, zipf = "n" if found and found[1] else "en", morphology("de").zipf
    return ending if found and zipf(noun + ending) >= max(zipf(noun), zipf(f"{noun}s") + 1) else ""


def _genitive_ending(noun: str) -> str:
    if noun.endswith("nis"):
        return "ses"
    if noun.endswith("s") and not morphology("de").zipf(f"{_head(noun)}es") > _RARE_ZIPF:
        return ""  # It is foreign, as `Status` is.
    return "es" if noun.endswith(("s", "ß", "z", "x")) else "s"


def _head(noun: str) -> str:
    """Return a compound's last part. A word that is common itself is not taken apart."""
    words, word = morphology("de"), noun.split()[-1].rpartition("-")[2]
    is_whole = words.zipf(word) > _COMMON_ZIPF or morphology("en").zipf(word) > _RARE_ZIPF
    heads = [] if is_whole else [word[at:] for at in words.joints(word)]
    return capitalised(max(heads, key=lambda head: words.zipf(head) + len(head) / 2, default=word))


def _is_loanword(word: str) -> bool:
    return morphology("en").zipf(word) > morphology("de").zipf(word)


def _takes_s(noun: str) -> bool:
    """These suffixes are feminine, and are linked to the rest of a compound by an s."""
    return noun.endswith(("ung", "ion", "tät", "heit", "keit", "schaft"))


def _separable_forms(old: Phrase, forms: list[str], particle: str) -> list[tuple[str, Phrase, str]]:
    """The particle goes to the end of a main clause, and `zu` goes after the particle."""
    infixed = [form for form in forms if form.startswith(f"{particle}zu")]
    forms = [form for form in forms if form not in infixed and form.startswith(particle)]
    if old.before.endswith(" zu ") or _has_infixed_zu(old.phrase):
        return [(infixed[0], old._replace(before=old.before.removesuffix("zu ")), infixed[0])]
    is_finite = old.phrase.islower() and not _AFTER_A_LAST_VERB.match(old.after)
    if not (is_finite or old.after.startswith(" Sie ")):
        return [(form, old, form) for form in forms]
    end = next(_CLAUSE_END.finditer(old.after)).start()
    moved = old._replace(after=f"{old.after[:end]} {particle}{old.after[end:]}")
    finite = [form for form in forms if not form.startswith(f"{particle}ge")] or forms
    return [(form, moved, form.removeprefix(particle)) for form in finite]


async def _in_their_case(plurals: Options, noun: str, old: Phrase, bits: Bits) -> Options:
    """A feminine plural in -er or -el always adds -n, and any other does so in the dative."""
    before, written, _ = plurals[0][1]
    if noun.endswith(("er", "el")) and not written.endswith("s"):
        is_feminine = (await _genders(noun, bits))[0] == "f"
        if is_feminine or _BEFORE_ANOTHER_PLURAL.search(before):
            best = plurals[0][1]._replace(phrase=written.removesuffix("n") + "n" * is_feminine)
            return [(0, best)]
    is_dative = old.phrase.endswith(("n", "s")) and _BEFORE_A_DATIVE_PLURAL.search(before)
    if not is_dative or (noun.endswith("e") and _is_loanword(noun)):
        return plurals
    ending = regex.compile(r"(?<=e[rl]?)$")
    return [(cost, new._replace(phrase=ending.sub("n", new.phrase))) for cost, new in plurals]


def _with_plural_adjectives(new: Phrase) -> Phrase:
    """Decline a term's own adjective: `neue Versionen`, but `die neuen Versionen`."""
    before = "".join(new.before.split()[-1:]).lower()
    ending = "en" if _BEFORE_A_WEAK_PLURAL.fullmatch(before) else "e"
    phrase = regex.sub(r"(?<=^\p{Ll}{3,})e[mnrs]?(?= \p{Lu})", ending, new.phrase)
    return new._replace(phrase=phrase)


async def _genders(noun: str, bits: Bits, expected: str = "") -> list[str]:
    """Return the three genders, the likeliest for this noun first."""
    head = _head(noun)
    if _takes_s(head.lower()):
        return ["f", "m", "n"]
    if head.endswith(("s", "n")):  # It may be declined. The data would make `Quell` of `Quelle`.
        head = capitalised(morphology("de").lemma(head) or head)
    probes = [Phrase("Das ist ", _DEFINITE[g][0], f" {head}.") for g in "mfn"]
    probes += [Phrase("Für ", f"jed{_STRONG[g][1]}", f" {head} gilt das.") for g in "mfn"]
    found = await bits(probes)
    costs = {gender: sum(found[at::3]) for at, gender in enumerate("mfn")}
    # `die` is also the plural's article, which a model favours before a word that it hardly knows.
    costs["f"] += _LOANWORD_BITS * _is_loanword(head)
    return sorted(costs, key=lambda gender: costs[gender] - _CHANGE_BITS * (gender == expected))


class _NounPhrase:
    """The determiner and the adjectives before a noun."""

    def __init__(self, before: str) -> None:
        found = next(_PHRASE.finditer(before, max(0, len(before) - 120)))
        self.lead, self._found = before[: found.start()], found
        self._word: str = found["word"] or ""
        in_full: str = _CONTRACTIONS.get(self._word.lower(), self._word.lower())
        self._preposition, _, self._determiner = in_full.rpartition(" ")
        self.adjectives, self.rest = found.group("adjectives", "rest")
        # Without a determiner, a verb or a preposition would pass for an adjective.
        for word in () if self._word else (word.strip('„",') for word in self.adjectives.split()):
            lemma = morphology("de").lemma(word) or word
            if lemma == word or lemma.endswith("n"):
                self.lead, self.adjectives = self.lead + self.adjectives, ""

    def _determiner_for(self, gender: str, case: int) -> str:
        if stem := self._found["ein"] or self._found["dies"]:
            return stem.lower() + (_AFTER_EIN if self._found["ein"] else _STRONG)[gender][case]
        return _DEFINITE[gender][case] if self._word else ""

    def ending(self, gender: str, case: int) -> str:
        is_bare = not self._word or (self._found["ein"] and not _AFTER_EIN[gender][case])
        return _STRONG[gender][case] if is_bare and case < 3 else _WEAK[gender][case]

    def cases(self, gender: str) -> list[int]:
        """Return the cases in which a singular of this gender has these words before it."""
        endings = set(_ENDING.findall(self.adjectives))
        return [
            case
            for case in range(4)
            if self._determiner_for(gender, case) == self._determiner
            and (self._word or endings <= {self.ending(gender, case)})
        ]

    def written(self, gender: str, case: int) -> str:
        words = f"{self._preposition} {self._determiner_for(gender, case)}".strip()
        words = next((short for short, long in _CONTRACTIONS.items() if long == words), words)
        if self._word[:1].isupper():
            words = capitalised(words)
        adjectives = _ENDING.sub(self.ending(gender, case), self.adjectives)
        words += " " * bool(words) + (self._found["inner"] or "")
        return self.lead + words + adjectives + self.rest


async def _with_later_pronouns(new: Phrase, old_gender: str, gender: str, bits: Bits) -> Phrase:
    """A pronoun of the old gender may mean another noun, or nothing, so the model has a say."""
    before, phrase, after = new
    while gender != old_gender and (found := _PRONOUN.search(after)):
        word, lead, after = found[0], phrase + after[: found.start()], after[found.end() :]
        table = _DEFINITE if word[0] == "d" else _PRONOUNS
        pairs = zip(table[old_gender][:3], table[gender], strict=False)
        case = capitalised if word[0].isupper() else str
        others = [case(form) for old, form in pairs if old == word.lower() != form]
        if others:
            between = lead[len(new.phrase) :]
            nouns = regex.findall(r"(?<=\w )(?!Sie\b|Ihr)\p{Lu}\p{Ll}+\b(?!-)", between)
            rivals = [(await _genders(noun, bits))[0] for noun in nouns[-3:]]
            rivals += ["f" for noun in nouns if _is_plural(noun, default=False)]
            kept, *costs = await bits([Phrase(before + lead, w, after) for w in (word, *others)])
            if min(costs) + _ANTECEDENT_BITS * (1 if old_gender in rivals else -1) < kept:
                word = others[costs.index(min(costs))]
                word = "diese" if word == "sie" and lead.endswith("Sie ") else word
        phrase = lead + word
        if word != found[0]:
            new = Phrase(before, phrase, after)
    return new


async def _declined(new: Phrase, old: Phrase, bits: Bits, gender: str) -> list[Phrase]:
    """Write the new noun in the singular, in each case that the old one may have had, or in none
    if that was a plural. The phrase of each result covers all the words that have changed."""
    phrase = _NounPhrase(new.before)
    old_word = phrase.rest.lstrip('„"') + old.phrase
    old_gender = next((g for g in await _genders(old_word, bits) if phrase.cases(g)), None)
    if old_gender is None:
        return []
    gender, options = gender or (await _genders(new.phrase, bits, old_gender))[0], []
    for case in phrase.cases(old_gender):
        *own, noun = new.phrase.split(" ")
        ending = phrase.ending(gender, case)
        own = [_ENDING.sub(ending, f"{w} ")[:-1] if w[1:].islower() else w for w in own]
        before = phrase.written(gender, case)
        shows_case = before != phrase.lead + phrase.rest
        head = _head(noun)
        if case and gender == "m" and shows_case and (weak := _weak_ending(head)):
            noun += weak + "s" * (case == 3 and head.lower() == "name")
        elif case == 3 and gender != "f" and shows_case and not noun.isupper():
            noun += _genitive_ending(noun)
        changed = before[len(phrase.lead) :] + " ".join([*own, noun])
        option = Phrase(phrase.lead, changed, new.after)
        options.append(await _with_later_pronouns(option, old_gender, gender, bits))
    return list(dict.fromkeys(options))
