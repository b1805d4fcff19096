"""Give a new phrase the ending of the word that it replaces, but only in a form that exists."""

import math
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import regex
from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from ga_mt.languages.rules import Placings
from ga_mt.text.morphology import Morphology, frequencies
from ga_mt.text.morphology import stem as stem_of
from ga_mt.text.words import Phrase

_JOINT = r"['’:-]"
# An ending may follow an apostrophe, or the quotation mark or tag that closes its word.
_DETACHED = regex.compile(
    rf"(?:{_JOINT}|[\p{{Pe}}\p{{Pf}}\"“*`]|</\w+>)+(\p{{L}}[\p{{L}}\p{{M}}]*)"
)
_MOST_CHANGES = 2
_FAR_RARER = 1.0
_USED_ZIPF = 2.0
_TELLING_LETTERS = 3


def with_ending(
    phrase: str, old: Phrase, stems: Sequence[str], words: Morphology, *, can_choose: bool
) -> Placings | None:
    """Return the places and forms that keep the old words' ending; there may be none. None means
    that any form may be tried. `stems` are known to have no ending. With `can_choose`, a language
    model will choose among the forms."""
    rules = words.rules
    if (own := rules.with_ending(phrase, old, stems)) is not None or rules.has_plural_in_s:
        return own
    if rules.is_agglutinative and (found := _DETACHED.match(old.after)):
        opens_compound = words.makes_compounds and found[0] == f"-{found[1]}"
        if not opens_compound or _rows(found[1], "", words):
            old = Phrase(old.before, old.phrase + found[0], old.after[found.end() :])
    if words.makes_compounds and old.opens_a_compound:
        return None
    lead, space, head = phrase.rpartition(" ")
    last = old.phrase.split()[-1]
    word, lemma = words.fold(last), words.lemma(last)
    holds = word.__contains__ if rules.has_attached_prefixes else word.startswith
    # A source's word keeps its own language's capitals.
    spellings = (s for stem in stems for s in (stem, stem.lower(), stem.title(), stem.upper()))
    listed = (words.fold(spelling.rpartition(" ")[2]) for spelling in spellings)
    stem = max(filter(holds, listed), key=len, default="") or words.fold(lemma or "")
    if word == stem:
        return [(old, phrase)] if rules.is_agglutinative else None
    if rules.is_agglutinative:
        rows = _rows(regex.sub(rf"(?<=^{regex.escape(stem)}){_JOINT}", "", word), stem, words)
        forms = [form for row in rows for form in _forms_with(row, head, words)] if stem else []
        rarest = max(map(words.zipf, forms), default=0) - _FAR_RARER
        forms = [form for form in dict.fromkeys(forms) if words.zipf(form) > rarest]
    elif not stem or (can_choose and lemma and not rules.has_attached_prefixes):
        return None
    else:
        forms = [] if lead else _by_analogy(last, stem, head, words)
    return [(old, lead + space + form) for form in forms if can_choose or len(forms) == 1]


def _rows(word: str, stem: str, words: Morphology) -> list[str]:
    """Return the rows of `Rules.endings` that make the word from the stem. A stem that has changed
    does not count, since it may hide another ending, such as the plural's in `kuvissa`."""
    return [row for row in words.rules.endings if not _changes(word, stem, row)]


def _changes(word: str, stem: str, row: str) -> float:
    """Count the letters of the stem that change when it takes this ending."""
    rests = [word[: end.start()] for end in regex.finditer(f"(?:{row})$", word, overlapped=True)]
    # Hungarian lengthens a last vowel: mappa, mappából.
    if stem in rests or unicodedata.normalize("NFC", f"{stem}\u0301") in rests:
        return 0
    # Letters after the whole stem belong to another ending.
    changed = (rest for rest in rests if not rest.startswith(stem))
    return min((Levenshtein.distance(rest, stem) for rest in changed), default=math.inf)


def _may_be_a_form(form: str, word: str, words: Morphology) -> bool:
    """The lemma data lacks many forms that texts have, but can tell those of another word."""
    return words.lemma(form) in (None, word, words.lemma(word))


@lru_cache(1000)
def _forms_with(row: str, word: str, words: Morphology) -> list[str]:
    """Return the known forms with this ending that change the word least."""
    stem = words.fold(word)
    used = (form for form in frequencies(words.language) if form.startswith(stem[:-1]))
    used = (word[:-1] + form[len(stem) - 1 :] for form in used if not _changes(form, stem, row))
    changes = {form: 0.0 for form in used if _may_be_a_form(form, word, words)}
    for form in words.forms(word)[1:]:
        counts = {each: _changes(words.fold(form), stem, each) for each in words.rules.endings}
        changes |= {form: counts[row]} if counts[row] == min(counts.values()) else {}
    least = min([_MOST_CHANGES, *changes.values()])
    return [form for form, count in changes.items() if count == least]


def _by_analogy(word: str, stem: str, head: str, words: Morphology) -> list[str]:
    """Return the form that differs from `head` as the word does from its stem, or ends like it."""
    shared, known = Prefix.similarity(words.fold(word), stem), words.forms(head)[1:]
    form = head[: len(head) - len(stem) + shared] + word[shared:].lower()
    is_used = words.zipf(form) > _USED_ZIPF and _may_be_a_form(form, head, words)
    if words.fold(head).endswith(stem[shared:]) and (form in known or is_used):
        return [form]
    return [form for form in known if Postfix.similarity(form, word) >= _TELLING_LETTERS][:1]


def with_article(new: Phrase, words: Morphology) -> Phrase:
    """Give the article before a new phrase the form that its first sound needs."""
    forms = words.rules.article_by_sound
    found = forms and regex.search(r"(?i)\b(\L<forms>)\s[^\w\s]*$", new.before, forms=forms)
    if not found:
        return new
    article = found[1][0] + forms[stem_of(new.phrase, 1) in "aeiou"][1:]
    return new._replace(before=new.before[: found.start()] + article + new.before[found.end(1) :])
