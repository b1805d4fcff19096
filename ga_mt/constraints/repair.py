"""Give a candidate the source's spans that it lacks."""

from collections import Counter
from collections.abc import Sequence

from ga_mt.constraints.structure import Item, Structure
from ga_mt.text.protected import protected_spans
from ga_mt.text.words import Words, differences, splice, split_words

_MOST_DONORS = 50
_RESTORABLE = ("url", "email", "handle", "tag", "placeholder", "code")


def _tag_ends(key: str) -> tuple[bool, bool]:
    return key.startswith("<"), key.endswith(">")


def repaired(text: str, wanted: Counter[Item], donors: Sequence[str], structure: Structure) -> str:
    text = _with_mangled_spans_restored(structure.with_links_closed(text), structure)
    for item in (wanted - structure.kept(text)).elements():
        needed = structure.kept(text) + Counter([item])
        richer = [d for d in donors[:_MOST_DONORS] if structure.kept(d)[item] >= needed[item]]
        options = map("".join, _span_repairs(split_words(text), item, richer, structure))
        text = next((option for option in options if structure.kept(option) >= needed), text)
    return text


def _with_mangled_spans_restored(text: str, structure: Structure) -> str:
    """A cut or translated URL, handle or tag becomes the source's one that is missing."""
    invented = structure.invented(text)
    missing = list((structure.in_source - structure.kept(text)).elements())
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


def _span_repairs(words: Words, item: Item, donors: list[str], structure: Structure) -> list[Words]:
    """Where the donors have the item, take what they have there, the least first; or the item."""
    others = map(split_words, donors)
    gaps = [(a, b, other[c:d]) for other in others for a, b, c, d in differences(words, other)]
    gaps = [gap for gap in gaps if structure.kept("".join(gap[2]))[item]]
    gaps.sort(key=lambda gap: max(len(gap[2]), gap[1] - gap[0]))
    options = [words[:start] + given + words[end:] for start, end, given in gaps]
    for start, end, given in gaps if item[0] in (*_RESTORABLE, "emoji") else ():
        at = start if given[0].strip() == item[1] else end
        options.append(splice(words, at, at, item[1]))
    return options
