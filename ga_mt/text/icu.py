"""The syntax of ICU messages, such as `{n, plural, one {# file} other {# files}}`."""

from dataclasses import dataclass, field

import regex

_HEAD = regex.compile(r"\{\s*(\w+)\s*,\s*(plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?")
_SELECTOR = regex.compile(r"\s*(=\d+|[\w-]+)\s*\{").match
_END = regex.compile(r"\s*\}").match
_IN_BRANCH = regex.compile(r"''|'[{}][^']*'|[{}#]").search
_PLURAL_FORMS = frozenset({"zero", "one", "two", "few", "many"})
_DEEPEST = 10

has_choice = _HEAD.search


@dataclass
class Syntax:
    choices: list[str] = field(default_factory=list)
    """What a translation must keep of each choice; not the plural forms, which go by language."""
    places: list[tuple[int, int]] = field(default_factory=list)
    """All that is syntax, and so not to be translated."""


def syntax_of(text: str) -> Syntax:
    """Of the choices that are well formed."""
    syntax, at = Syntax(), 0
    while head := _HEAD.search(text, at):
        own = Syntax()
        if (end := _choice(text, head, own, 0)) is None:
            break
        syntax.choices += own.choices
        syntax.places += own.places
        at = end
    return syntax


def _choice(text: str, head: "regex.Match[str]", syntax: Syntax, depth: int) -> int | None:
    """Where the choice ends, or None if it is malformed."""
    syntax.places.append(head.span())
    at, selectors, first = head.end(), set(), len(syntax.places)
    while selector := _SELECTOR(text, at):
        selectors.add(selector[1])
        syntax.places.append(selector.span())
        if (end := _branch(text, selector.end(), syntax, depth)) is None:
            return None
        at = end
    if "other" not in selectors or not (close := _END(text, at)):
        return None
    if head[2] != "select":
        selectors -= _PLURAL_FORMS
        selectors.update("#" for start, _ in syntax.places[first:] if text[start] == "#")
    syntax.places.append(close.span())
    syntax.choices.append(" ".join(["".join(head[0].split()), *sorted(selectors)]) + "}")
    return close.end()


def _branch(text: str, at: int, syntax: Syntax, depth: int) -> int | None:
    open_arguments = 0
    while depth < _DEEPEST and (mark := _IN_BRANCH(text, at)):
        at = mark.end()
        if head := _HEAD.match(text, mark.start()):
            if (end := _choice(text, head, syntax, depth + 1)) is None:
                return None
            at = end
        elif mark[0] in "}#" and not open_arguments:
            syntax.places.append(mark.span())
            if mark[0] == "}":
                return at
        else:
            open_arguments += (mark[0] == "{") - (mark[0] == "}")
    return None
