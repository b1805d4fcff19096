"""The syntax of ICU messages, such as `{n, plural, one {# file} other {# files}}`."""

from collections.abc import Iterator

import regex

_HEAD = r"\{\s*\w+\s*,\s*(?:plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?"
_CHOICE = regex.compile(
    r"""(?x)
    (?<syntax> (?<head> HEAD ) )
    (?:
        (?<syntax> \s* (?<selector> =\d+ | [\w-]+ ) \s* \{ )
        (?: '' | '[{}][^']*'                                    # These are quoted characters.
          | (?R)                                                # A branch may hold a choice.
          | (?!HEAD) (?<argument> \{ (?: [^{}] | (?&argument) )*+ \} )
          | (?<syntax> (?<count> \# ) )
          | [^{}]
        )*+
        (?<syntax> \} )
    )++
    (?<syntax> \s* \} )""".replace("HEAD", _HEAD)
)
_PLURAL_FORMS = frozenset({"zero", "one", "two", "few", "many"})

has_choice = regex.compile(_HEAD).search


def _choices(text: str) -> Iterator["regex.Match[str]"]:
    """The outermost choices, up to the first that is malformed."""
    at = 0
    while (head := has_choice(text, at)) and (found := _CHOICE.match(text, head.start())):
        if found.captures("selector").count("other") < len(found.captures("head")):
            return
        yield found
        at = found.end()


def without_syntax(text: str) -> str:
    """Blank out all that is not to be translated, or a branch would pass for a placeholder."""
    if "{" not in text:
        return text
    characters = list(text)
    for start, end in (span for found in _choices(text) for span in found.spans("syntax")):
        characters[start:end] = "|" * (end - start)
    return "".join(characters)


def outlines(text: str) -> Iterator[str]:
    """What a translation must keep of each choice. Its plural forms go by language."""
    for found in _choices(text):
        heads = sorted({"".join(head.split()) for head in found.captures("head")})
        kept = set(found.captures("selector"))
        if not all(head.endswith(",select,") for head in heads):
            kept = kept.union(found.captures("count")) - _PLURAL_FORMS
        yield " ".join([*heads, *sorted(kept)]) + "}"
