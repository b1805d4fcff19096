"""Give a candidate the source's spans that it lacks."""

from collections import Counter
from collections.abc import Sequence

from ga_mt.constraints.structure import Item, Structure, with_links_closed
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import Difference, Words, differences, splice, split_words

_MOST_DONORS = 50
_RESTORABLE = ("url", "email", "handle", "tag", "placeholder", "code")


def _tag_ends(key: str) -> tuple[bool, bool]:
    return key.startswith("<"), key.endswith(">")


class Repairer:
    def __init__(self, source: str, structure: Structure, donors: Sequence[str]) -> None:
        self._source = source
        self._structure = structure
        self._donors = [(split_words(text), structure.kept(text)) for text in donors[:_MOST_DONORS]]

    def repair(self, text: str, wanted: Counter[Item]) -> str:
        text = self._restore_mangled(with_links_closed(text, self._source))
        for item in list((wanted - self._structure.kept(text)).elements()):
            kept = self._structure.kept(text)
            for option in map("".join, self._span_repairs(split_words(text), item, kept[item])):
                if self._structure.kept(option) >= kept + Counter([item]):
                    text = option
                    break
        return text

    def _restore_mangled(self, text: str) -> str:
        """A cut or translated URL, handle or tag becomes the source's one that is missing."""
        invented = self._structure.invented(text)
        missing = list((self._structure.in_source - self._structure.kept(text)).elements())
        if any(kind == "message syntax" for kind, _ in missing):
            return text  # The branches of a broken ICU message look like placeholders.
        for span in reversed(protected_spans(text)):
            same_kind = [
                (kind, key)
                for kind, key in missing
                # A tag with readable attributes is several spans, and each has its own place.
                if kind == span.kind in _RESTORABLE and _tag_ends(key) == _tag_ends(span.key)
            ]
            if same_kind and invented[span.kind, span.key]:
                invented[span.kind, span.key] -= 1
                missing.remove(same_kind[-1])
                text = text[: span.start] + same_kind[-1][1] + text[span.end :]
        return text

    def _gaps(self, words: Words, item: Item, has: int) -> list[tuple[Difference, Words]]:
        """Where other candidates have the item, and what they have there; smallest first."""
        donors = (donor for donor, kept in self._donors if kept[item] > has)
        gaps = [(s, d[s.other_start : s.other_end]) for d in donors for s in differences(words, d)]
        gaps = [(span, given) for span, given in gaps if self._structure.kept("".join(given))[item]]
        return sorted(gaps, key=lambda gap: max(len(gap[1]), gap[0].end - gap[0].start))

    def _span_repairs(self, words: Words, item: Item, has: int) -> list[Words]:
        gaps = self._gaps(words, item, has)
        options = [words[: span.start] + given + words[span.end :] for span, given in gaps]
        for span, given in gaps if item[0] in (*_RESTORABLE, "emoji") else ():
            at = span.start if given[0].strip() == item[1] else span.end
            options.append(splice(words, at, at, item[1]))
        return options
