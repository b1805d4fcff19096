"""Give a candidate the spans and terms that it lacks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ga_mt.search.aiming import fit_case, guessed_sites, known_sites
from ga_mt.search.guards.markup import Item, with_links_closed
from ga_mt.search.guards.requirements import Requirements, term_pattern
from ga_mt.segment import DictionaryMatch
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import Difference, Words, differences, splice, split_words

_LONGEST_SPAN_FOR_A_TERM = 4
_MOST_DONORS = 50
_RESTORABLE = ("url", "email", "handle", "tag", "placeholder")


class Repairer:
    def __init__(
        self,
        source: str,
        needs: Requirements,
        donors: Sequence[str],
        matches: Sequence[DictionaryMatch],
    ) -> None:
        self._source = source
        self._needs = needs
        self._donors = [(split_words(text), needs.kept(text)) for text in donors[:_MOST_DONORS]]
        self._matches = matches
        self._displaced: dict[Item, list[tuple[str, ...]]] = {}
        self.guessed: set[Item] = set()
        """Terms that were put in by their position alone."""

    def repair(self, text: str, wanted: Counter[Item]) -> str:
        text = self._restore_mangled(with_links_closed(text, self._source))
        for item in list((wanted - self._needs.kept(text)).elements()):
            words, kept = split_words(text), self._needs.kept(text)
            options = (
                self._placements(words, item)
                if item[0] == "term"
                else self._span_repairs(words, item, kept[item])
            )
            for option, is_guess in options:
                if self._needs.kept("".join(option)) >= kept + Counter([item]):
                    self._note(item, words, option, is_guess)
                    text = "".join(option)
                    break
        return text

    def _note(self, item: Item, before: Words, after: Words, is_guess: bool) -> None:
        """Once a word has given way to a term, it does so in the other candidates too."""
        for span in differences(before, after) if item[0] == "term" else ():
            if displaced := "".join(before[span.start : span.end]).strip():
                self._displaced.setdefault(item, []).append((displaced,))
        if is_guess:
            self.guessed.add(item)

    def _restore_mangled(self, text: str) -> str:
        """A cut or translated URL, handle or tag becomes the source's one that is missing."""
        invented = self._needs.invented(text)
        missing = list((self._needs.in_source - self._needs.kept(text)).elements())
        if any(kind == "message syntax" for kind, _ in missing):
            return text  # Its branches would pass for mangled placeholders.
        for span in reversed(protected_spans(text)):
            same_kind = [item for item in missing if item[0] == span.kind in _RESTORABLE]
            if same_kind and invented[span.kind, span.key]:
                invented[span.kind, span.key] -= 1
                missing.remove(same_kind[-1])
                text = text[: span.start] + same_kind[-1][1] + text[span.end :]
        return text

    def _gaps(self, words: Words, item: Item, has: int) -> list[tuple[Difference, Words]]:
        """Where other candidates have the item, and what they have there; smallest first."""
        gaps = [
            (span, given)
            for donor, kept in self._donors
            if kept[item] > has
            for span in differences(words, donor)
            if self._needs.kept("".join(given := donor[span.other_start : span.other_end]))[item]
        ]
        return sorted(gaps, key=lambda gap: max(len(gap[1]), gap[0].end - gap[0].start))

    def _span_repairs(self, words: Words, item: Item, has: int) -> list[tuple[Words, bool]]:
        gaps = self._gaps(words, item, has)
        options = [words[: span.start] + given + words[span.end :] for span, given in gaps]
        for span, given in gaps if item[0] in (*_RESTORABLE, "entity", "emoji") else ():
            at = span.start if given[0].strip() == item[1] else span.end
            options.append(splice(words, at, at, item[1]))
        return [(option, False) for option in options]

    def _placements(self, words: Words, item: Item) -> Iterator[tuple[Words, bool]]:
        """Best evidence first: a known rival, then another candidate's place, then a guess."""
        term = self._needs.terms[item]
        same_source = [o for o in self._matches if o.source.casefold() == term.source.casefold()]
        rivals = [forms for match in (term, *same_source) for forms in match.targets]
        rivals += self._displaced.get(item, [])
        for site in known_sites(words, DictionaryMatch(term.source, term.position, tuple(rivals))):
            yield _put(words, site, term), False
        others = [*self._matches, *self._needs.terms.values()]
        guessed = guessed_sites(words, term, self._source, others)
        for span, _ in self._gaps(words, item, 0):
            inside = [site for site in guessed if span.start <= site[0] < span.end]
            if span.end - span.start <= _LONGEST_SPAN_FOR_A_TERM:
                yield _put(words, inside[0] if inside else (span.start, span.start), term), False
        for site in guessed:
            yield _put(words, site, term), True


def _put(words: Words, site: tuple[int, int], term: DictionaryMatch) -> Words:
    """Neighbours that are already words of the term are replaced with it, not doubled."""
    (start, end), phrase = site, term.targets[0][0]
    own = phrase.casefold().split()
    while start > 0 and words[start - 1].strip().casefold() in own:
        start -= 1
    while end < len(words) and words[end].strip().casefold() in own:
        end += 1
    cased = fit_case(phrase, words, start, end)
    return splice(words, start, end, cased if term_pattern(term).fullmatch(cased) else phrase)
