"""The case that a phrase needs where it is put."""

from ga_mt.text.words import Words, capitalised

_SENTENCE_ENDS = frozenset(".!?…")
_LONGEST_ACRONYM = 3


def opens_sentence(words: Words, at: int) -> bool:
    for word in reversed(words[:at]):
        if word.strip() in _SENTENCE_ENDS:
            return True
        if any(map(str.isalnum, word)):
            return False
    return True


def fit_case(phrase: str, words: Words, start: int, end: int) -> str:
    """The phrase, in the case that it needs in place of `words[start:end]`."""
    replaced = "".join(words[start:end]).strip()
    if len(replaced) > _LONGEST_ACRONYM and replaced.isupper():
        return phrase.upper()
    opens_in_capitals = opens_sentence(words, start) and not replaced[:1].islower()
    # A lower-cased dictionary, such as MUSE, does not know that German nouns have capitals.
    inherits = replaced[:1].isupper() and " " not in phrase
    return capitalised(phrase) if opens_in_capitals or inherits else phrase
