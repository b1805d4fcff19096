"""Letter case by the rules of a language, and the case that a phrase needs where it is put."""

from ga_mt.languages import rules_for
from ga_mt.text.words import Words

_SENTENCE_ENDS = frozenset(".!?…")
_LONGEST_ACRONYM = 3
_DOTLESS = str.maketrans("İI", "iı")
# Greek has no accents in capitals.
_UNACCENTED = str.maketrans("άέήίόύώΐΰΆΈΉΊΌΎΏ", "αεηιουωϊϋΑΕΗΙΟΥΩ")


def lower(text: str, language: str) -> str:
    return (text.translate(_DOTLESS) if "i" in rules_for(language).initials else text).lower()


def upper(text: str, language: str) -> str:
    text = text.replace("i", rules_for(language).initials.get("i", "I"))
    return text.translate(_UNACCENTED).upper()


def fold(text: str, language: str = "") -> str:
    """Return one spelling for all that differ only in case."""
    return lower(text, language).replace("i\u0307", "i").translate(_UNACCENTED).casefold()


def capitalised(phrase: str, language: str) -> str:
    """Capitalise the first letter, unless the first word already has a capital, as iPhone has."""
    initials = rules_for(language).initials
    first = next(filter(phrase.startswith, initials), phrase[:1])
    is_small = phrase.partition(" ")[0].islower()
    return initials.get(first, first.title()) + phrase[len(first) :] if is_small else phrase


def opens_sentence(before: Words) -> bool:
    for word in reversed(before):
        if word.strip() in _SENTENCE_ENDS:
            return True
        if any(map(str.isalnum, word)):
            return False
    return True


def fit_case(phrase: str, words: Words, start: int, end: int, language: str) -> str:
    """The phrase, in the case that it needs in place of `words[start:end]`."""
    replaced = "".join(words[start:end]).strip()
    if len(replaced) > _LONGEST_ACRONYM and replaced.isupper():
        return upper(phrase, language)
    opens_in_capitals = opens_sentence(words[:start]) and not replaced[:1].islower()
    # A lower-cased dictionary, such as MUSE, does not know that German nouns have capitals.
    inherits = replaced[:1].isupper() and " " not in phrase
    return capitalised(phrase, language) if opens_in_capitals or inherits else phrase
