"""Take the translation out of a chat model's reply.

Nothing is taken off that has its like in the source, since it may be part of the translation.
"""

import regex

from ga_mt.languages import Language
from ga_mt.text.words import size

_TAGS = "think|thinking|reasoning|reflection|thought|analysis"
_REASONING = regex.compile(
    rf"(?is)^.*(?:</(?:{_TAGS})>|\[/think\]|<\|channel\|>final<\|message\|>)"
    rf"|^\s*(?:<(?:{_TAGS})>|\[think\]).*"
)
# The look-behind comes last, or it would scan back from every character of a document.
_STOP_TOKENS = regex.compile(r"(?:\s*(?:<\|\w+\|>|<end_of_turn>|</s>(?<!<s>.*)))+\s*\Z")
_FENCED = regex.compile(r"(?s)```(?:[\w-]*[^\S\n]*\n)?(.*?)(?:```|\Z)")
_TAGGED = regex.compile(r"(?is)<(translation|answer|output)>(.*?)</\1>")
_TRANSLATION = regex.compile(
    r"(?i)translat(?:ion|ed|es)|übersetz(?:ung|t)|traduc(?:tion|ci|id|ere)|tradu(?:it|ção|zi|ott)"
    r"|p[řr]eklad|vertaling|tłumaczeni|översättning|oversættelse|käännös|fordítás|çeviri|þýðing"
    r"|перевод(?!чик)|переклад(?!ач)|翻译|翻譯|译文|翻訳|번역|ترجم[ةه]|अनुवाद|terjemahan|bản dịch"
)
_ASSENT = regex.compile(
    r"(?i)\W*(?:okay\W+)?(?:sure|certainly|of course|here(?: is| are|['’]s| you go))\b"
)
_COLON = regex.compile(r"[:：](?!\d|//)")
_PAUSE = regex.compile(rf"(?:{_COLON.pattern}[*_]*|\n)\s*")
_NOTE = regex.compile(
    r"(?i)[\s*_#>(（\[-]*(?:(?:\w+['’]?s? ){0,2}(?:notes?|explanation|alternatives?|breakdown)"
    r"|anmerkung(?:en)?|hinweise?|erklärung|remarque|notas?|poznámka|uwaga|примечание|примітка"
    r"|注意?|注释|说明|備考|참고|literal(?:ly)?|pronunciation|or)[*_]*\s?[:：]"
    r"|[\s*_(]*(?:let me know|i hope|please note|note that|alternatively|feel free|would you like"
    r"|if you (?:need|want|would|have|prefer)|(?:this|the) (?:\w+ )?translat)"
    r"|\s*(?:-{3,}|\*{3,})\s*$"
).match
_NOTE_IN_BRACKETS = regex.compile(r"\s[(\[]\*?Note:[^\n]*[)\]]\s*\Z")
_ENCLOSED = regex.compile(r"""\*\*([^*]+)\*\*|["„“«]([^"„“”«»]+)["“”»]""").fullmatch
_MAY_BE_WRAPPED = regex.compile(r"[\n:：<`\[]").search


def unwrapped(reply: str, source: str, target: Language) -> str:
    if not _MAY_BE_WRAPPED(reply):
        return reply
    text = reply
    for pattern in (_REASONING, _STOP_TOKENS):
        if not pattern.search(source):
            text = pattern.sub("", text, count=1)
    for pattern in (_FENCED, _TAGGED):
        if not pattern.search(source) and (found := pattern.search(text)):
            inside = found[found.lastindex or 0]
            text = inside if _can_be_whole(inside, source) else text
    bare = _without_preamble(_without_notes(text.strip(), source), source, target)
    if bare != text.strip() and source[:1].isalnum() and (found := _ENCLOSED(bare)):
        bare = found[1] or found[2]
    return reply if bare == reply.strip() else bare


def _can_be_whole(text: str, source: str) -> bool:
    return 2 * size(text) >= size(source)


def _lines(text: str) -> int:
    return sum(bool(line.strip()) for line in text.split("\n"))


def _colons(text: str) -> int:
    return len(_COLON.findall(text))


def _without_preamble(text: str, source: str, target: Language) -> str:
    ends = [found.end() for found in _PAUSE.finditer(text[:250])]
    start = 0
    for end in ends[:3]:
        opening, rest = text[start:end], text[end:]
        has_room = _lines(rest) >= _lines(source) and _colons(rest) >= _colons(source)
        if not (has_room and _can_be_whole(rest, source)):
            break
        mentions = len(_TRANSLATION.findall(text[start:])) > len(_TRANSLATION.findall(source))
        # In a translation into English, "Here is the plan:" may be just that.
        assents = _ASSENT.match(opening) and target.code != "en"
        label = opening.strip("*_#:： \n").casefold()
        is_label = label.isalpha() and label in target.names
        if not ((mentions and _TRANSLATION.search(opening)) or assents or is_label):
            if "\n" in opening and _ASSENT.match(opening):
                continue
            break
        start = end
    return text[start:]


def _without_notes(text: str, source: str) -> str:
    lines = text.split("\n")
    starts = [at for at in range(1, len(lines)) if _NOTE(lines[at])][:10]
    options = ["\n".join(lines[:at]).rstrip() for at in starts]
    if (found := _NOTE_IN_BRACKETS.search(text)) and not source.rstrip(". ").endswith((")", "]")):
        options.append(text[: found.start()])
    for before in options:
        has_room = _lines(before) >= _lines(source) and _colons(before) >= _colons(source)
        if has_room and _can_be_whole(before, source) and not before.endswith(":"):
            return before
    return text
