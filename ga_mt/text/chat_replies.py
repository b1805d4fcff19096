"""Take the translation out of a chat model's reply.

Nothing is taken off that has its like in the source, since it may be part of the translation.
"""

import regex

from ga_mt.languages import Language
from ga_mt.text.json_text import parsed_json
from ga_mt.text.morphology import commonness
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
    r"(?i)translation|übersetzung|tradu(?:ction|cci|cere|ção|zion)|p[řr]eklad|vertaling|tłumaczeni"
    r"|översättning|oversættelse|käännös|fordítás|çeviri|þýðing|перевод(?!чик|ит)|переклад(?!ач)"
    r"|翻译|翻譯|译文|翻訳|번역|ترجم[ةه]|अनुवाद|terjemahan|bản dịch"
)
_TRANSLATED = regex.compile(r"(?i)translat|übersetzt|tradu(?:it|cid|zid)|tradott")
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
_BOLD = regex.compile(r"\*\*([^*]+)\*\*").fullmatch
_QUOTED = regex.compile(r"""["„“«「]([^"„“”«»「」]+)["“”»」]""").fullmatch
_OPENS_SPEECH = regex.compile(r"""^\s*[\p{Pd}*'‘‚]|["„“”«»「『《]""").search
_MAY_BE_WRAPPED = regex.compile(r"""[\n:：<`\[]|^\s*["„“«「*]""").search
_ANSWER_KEY = regex.compile(r"(?i)translat|target|tgt|output|answer|result|response").search
_WORDS = regex.compile(r"\w+").findall
_COMMON_ZIPF = 4.5
_LONGEST_UNSPACED_LABEL = 12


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
    if (document := parsed_json(bare)) and not source.lstrip().startswith(("{", "[", "```")):
        bare = _translation_in(document, source, target) or bare
    bare = _without_enclosing_marks(bare, source)
    return reply if bare == reply.strip() else bare


def _translation_in(value: object, source: str, target: Language) -> str | None:
    """The one text that a JSON reply gives as its translation, if that is plain to see."""
    if isinstance(value, list):
        return _translation_in(value[0], source, target) if len(value) == 1 else None
    if not isinstance(value, dict):
        return value if isinstance(value, str) else None
    found = {key: _translation_in(inner, source, target) for key, inner in value.items()}
    names = {target.code, *target.names}
    texts = {key: text for key, text in found.items() if text and "lang" not in key.lower()}
    named = [text for key, text in texts.items() if _ANSWER_KEY(key) or key.casefold() in names]
    options = named or [text for text in texts.values() if text != source]
    options = [text for text in options if text.casefold() not in names]
    is_plain = len(options) == 1 and (named or len(value) == 1 or _can_be_whole(options[0], source))
    return options[0] if is_plain else value.get("translation") and found["translation"]


def _without_enclosing_marks(text: str, source: str) -> str:
    if _OPENS_SPEECH(source) or not (found := _BOLD(text) or _QUOTED(text)):
        return text
    # A bare title may rightly get the language's own quotation marks.
    may_be_a_title = text[0] not in '"*' and source.rstrip()[-1:].isalnum()
    return text if may_be_a_title else found[1].strip()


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
        if not (has_room and _can_be_whole(rest, source)) or opening.startswith(("{", "[{")):
            break
        if not _is_preamble(opening, text[start:], source, target):
            if "\n" in opening and _ASSENT.match(opening):
                continue
            break
        start = end
    return text[start:]


def _is_preamble(opening: str, text: str, source: str, target: Language) -> bool:
    """Whether the opening of a text only announces a translation, and so translates nothing."""
    label = opening.replace(source, "").strip("*_#:： \n").casefold()
    # In a translation into English, "Here is the plan:" may be just that.
    if label in target.names or (_ASSENT.match(opening) and target.code != "en"):
        return True
    if len(_mentions(text)) <= len(_mentions(source)) or not _mentions(label):
        return False
    words = _WORDS(label)
    if "\n" in opening or any(name[:5] in label for name in target.names):
        return True
    if not _TRANSLATION.search(label):
        return len(words) <= 2 and label.startswith("translated")
    if not target.uses_spaces and not label.isascii():
        return len(label) <= _LONGEST_UNSPACED_LABEL
    # "The translation is:" has only common words, and says nothing more about the translation.
    at = next((at for at, word in enumerate(words) if _mentions(word)), len(words))
    zipfs = [commonness(code, "small") for code in (target.code, "en")]
    others = (word for word in words if not _mentions(word))
    return len(words) - at <= 3 and all(max(z(w) for z in zipfs) >= _COMMON_ZIPF for w in others)


def _mentions(text: str) -> list[str]:
    return _TRANSLATION.findall(text) + _TRANSLATED.findall(_TRANSLATION.sub("", text))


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
