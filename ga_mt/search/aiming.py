"""Find the words of a translation that stand for some words of its source."""

from collections.abc import Sequence
from itertools import accumulate

from rapidfuzz.distance import Indel

from ga_mt.segment import DictionaryMatch
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import Words, capitalised, split_words

Site = tuple[int, int]

_SENTENCE_ENDS = frozenset(".!?…")
_LONGEST_ENDING = 2
_SHORTEST_STEM = 4
_FUNCTION_WORD_LENGTH = 3


def _bare(words: Sequence[str]) -> list[str]:
    return [word.strip().casefold() for word in words]


def _same_word(word: str, form: str) -> bool:
    """Equal, or equal but for a short ending."""
    if len(form) < _SHORTEST_STEM:
        return word == form
    return word.startswith(form) and len(word) - len(form) <= _LONGEST_ENDING


def known_sites(words: Words, match: DictionaryMatch) -> list[Site]:
    """Where the text has one of the offer's translations, or the source words untranslated."""
    bare = _bare(words)
    phrases = [*(form for forms in match.targets for form in forms), match.source]
    text = "".join(words).casefold()
    sites = {
        (start, start + len(phrase)): None
        for phrase in (_bare(split_words(p)) for p in phrases if p and p.casefold() in text)
        for start in range(len(bare) - len(phrase) + 1)
        if all(map(_same_word, bare[start:], phrase))
    }
    position = match.position or 0.0
    return sorted(sites, key=lambda site: (site[0] - site[1], abs(site[0] / len(words) - position)))


def guessed_sites(
    words: Words, match: DictionaryMatch, source: str, others: Sequence[DictionaryMatch]
) -> list[Site]:
    """Single words, likeliest first, by position, length, case and spelling."""
    rivals = [o for o in others if o.source and o.source.casefold() != match.source.casefold()]
    explained = {
        at for rival in rivals for site in known_sites(words, rival) for at in range(*site)
    }
    copied = set(_bare(split_words(source)))
    target, ends = match.targets[0][0], list(accumulate(map(len, words)))

    def likelihood(at: int) -> float:
        word = words[at].strip()
        middle = (ends[at] - len(word) / 2) / ends[-1]
        alike = max(
            Indel.normalized_similarity(word.lower(), o.lower()) for o in (target, match.source)
        )
        is_short = len(word) <= _FUNCTION_WORD_LENGTH < len(target)
        same_case = word[0].isupper() == target[0].isupper()
        return float(
            -3 * (abs(middle - match.position) if match.position is not None else 0)
            + 2 * alike * (alike > 0.5)
            + (0.3 if _opens_sentence(words, at) else same_case)
            - is_short
            - (at in explained or word.casefold() in copied)
        )

    free = [at for at, word in enumerate(words) if word.strip()[:1].isalpha()]
    free = [at for at in free if not protected_spans(words[at])]
    return [(at, at + 1) for at in sorted(free, key=likelihood, reverse=True)]


def _opens_sentence(words: Words, at: int) -> bool:
    for word in reversed(words[:at]):
        if word.strip() in _SENTENCE_ENDS:
            return True
        if any(map(str.isalnum, word)):
            return False
    return True


def fit_case(phrase: str, words: Words, start: int, end: int) -> str:
    """The phrase, in the case that it needs in place of `words[start:end]`."""
    replaced = "".join(words[start:end]).strip()
    if len(replaced) > _FUNCTION_WORD_LENGTH and replaced.isupper():
        return phrase.upper()
    opens_in_capitals = _opens_sentence(words, start) and not replaced[:1].islower()
    # A lower-cased dictionary, such as MUSE, does not know that German nouns have capitals.
    inherits = replaced[:1].isupper() and " " not in phrase
    return capitalised(phrase) if opens_in_capitals or inherits else phrase
