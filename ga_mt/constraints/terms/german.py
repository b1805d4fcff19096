"""What German needs beyond a choice among forms: links in compounds, number, and particles."""

from collections.abc import Sequence

import regex

from ga_mt.text.morphology import morphology
from ga_mt.text.words import Phrase

_CLAUSE_END = regex.compile(r"[,.;:!?]| \(| [–-] | und | oder |$")
# What may follow a verb at the end of its clause: a conjunction, or an auxiliary or modal verb.
_AFTER_A_LAST_VERB = regex.compile(
    r"\s*(?:[^\w\s„\"]|$|(?:und|oder|ist|sind|war|waren|hat|habe|haben|wird|will|darf)\b"
    r"|w[eouü]rde|k[aöo]nn|m[uü]ss|möcht|soll|woll|dürf)"
)


def takes_s(noun: str) -> bool:
    return noun.endswith(("ung", "ion", "tät", "heit", "keit", "schaft"))


def link_of(noun: str) -> str:
    """Between the noun and the rest of a compound. A loanword in -e gets a hyphen."""
    if not noun.endswith("e"):
        return "s" * takes_s(noun)
    forms = morphology("de").forms(noun)
    return "n" if f"{noun}n" in forms and f"{noun}s" not in forms else "-"


def fits_number(form: str, noun: str, replaced: str, *, is_plural: bool) -> bool:
    ending = form.removeprefix(noun)
    if not is_plural:
        is_weak = ending in ("n", "en") and replaced.endswith("en") and not takes_s(noun)
        return ending in ("", "s", "es") or is_weak
    if noun.endswith(("er", "el", "en")):
        return ending != "s" and (ending != "n" or noun.endswith("el") or replaced.endswith("n"))
    # Only a dative adds -n to a plural, and the replaced word would have had it too.
    is_dative = (
        form.endswith("n") and form[:-1] != noun and form[:-1] in morphology("de").forms(noun)
    )
    return ending not in ("", "es") and (not is_dative or replaced.endswith(("n", "s")))


def like_adjective(adjective: str, old: Phrase) -> str | None:
    """With the ending of the adjective that it replaces before a noun."""
    ending = regex.search(r"e[mnrs]?$", old.phrase)
    is_bare = adjective.islower() and not regex.search(r"(?:e|e[lr]?n)$", adjective)
    is_attribute = old.phrase[1:].islower() and regex.match(
        r",?(?: \p{Ll}+e[mnrs]?)* \p{Lu}", old.after
    )
    return adjective + ending[0] if ending and is_bare and is_attribute else None


def separable_forms(
    old: Phrase, forms: Sequence[str], particle: str
) -> list[tuple[str, tuple[Phrase, str]]]:
    """Each form that may stand here, with its place and what is written there. The particle goes to
    the end of a main clause, and `zu` after the particle."""
    infixed = [form for form in forms if form.startswith(f"{particle}zu")]
    forms = [form for form in forms if form not in infixed and form.startswith(particle)]
    if old.before.endswith(" zu ") or regex.match(r"\p{Ll}{2,}zu\p{Ll}{3,}n$", old.phrase):
        return [(infixed[0], (old._replace(before=old.before.removesuffix("zu ")), infixed[0]))]
    is_finite = old.phrase.islower() and not _AFTER_A_LAST_VERB.match(old.after)
    if not (is_finite or old.after.startswith(" Sie ")):
        return [(form, (old, form)) for form in forms]
    end = next(_CLAUSE_END.finditer(old.after)).start()
    moved = old._replace(after=f"{old.after[:end]} {particle}{old.after[end:]}")
    finite = [form for form in forms if not form.startswith(f"{particle}ge")] or forms
    return [(form, (moved, form.removeprefix(particle))) for form in finite]


def follows_a_singular_article(before: str) -> bool:
    article = r"(?i:ein(?:e[mnrs]?)?|das|de[ms]|[iva]o?m|zu[mr]|beim|jede[mnrs]?)"
    return bool(regex.search(rf"\b{article} (?:\p{{Ll}}+e[mnrs]? )*$", before))


def with_plural_adjectives(new: Phrase) -> Phrase:
    """A term's own adjective: `überarbeitete Versionen`, but `die überarbeiteten Versionen`."""
    before = "".join(new.before.split()[-1:]).lower()
    is_weak = regex.fullmatch(
        r"d(?:ie|er|en)|(?:all|dies|ihr|kein)e[nr]?|mit|von|zu|bei|aus", before
    )
    ending = "en" if is_weak else "e"
    return new._replace(
        phrase=regex.sub(r"(?<=^\p{Ll}{3,})e[mnrs]?(?= \p{Lu})", ending, new.phrase)
    )
