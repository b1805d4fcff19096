"""Take the translation out of a chat model's reply.

What looks like a wrapper is taken off only if the source has no counterpart to it.
"""

import re
from functools import lru_cache
from itertools import accumulate

import regex

from ga_mt.languages import Language
from ga_mt.text.json_text import parsed_json
from ga_mt.text.language_id import other_language
from ga_mt.text.morphology import commonness
from ga_mt.text.sentences import clauses, has_more_clauses
from ga_mt.text.words import size

_REASONING = (
    *(
        (f"<{name}>", f"</{name}>")
        for name in ("think", "thinking", "reasoning", "reflection", "thought", "analysis")
    ),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
    ("", "assistantfinal"),  # This is the row above, decoded without its special tokens.
    ("<|channel>thought", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<unused94>", "<unused95>"),
    ("Here is my thought process:", "Here is my response:"),
    ("Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]"),
    ("", "...done thinking."),
)
"""How each family of models opens and closes its reasoning."""
_TOKEN = r"<[|｜][^<>\s]+>|<\w+(?:_of_\w+|:eos)>|\[END FINAL RESPONSE\]|</[A-Za-z][\w:-]*>"
_LONE_TAGS = regex.compile(rf"(?i)^(?:\s*(?:{_TOKEN}|<\w*translat\w*>))+|(?:\s*(?:{_TOKEN}))+\s*\Z")
_FENCED = regex.compile(r"(?s)(```)(?:[\w-]*[^\S\n]*\n)?(.*?)(?:```|\Z)")
_TAGGED = regex.compile(
    r"(?is)(?=<\w*(?:translat|answer|output)|^\s*<.*>\s*\Z)\s*<([\w:-]+)>(.*)</\1>"
)
_TRANSLATION = re.compile(
    r"translation|übersetzung|tradu(?:ction|cci|cere|ção|zion)|překlad|preklad|tłumaczeni"
    r"|översättning|oversættelse|käännös|fordítás|çevi\u0307?ri|перевод(?!чик|ит)|переклад(?!ач)"
    r"|翻译|翻譯|译文|翻訳|번역|ترجم[ةه]|अनुवाद|nerjemah|terjemah|bản dịch|þýðing|vertaling"
)
_MENTIONS = re.compile(_TRANSLATION.pattern + "|translat|übersetzt|tradu(?:it|cid|zid)|tradott")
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
_MAY_BE_WRAPPED = re.compile(r"""[\n:：<`\[◁]""").search
_ANSWER_KEY = regex.compile(r"(?i)translat|target|tgt|output|answer|result|response").search
_WORDS = regex.compile(r"\w+").findall
_LINES = regex.compile(r"\S.*").findall
_COMMON_ZIPF = 4.5
_LARGEST_RATIO = 2.5
_LONGEST_UNSPACED_LABEL = 12


def unwrapped(reply: str, source: str, target: Language) -> str:
    if not (_MAY_BE_WRAPPED(reply) or reply.lstrip()[:1] in '"„“«「*' or "assistantfinal" in reply):
        return reply
    text, folded = reply, reply.casefold()
    for opening, closing in (row for row in _REASONING if row[1] not in source):
        if closing.casefold() in folded:
            text = regex.split(f"(?i){regex.escape(closing)}", text)[-1]
        if opening and text.lstrip().startswith(opening) and opening not in source:
            return ""  # The reasoning was cut off before any answer.
    for pattern in (_FENCED, _TAGGED, _TAGGED):
        if (found := pattern.search(text)) and _is_new_mark(found[1], source):
            text = found[2] if _can_be_whole(found[2], source) else text
    text = _LONE_TAGS.sub(lambda tags: "" if _is_new_mark(tags[0], source) else tags[0], text)
    bare = _without_preamble(_without_notes(text.strip(), source, target), source, target)
    if (document := parsed_json(bare)) and not source.lstrip().startswith(("{", "[", "```")):
        bare = _translation_in(document, source, target) or bare
    bare = _without_enclosing_marks(bare, source)
    return reply if bare == reply.strip() else bare


def _is_new_mark(mark: str, source: str) -> bool:
    if names := _WORDS(mark):
        return not any(f"<{name}" in source or f"</{name}" in source for name in names)
    return mark not in source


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


def _has_counterpart(cut: str, rest: str, source: str, target: Language, *, is_last: bool) -> bool:
    """Whether the source may have an opening or an ending that the cut-off part translates."""
    if not _can_be_whole(rest, source) or len(_LINES(rest)) < len(_LINES(source)):
        return True
    whole = rest + cut if is_last else cut + rest
    if len(_COLON.findall(rest)) < len(_COLON.findall(source)) <= len(_COLON.findall(whole)):
        return True
    if _mentions(cut) and speaks_of_translating(whole, source):
        return False
    edges = accumulate(map(size, clauses(source)[:: -1 if is_last else 1][:-1]))
    is_alike = any(edge / _LARGEST_RATIO < size(cut) < edge * _LARGEST_RATIO + 15 for edge in edges)
    return has_more_clauses(source, rest) and is_alike and not other_language(cut, target)


def _without_preamble(text: str, source: str, target: Language) -> str:
    ends = [found.end() for found in _PAUSE.finditer(text[:250])]
    start = 0
    for end in ends[:3]:
        opening, rest = text[start:end], text[end:]
        if opening.startswith(("{", "[{")):
            break
        if not _is_preamble(opening, text[start:], source, target):
            if "\n" in opening and _ASSENT.match(opening):
                continue
            break
        if _has_counterpart(opening, rest, source, target, is_last=False):
            break
        start = end
    return text[start:]


def _is_preamble(opening: str, text: str, source: str, target: Language) -> bool:
    """Whether the opening of a text only announces a translation, and so translates nothing."""
    label = opening.replace(source, "").strip("*_#:： \n").casefold()
    # In a translation into English, "Here is the plan:" may be just that.
    if label in target.names or (_ASSENT.match(opening) and target.code != "en"):
        return True
    if not (_mentions(label) and speaks_of_translating(text, source)):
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


def speaks_of_translating(text: str, source: str) -> bool:
    """Whether it does so more often than its source."""
    return _mentions(text) > _mentions(source)


@lru_cache(256)
def _mentions(text: str) -> int:
    return len(_MENTIONS.findall(text.casefold()))


def _without_notes(text: str, source: str, target: Language) -> str:
    lines = text.split("\n")
    starts = [at for at in range(1, len(lines)) if _NOTE(lines[at])][:10]
    options = ["\n".join(lines[:at]).rstrip() for at in starts]
    if found := _NOTE_IN_BRACKETS.search(text):
        options.append(text[: found.start()])
    for before in (option for option in options if not option.endswith(":")):
        if not _has_counterpart(text[len(before) :], before, source, target, is_last=True):
            return before
    return text
