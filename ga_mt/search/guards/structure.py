"""What a source asks of a translation beyond the presence of its spans."""

from collections.abc import Sequence

import regex

from ga_mt.text.protected import Span

# After these, a right translation may have other digits: "6 decades", "2 billion" (20亿), "70 °F".
_SCALE_OR_UNIT = regex.compile(
    r"[\s-]?(?:[万萬亿億만억]|°\s?F|(?:k|m|bn|f|ft|in|lbs?|oz|mph|mi|mio|mrd|mil|mld|tis|тыс|млн|млрд)\b"
    r"|thousand|[mbt]r?ill?i[oóa]|милли|tisíc|tausend|lakh|crore|dozen|decade|centur|fortnight|week"
    r"|mile|foot|feet|inch|yard|acre|pound|ounce|stone|gallon|pint|degree|square)",
    regex.IGNORECASE,
)
_MINUS = regex.compile(r"(?<![\w%.,)]\s?)[-−]\d|(?<=\p{L}\s)[-−]\d")
_ANY_MINUS = regex.compile(
    r"[-−–]\s?\d|minus|moins|men?no|mínus|минус|零下|负|マイナス|영하", regex.I
)
_TAG = regex.compile(r"<(/?)([\w:-]+)")


def convertible_numbers(source: str, spans: Sequence[Span]) -> set[str]:
    return {s.key for s in spans if s.kind == "number" and _SCALE_OR_UNIT.match(source, s.end)}


def has_minus(text: str, *, is_source: bool) -> bool:
    return bool((_MINUS if is_source else _ANY_MINUS).search(text))


def arrangement(spans: Sequence[Span]) -> tuple[list[str], int]:
    """The placeholders that are filled in by position, and how many tags close out of turn."""
    by_position = [s.key for s in spans if s.key[0] == "%" and not set(s.key) & set("$({")]
    tags = [found.groups() for s in spans if s.kind == "tag" and (found := _TAG.match(s.key))]
    closable = {name for slash, name in tags if slash}
    opened, misplaced = [], 0
    for slash, name in tags:
        if not slash and name in closable:
            opened.append(name)
        elif slash and opened[-1:] == [name]:
            opened.pop()
        else:
            misplaced += bool(slash)
    return by_position, misplaced
