"""What a translation must keep of the source's markup and layout, besides its protected spans."""

from collections import Counter
from collections.abc import Sequence

import regex

from ga_mt.text import icu
from ga_mt.text.protected import Span

Item = tuple[str, str]
"""A kind, such as `url` or `term`, and a key."""

LINE_BREAK: Item = ("layout", "line break")

_LINK = regex.compile(r"(!?)\[(?:[^\[\]\n]|\[[^\[\]\n]*\])*+\](\((?:[^\s()]|\(\S*?\))++)[ )]")
_EMOJI = regex.compile(r"(?=\p{Emoji_Presentation}|\p{Extended_Pictographic}\ufe0f)\X")
_HAS_EMOJI = regex.compile(r"[\u231a-\u2b55\ufe0f\U0001f000-\U0001faff]").search
_TAG = regex.compile(r"<(/?)([\w:-]+)")
_WORD_IN_BRACKETS = regex.compile(r"<(\p{L}{3,}) ?/?>").fullmatch
_AS_EMOJI = "\ufe0f"


def markup_in(text: str) -> Counter[Item]:
    found = Counter[Item]()
    if "](" in text:
        found.update(("link", f"{m[1]}[…]{m[2]})") for m in _LINK.finditer(text))
    if _HAS_EMOJI(text):
        found.update(("emoji", _in_one_form(emoji)) for emoji in _EMOJI.findall(text))
    if "{" in text:
        found.update(("message syntax", choice) for choice in icu.syntax_of(text).choices)
    if "\n" in text:
        found[LINE_BREAK] = sum(bool(line.strip()) for line in text.split("\n")) - 1
    return +found


def _in_one_form(emoji: str) -> str:
    is_default = regex.match(r"\p{Emoji_Presentation}\ufe0f$", emoji)
    return emoji.removesuffix(_AS_EMOJI) if is_default else emoji


def with_links_closed(text: str, source: str) -> str:
    """Without the spaces that systems put into the source's `![text](target)`."""
    for link in _LINK.finditer(source) if "](" in source else ():
        target = regex.escape(link[2][1:])
        text = regex.sub(rf"\] ?\( ?(?={target})", "](", text)
        if link[1]:
            text = regex.sub(rf"! (?=\[[^\[\]]*\]\({target})", "!", text)
    return text


def may_be_prose(tag: str, source: str) -> bool:
    """`<Enter>` and `<laughter/>` look like tags, and a translator may well translate them."""
    from lxml.html.defs import tags as html_tags

    found = _WORD_IN_BRACKETS(tag)
    return bool(found and found[1].lower() not in html_tags and f"</{found[1]}>" not in source)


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
