"""The names in a test set, to put in each other's places."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ga_mt.constraints.terms.sites import word_spans
from ga_mt.languages import LanguagePair
from ga_mt.segment import Segment, Span
from ga_mt.text.morphology import known_lemmas, morphology

Names = Mapping[str, Sequence[str]]
"""By the word that stands before them, which says something of their type and their case."""

_MOST_AFTER_A_WORD = 200
_SHARED_LETTERS = 4


def looks_like_a_name(word: str, languages: LanguagePair) -> bool:
    """Neither language has it as a common word, and both use it about as often."""
    if not (word.isalpha() and word.istitle() and len(word) > 2):
        return False
    codes = languages.source.code, languages.target.code
    is_common = any((known_lemmas(code)(word.lower()) or "A").islower() for code in codes)
    in_source, in_target = (morphology(code).zipf(word) for code in codes)
    return not is_common and ("de" not in codes or abs(in_source - in_target) < 1 or in_target < 2)


def name_spans(text: str, source: str, languages: LanguagePair) -> Iterator[Span]:
    """The source must have the word too, though perhaps with another ending."""
    for start, end in word_spans(text):
        word = text[start:end]
        if word[: max(_SHARED_LETTERS, len(word) - 2)] in source and looks_like_a_name(
            word, languages
        ):
            yield start, end


def word_before(text: str, start: int) -> str:
    """All names count as one word, since any surname may follow any first name."""
    word = "".join(text[:start].split()[-1:])
    return "Name" if word.istitle() and word.isalpha() else word


def names_in(segments: Iterable[Segment], languages: LanguagePair) -> Names:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for segment in segments:
        for text in segment.references[:1]:
            for start, end in name_spans(text, segment.source, languages):
                found[word_before(text, start)][text[start:end]] = None
    return {before: list(names)[:_MOST_AFTER_A_WORD] for before, names in found.items()}
