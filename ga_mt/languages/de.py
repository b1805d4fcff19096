"""German grammar: links in compounds, separable verbs, and the declension of a noun phrase.

Word by word, a language model leaves phrases such as `eine neuer Bedarf`. So it is asked only for
the genders, and to choose among the cases that the old phrase could have had.
"""

from collections.abc import Callable

import regex

from ga_mt.languages.rules import Bits, Options, Rules
from ga_mt.text.morphology import LINKS, morphology
from ga_mt.text.words import Phrase, capitalised, split_words


def _table(*rows: str) -> dict[str, list[str]]:
    """Map each gender to its forms in the nominative, accusative, dative and genitive."""
    return {gender: row.split(",") for gender, row in zip("mfn", rows, strict=True)}


_DEFINITE = _table("der,den,dem,des", "die,die,der,der", "das,das,dem,des")
_STRONG = _table("er,en,em,es", "e,e,er,er", "es,es,em,es")
_AFTER_EIN = _table(",en,em,es", "e,e,er,er", ",,em,es")
_WEAK = _table("e,en,en,en", "e,e,en,en", "e,e,en,en")
_LOANWORD_BITS = 6
_CHANGE_BITS = 2
_CONTRACTIONS = {"im": "in dem", "am": "an dem", "vom": "von dem", "beim": "bei dem"}
_CONTRACTIONS |= {"zum": "zu dem", "zur": "zu der", "ins": "in das", "ans": "an das"}
_CASES_AFTER = {
    **dict.fromkeys(("für", "durch", "ohne", "gegen", "um", "über", "in", "auf", "an"), (1, 2)),
    **dict.fromkeys(("mit", "von", "zu", "bei", "nach", "aus", "seit", "vor", "unter"), (1, 2)),
    "sie": (1, 2),
}
_PHRASE = regex.compile(
    r"(?<![\w-])(?:(?<word>(?i:d(?:er|ie|as|e[mns])|[iva]o?m|beim|zu[mr]|[ia]ns"
    r"|(?<ein>[kmds]?ein|ihr|unser)(?:e[mnrs]?)?|(?<dies>dies|jed|welch)e[mnrs]?)) )?"
    r"(?<adjectives>(?:[„\"]?(?:\p{Ll}[\p{L}-]+|(?<=^|[.:„\"] ?)\p{L}+)e[mnrs]?,? ){0,3})"
    r"(?<rest>[„\"]?(?:\S*-|\p{L}*))$"
)
_ENDING = regex.compile(r"e[mnrs]?(?=,? )")
_RELATIVE = regex.compile(r"((?: \p{Ll}+)?, (?:(\p{Ll}{2,5}) )??)(der|die|das|den|dem)\b")
_CONJUNCTIONS = ("um", "dass", "wenn", "weil", "ob", "und", "aber", "damit", "oder", "wie", "als")
_CLAUSE_END = regex.compile(r"[,.;:!?]| \(| [–-] | und | oder |$")
# What may follow a verb at the end of its clause: a conjunction, or an auxiliary or modal verb.
_AFTER_A_LAST_VERB = regex.compile(
    r"\s*(?:[^\w\s„\"]|$|(?:und|oder|ist|sind|war|waren|hat|habe|haben|wird|will|darf)\b"
    r"|w[eouü]rde|k[aöo]nn|m[uü]ss|möcht|soll|woll|dürf)"
)
_AFTER_A_SINGULAR_ARTICLE = regex.compile(
    r"\b(?i:ein(?:e[mnrs]?)?|das|de[ms]|[iva]o?m|zu[mr]|beim|jede[mnrs]?) (?:\p{Ll}+e[mnrs]? )*$"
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
        """Add the link of a known compound, or else the usual one: `Bildungsstatus`."""
        if not old.after.startswith("-"):
            rest, zipf = split_words(old.after)[0], morphology("de").zipf
            link = max(LINKS, key=lambda link: zipf(noun + link + rest))
            if zipf(noun + link + rest):
                return noun + link
            if noun.endswith("e"):  # A loanword in -e has a plural in -s, and gets a hyphen.
                forms = morphology("de").forms(noun)
                return noun + ("n" if f"{noun}n" in forms and f"{noun}s" not in forms else "-")
        return f"{noun}s" if _takes_s(noun) else noun

    def fits_number(self, form: str, noun: str, replaced: str, *, is_plural: bool) -> bool | None:
        if not noun[0].isupper():
            return None
        ending = form.removeprefix(noun)
        if not is_plural:
            is_weak = ending in ("n", "en") and replaced.endswith("en") and not _takes_s(noun)
            return ending in ("", "s", "es") or is_weak
        if noun.endswith(("er", "el", "en")):
            return ending != "s" and (
                ending != "n" or noun.endswith("el") or replaced.endswith("n")
            )
        # Only a dative adds -n to a plural, and the replaced word would have had it too.
        is_dative = form in (f"{other}n" for other in morphology("de").forms(noun) if other != noun)
        return ending not in ("", "es") and (not is_dative or replaced.endswith(("n", "s")))

    def forms_in_place(self, phrase: str, old: Phrase) -> list[tuple[str, Phrase, str]] | None:
        """Before a noun an adjective takes the replaced one's ending, and elsewhere it has none."""
        ending = regex.search(r"e[mnrs]?$", old.phrase)
        is_bare = phrase.islower() and not regex.search(r"(?:e|e[lr]?n)$", phrase)
        before_noun = regex.match(r",?(?: \p{Ll}+e[mnrs]?)* \p{Lu}", old.after)
        if ending and is_bare and before_noun and old.phrase[1:].islower():
            return [(phrase, old, phrase + ending[0])]
        if phrase.islower() and not phrase.endswith("n"):
            return [(phrase, old, phrase)]
        particle = self.separable_particle(phrase)
        return _separable_forms(old, morphology("de").forms(phrase), particle) if particle else None

    async def with_agreement(
        self,
        options: Options,
        phrase: str,
        old: Phrase,
        cased: Callable[[Phrase, str], Phrase],
        bits: Bits,
        *,
        is_plural: bool,
    ) -> Options:
        """Only a singular noun changes the words around it, since a plural has no gender."""
        if phrase.islower() and old.after.startswith("-"):
            # An adjective cannot open a hyphenated compound, so it becomes a word of its own.
            place, after = old._replace(after=" "), f" {old.after[1:]}"
            forms = [cased(place, phrase + ending).phrase for ending in ("e", "en", "er", "es")]
            case = str.lower if old.before.strip() else str
            return [(0, Phrase(old.before, case(form), after)) for form in forms]
        head = phrase.split()[-1]
        is_noun = head[0].isupper() and not old.opens_a_compound
        is_many = is_plural and not _AFTER_A_SINGULAR_ARTICLE.search(old.before)
        if not is_noun or is_many or morphology("de").is_inflected(head):
            return [(cost, _with_plural_adjectives(option)) for cost, option in options]
        return [(0, each) for each in await _declined(cased(old, phrase), old, bits)] or options


def _takes_s(noun: str) -> bool:
    """These suffixes are feminine, and are linked to the rest of a compound by an s."""
    return noun.endswith(("ung", "ion", "tät", "heit", "keit", "schaft"))


def _separable_forms(old: Phrase, forms: list[str], particle: str) -> list[tuple[str, Phrase, str]]:
    """The particle goes to the end of a main clause, and `zu` goes after the particle."""
    infixed = [form for form in forms if form.startswith(f"{particle}zu")]
    forms = [form for form in forms if form not in infixed and form.startswith(particle)]
    if old.before.endswith(" zu ") or regex.match(r"\p{Ll}{2,}zu\p{Ll}{3,}n$", old.phrase):
        return [(infixed[0], old._replace(before=old.before.removesuffix("zu ")), infixed[0])]
    is_finite = old.phrase.islower() and not _AFTER_A_LAST_VERB.match(old.after)
    if not (is_finite or old.after.startswith(" Sie ")):
        return [(form, old, form) for form in forms]
    end = next(_CLAUSE_END.finditer(old.after)).start()
    moved = old._replace(after=f"{old.after[:end]} {particle}{old.after[end:]}")
    finite = [form for form in forms if not form.startswith(f"{particle}ge")] or forms
    return [(form, moved, form.removeprefix(particle)) for form in finite]


def _with_plural_adjectives(new: Phrase) -> Phrase:
    """Decline a term's own adjective: `neue Versionen`, but `die neuen Versionen`."""
    before = "".join(new.before.split()[-1:]).lower()
    ending = "en" if _BEFORE_A_WEAK_PLURAL.fullmatch(before) else "e"
    phrase = regex.sub(r"(?<=^\p{Ll}{3,})e[mnrs]?(?= \p{Lu})", ending, new.phrase)
    return new._replace(phrase=phrase)


async def _genders(noun: str, bits: Bits, expected: str = "") -> list[str]:
    """Return the three genders, the likeliest for this noun first."""
    head = noun.split()[-1].rpartition("-")[2]
    head = capitalised(head[min(morphology("de").joints(head)[:1], default=0) :])
    if _takes_s(head.lower()):
        return ["f", "m", "n"]
    head = morphology("de").lemma(head) or head
    probes = [Phrase("Das ist ", _DEFINITE[g][0], f" {capitalised(head)}.") for g in "mfn"]
    probes += [Phrase("Es geht um ", _DEFINITE[g][1], f" {capitalised(head)}, ja.") for g in "mfn"]
    found = await bits(probes)
    costs = {gender: sum(found[at::3]) for at, gender in enumerate("mfn")}
    # `die` is also the plural's article, which a model favours before a word that it hardly knows.
    is_loanword = morphology("en").zipf(head) > morphology("de").zipf(head)
    costs["f"] += _LOANWORD_BITS * is_loanword
    return sorted(costs, key=lambda gender: costs[gender] - _CHANGE_BITS * (gender == expected))


class _NounPhrase:
    """The determiner and the adjectives before a noun."""

    def __init__(self, before: str) -> None:
        start = max(0, len(before) - 120)
        found = next(_PHRASE.finditer(before, start))
        self.lead, self._found = before[: found.start()], found
        self._word: str = found["word"] or ""
        in_full: str = _CONTRACTIONS.get(self._word.lower(), self._word.lower())
        self._preposition, _, self._determiner = in_full.rpartition(" ")
        self.adjectives = found["adjectives"]
        self.rest = found["rest"]
        words = [word.strip('„",') for word in self.adjectives.split()]
        if not self._word:  # Without a determiner, a verb or a preposition would pass for one.
            lemmas = (morphology("de").lemma(word) or "" for word in words)
            if any(
                lemma in (w, "") or lemma.endswith("n")
                for w, lemma in zip(words, lemmas, strict=True)
            ):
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
        found = [
            case
            for case in range(4)
            if self._determiner_for(gender, case) == self._determiner
            and (self._word or endings <= {self.ending(gender, case)})
        ]
        before = self._preposition or "".join(self.lead.split()[-1:]).lower()
        opens = not regex.search(r"\w[^\w.:!?]*$", self.lead) and not self._preposition
        likely = (0,) if opens and self._word else _CASES_AFTER.get(before, range(4))
        return [case for case in found if case in likely] or found

    def written(self, gender: str, case: int) -> str:
        words = f"{self._preposition} {self._determiner_for(gender, case)}".strip()
        words = next((short for short, long in _CONTRACTIONS.items() if long == words), words)
        if self._word[:1].isupper():
            words = capitalised(words)
        adjectives = _ENDING.sub(self.ending(gender, case), self.adjectives)
        return self.lead + (f"{words} " if words else "") + adjectives + self.rest


def _with_relative_pronoun(new: Phrase, old_gender: str, gender: str) -> Phrase:
    found = _RELATIVE.match(new.after)
    if not found or found[2] in _CONJUNCTIONS or found[3] not in _DEFINITE[old_gender][:3]:
        return new
    cases = [case for case in range(3) if _DEFINITE[old_gender][case] == found[3]]
    is_object = found[2] or new.after[found.end() :].startswith(" Sie")
    pronoun = _DEFINITE[gender][cases[-1] if is_object else cases[0]]
    return Phrase(new.before, new.phrase + found[1] + pronoun, new.after[found.end() :])


async def _declined(new: Phrase, old: Phrase, bits: Bits) -> list[Phrase]:
    """Write the new noun in the singular, in each case that the old one may have had, or in none
    if that was a plural. The phrase of each result covers all the words that have changed."""
    phrase = _NounPhrase(new.before)
    old_word = phrase.rest.lstrip('„"') + old.phrase
    old_gender = next((g for g in await _genders(old_word, bits) if phrase.cases(g)), None)
    if old_gender is None:
        return []
    gender, options = (await _genders(new.phrase, bits, old_gender))[0], []
    for case in phrase.cases(old_gender):
        *own, noun = new.phrase.split(" ")
        own = [
            _ENDING.sub(phrase.ending(gender, case), f"{w} ")[:-1] if w[1:].islower() else w
            for w in own
        ]
        before = phrase.written(gender, case)
        shows_case = before != phrase.lead + phrase.rest
        if case == 3 and gender != "f" and shows_case and not noun.isupper():
            noun += "es" if noun.endswith(("s", "ß", "z", "x")) else "s"
        changed = before[len(phrase.lead) :] + " ".join([*own, noun])
        option = Phrase(phrase.lead, changed, new.after)
        options.append(_with_relative_pronoun(option, old_gender, gender))
    return list(dict.fromkeys(options))
