"""Find what recurs in a document, and what its systems translate each in their own way."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise, product
from operator import and_
from typing import TypeVar

from ga_mt.constraints.register import OPPOSITES, REGISTERS, register_marks
from ga_mt.languages import Language, LanguagePair
from ga_mt.segment import Candidate, Variant
from ga_mt.text.content_words import is_content, lemmas_of, plain_words, possible_terms, stems_of
from ga_mt.text.morphology import stem
from ga_mt.text.words import differences

Choices = dict[int, tuple[Variant, ...]]
"""Maps the place of each segment that a choice concerns to the two variants there."""
Texts = Sequence[Mapping[str, Sequence[str]]]
"""The words of each system in each segment."""
_Place = TypeVar("_Place")
_Item = TypeVar("_Item")
_COMPARED_WITH = 8
"""Each candidate is aligned with so many others, so that time is linear in their number."""


def recurring_choices(
    sources: Sequence[str], pools: Sequence[Sequence[Candidate]], languages: LanguagePair
) -> Iterator[Choices]:
    target, texts = languages.target, list(map(_by_system, pools))
    marks = [{s: list(register_marks(t, target, REGISTERS)) for s, t in o.items()} for o in texts]
    for pair in OPPOSITES[:2]:
        places = _in_one_sense(marks, pair, range(len(texts)))
        yield dict.fromkeys(places, tuple(Variant(name, None) for name in pair))
    words = [{system: plain_words(text, target) for system, text in own.items()} for own in texts]
    yield from _learnt_registers(words, target)
    yield from _terms(sources, words, languages)


def _by_system(pool: Sequence[Candidate]) -> dict[str, str]:
    """In an n-best list, each rank counts as a system."""
    origins = [candidate.origin for candidate in pool]
    return {f"{c.origin} {origins[:n].count(c.origin)}": c.text for n, c in enumerate(pool)}


def _in_one_sense(texts: Texts, pair: Sequence[str], places: Iterable[int]) -> list[int]:
    """The segments in which most systems have the variant that they prefer in the others. Where
    they leave it, the source word has another sense, or someone else is addressed."""
    uses = {at: {s: (pair[0] in t) - (pair[1] in t) for s, t in texts[at].items()} for at in places}
    habits = Counter[str]()
    for own in uses.values():
        habits.update(own)
    keeps = {at: [use * (habits[s] - use) for s, use in own.items()] for at, own in uses.items()}
    found = [at for at, own in keeps.items() if sum((k > 0) - (k < 0) for k in own) > 0]
    return found if {1, -1} <= {use for at in found for use in uses[at].values()} else []


def _terms(sources: Sequence[str], words: Texts, languages: LanguagePair) -> Iterator[Choices]:
    """Two lemmas that replace each other in segments that share a source word."""
    forms = [[w for w in chain(*own.values()) if is_content(w, languages.target)] for own in words]
    lemmas = lemmas_of(chain(*forms), languages.target)
    texts = [{s: [lemmas[w] for w in t if w in lemmas] for s, t in own.items()} for own in words]
    terms = [possible_terms(source, languages.source) for source in sources]
    stems = stems_of(chain(*terms))
    in_source = _places((at, map(stems.__getitem__, own)) for at, own in enumerate(terms))
    in_target = _places((at, chain(*own.values())) for at, own in enumerate(texts))
    # Rivals must also be in one place when the function words stand between them, as blanks.
    spaced = ({s: [lemmas.get(w, "") for w in t] for s, t in own.items()} for own in words)
    rivalries = _places(enumerate(map(and_, map(_rivals, texts), map(_rivals, spaced)))).items()
    for pair, places in sorted(item for item in rivalries if len(item[1]) > 1):
        used = in_target[pair[0]] | in_target[pair[1]]
        shared = Counter(own for at in places for own in {stems[term] for term in terms[at]})
        # The source word is in these segments, and seldom where neither translation is.
        anchors = [
            (count * len(in_source[term] & used) / len(in_source[term] | used), term)
            for term, count in shared.items()
            if count >= max(2, len(places) / 2) and len(in_source[term]) <= 3 * len(used)
        ]
        found = _in_one_sense(texts, pair, in_source[max(anchors)[1]]) if anchors else ()
        yield _named({at: [[w for w in forms[at] if lemmas[w] == n] for n in pair] for at in found})


def _rivals(own: Mapping[str, Sequence[str]]) -> set[tuple[str, str]]:
    """The pairs of lemmas of which some candidates have one where others have the other."""
    texts, users = sorted(set(map(tuple, own.values()))), _places(own.items())
    found: set[tuple[str, str]] = set()
    for step in range(1, min(_COMPARED_WITH, len(texts) // 2) + 1):
        for text, other in zip(texts, texts[step:] + texts[:step], strict=True):
            for a, b, c, d in differences(text, other):
                if b - a == d - c <= 2:
                    found.update(zip(text[a:b], other[c:d], strict=True))
                elif (b - a) * (d - c) == 2 and all(text[a:b] + other[c:d]):
                    found.update(product(text[a:b], other[c:d]))
    return {
        (min(one, other), max(one, other))
        for one, other in found
        if 4 * len(users[one] & users[other]) <= len(users[one] | users[other])
        and not (users[one] <= users[other] or users[other] <= users[one])
    }


def _learnt_registers(words: Texts, language: Language) -> Iterator[Choices]:
    """A function word or an ending shows a register if it divides the systems alike in most
    segments that have it. It then also counts in any segment where most forms divide them so."""
    seen, divides, main = Counter[str](), defaultdict(list), defaultdict(list)
    hosts = defaultdict(set)  # A form that goes with only one word is a matter of that word.
    for at, own in enumerate(words):
        ends = {w: [stem(w, None)[-n:] for n in (2, 3, len(w))] for w in chain(*own.values())}
        for word, after in {pair for text in own.values() for pair in pairwise([*text, ""])}:
            for end in ends[word]:
                hosts[end].add(stem(word if is_content(word, language) else after, 4))
        heads = Counter(stem(word, 4) for word in set(map(str.lower, ends)))
        inflected = (w for w in ends if heads[stem(w, 4)] > 1 or not is_content(w, language))
        users = _places((s, chain(*map(ends.__getitem__, text))) for s, text in own.items())
        seen.update(users.keys())
        here = Counter[frozenset[frozenset[str]]]()
        for end in {end for word in inflected for end in ends[word]}:
            if len(own) <= 3 * len(side := frozenset(users[end])) <= 2 * len(own):
                here[division := frozenset([side, frozenset(own) - side])] += 1
                divides[end, side, division].append(at)
        for division in (division for division in here if here[division] == max(here.values())):
            main[division].append(at)
    proved = defaultdict[tuple[tuple[str, ...], ...], set[int]](set)
    for (end, _, division), places in divides.items():
        # The longer a document, the more forms divide its systems by chance.
        if len(places) >= max(3, len(words).bit_length(), 0.6 * seen[end]) and len(hosts[end]) > 1:
            proved[tuple(sorted(tuple(sorted(s)) for s in division))].update(places, main[division])
    for sides, found in sorted(proved.items()):
        used = {at: [{w for s in side for w in words[at][s]} for side in sides] for at in found}
        yield _named({at: [sorted(a - b), sorted(b - a)] for at, (a, b) in used.items()})


def _named(forms: Mapping[int, Sequence[Sequence[str]]]) -> Choices:
    """Name each variant after its commonest form."""
    totals = [Counter(sorted(chain(*column))) for column in zip(*forms.values(), strict=True)]
    names = [max(total, key=total.__getitem__, default="") for total in totals]
    return {at: tuple(map(Variant, names, map(frozenset, forms[at]))) for at in sorted(forms)}


def _places(rows: Iterable[tuple[_Place, Iterable[_Item]]]) -> dict[_Item, set[_Place]]:
    found = defaultdict(set)
    for place, row in rows:
        for item in row:
            found[item].add(place)
    return found
