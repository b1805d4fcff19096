"""Decline a German noun phrase for a new noun.

Word by word, a language model leaves phrases such as `eine neuer Bedarf`. So it is asked only for
the genders, and to choose among the cases that the old phrase could have had.
"""

from collections.abc import Awaitable, Callable, Sequence

import regex

from ga_mt.constraints.terms.german import takes_s
from ga_mt.text.morphology import morphology
from ga_mt.text.words import Phrase, capitalised

Bits = Callable[[Sequence[Phrase]], Awaitable[list[float]]]


def _table(*rows: str) -> dict[str, list[str]]:
    """By gender, in the nominative, accusative, dative and genitive."""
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


async def _genders(noun: str, bits: Bits, expected: str = "") -> list[str]:
    """The likeliest first."""
    head = noun.split()[-1].rpartition("-")[2]
    head = capitalised(head[min(morphology("de").joints(head)[:1], default=0) :])
    if takes_s(head.lower()):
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
        """Those in which a singular of this gender has these words before it."""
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
        lead = self.lead
        if self._word[:1].isupper():
            words = capitalised(words)
        adjectives = _ENDING.sub(self.ending(gender, case), self.adjectives)
        return lead + f"{words} " * bool(words) + adjectives + self.rest


def _with_relative_pronoun(new: Phrase, old_gender: str, gender: str) -> Phrase:
    found = _RELATIVE.match(new.after)
    if not found or found[2] in _CONJUNCTIONS or found[3] not in _DEFINITE[old_gender][:3]:
        return new
    cases = [case for case in range(3) if _DEFINITE[old_gender][case] == found[3]]
    pronoun = _DEFINITE[gender][
        cases[-1] if found[2] or new.after[found.end() :].startswith(" Sie") else cases[0]
    ]
    return Phrase(new.before, new.phrase + found[1] + pronoun, new.after[found.end() :])


async def declined(new: Phrase, old: Phrase, bits: Bits) -> list[Phrase]:
    """The new noun in the singular, in each case that the old one may have had. There are none if
    that was a plural. The phrase of each covers all that has changed."""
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
        if (
            case == 3
            and gender != "f"
            and before != phrase.lead + phrase.rest
            and not noun.isupper()
        ):
            noun += "es" if noun.endswith(("s", "ß", "z", "x")) else "s"
        changed = before[len(phrase.lead) :] + " ".join([*own, noun])
        option = Phrase(phrase.lead, changed, new.after)
        options.append(_with_relative_pronoun(option, old_gender, gender))
    return list(dict.fromkeys(options))
