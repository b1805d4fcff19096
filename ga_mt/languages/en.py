"""English grammar: `a` and `an`, and where `not` stands."""

from collections.abc import Sequence

import regex

from ga_mt.languages.rules import Rules
from ga_mt.text.words import Phrase

_CONTRACTED = regex.compile(r"(do|does|did|is|are|was|were|has|have|had|would|should|could)n['’]t")
_AUXILIARY = regex.compile(r"am|is|are|was|were|will|would|should|must|could|might|has|have|had")
_NOT_AFTER_NEGATION = regex.compile(r"(?:to|already|also|still|only|just|always|now)\b")


class English(Rules):
    def article_fits(self, new: Phrase) -> bool:
        found = regex.search(r"\b[Aa](n?) ?$", new.before)
        following = (new.phrase or new.after.lstrip() or " ")[0].lower()
        return not found or following.isdigit() or bool(found[1]) == (following in "aeiou")

    def without_negation(self, word: str) -> str | None:
        found = _CONTRACTED.fullmatch(word)
        return found[1] if found else super().without_negation(word)

    def gaps_for_negation(self, gaps: Sequence[Phrase]) -> list[Phrase]:
        """`not` follows an auxiliary verb, which `have` is only before a participle."""
        return [
            gap
            for gap in gaps
            if _AUXILIARY.fullmatch(verb := gap.before.split()[-1])
            and not _NOT_AFTER_NEGATION.match(gap.after)
            and (not verb.startswith("ha") or regex.match(r"\w+e[dn]\b", gap.after))
        ]
