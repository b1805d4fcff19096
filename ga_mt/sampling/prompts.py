"""What a model is asked to translate, and how each family of models is told the language pair."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import langcodes
from langcodes.data_dicts import MACROLANGUAGES

from ga_mt.errors import InputError, ModelError
from ga_mt.languages import Language, LanguagePair
from ga_mt.segment import DictionaryMatch

if TYPE_CHECKING:  # A served model's prompts must not wait for transformers to be imported.
    from ga_mt.models.loading import Pretrained

CANDIDATES_WITH_TERMS = 5
CHAT_PROMPT = (
    "Translate this text from {source_language} to {target_language}. "
    "Answer with the translation only.\n\n{source}"
)
_TERMS = "Translate these terms as given, in the form that the sentence needs: {terms}\n\n"
_CONTEXT = (
    "These lines come before the text in its document. They are context only; do not translate "
    "them.\n<context>\n{context}\n</context>\n\n"
)
# People name these varieties by a region, and models by a code of their own.
_VARIETIES = {
    ("ar", "EG"): "arz",
    ("ar", "IQ"): "acm",
    ("ar", "JO"): "ajp",
    ("ar", "LB"): "apc",
    ("ar", "MA"): "ary",
    ("ar", "SY"): "apc",
    ("ar", "TN"): "aeb",
}
_SAME_SCRIPT = {"Hang": "Kore"}
# The ways in which vocabularies spell a line break.
_LINE_BREAK = re.compile("\n|Ċ|<0x0A>")
_LISTED_LANGUAGE = re.compile(r"""["']([a-z]{2,3}(?:-\w+)*)["']\s*:""")


@dataclass(frozen=True)
class Source:
    text: str
    seed: int = 0
    context: tuple[str, ...] = ()
    """The source segments before it in its document."""
    terms: tuple[DictionaryMatch, ...] = ()
    """If there are terms, the model writes only a few candidates, which contain them."""


def fill(template: str, languages: LanguagePair, values: Mapping[str, str]) -> str:
    """Fill in a template. `str.format` would fail on other braces in a prompt or a source."""
    known = {
        "source_language": languages.source.full_name,
        "target_language": languages.target.full_name,
        **values,
    }
    return re.sub(r"\{(\w+)\}", lambda found: known.get(found[1], found[0]), template)


def request_for(template: str, languages: LanguagePair, source: Source) -> str:
    if source.terms:
        template = _TERMS + template
    if source.context and "{context}" not in template:
        template = _CONTEXT + template
    terms = {term.source or term.targets[0][0]: term.targets[0][0] for term in source.terms}
    values = {
        "source": source.text,
        "context": "\n".join(source.context),
        "terms": json.dumps(terms, ensure_ascii=False),
    }
    return fill(template, languages, values)


def tag_for(language: Language, tags: Iterable[str]) -> str | None:
    """Choose the closest of a model's tags, such as `deu_Latn`, `de_DE`, `>>deu<<` or `<2de>`."""
    ranked = [
        (distance, tag)
        for tag in tags
        if (distance := _distance(language, tag.strip("<>_").removeprefix("2"))) is not None
    ]
    return min(ranked)[1] if ranked else None


def _distance(wanted: Language, tag: str) -> tuple[int, int] | None:
    if tag.casefold() == wanted.tag.replace("-", "_").casefold():
        return 0, 0
    try:
        offered = Language.parse(tag)
    except InputError:
        return None
    if len({_SAME_SCRIPT.get(script, script) for script in (wanted.script, offered.script)}) > 1:
        return None
    if offered.code == _VARIETIES.get((wanted.code, wanted.region)):
        return 1, 0
    if offered.code == wanted.code:
        return 2, 0 if offered.region == wanted.region else 2 if offered.region else 1
    # A model may list one member of a macrolanguage: Southern Pashto for Pashto.
    is_member = MACROLANGUAGES.get(offered.code) == wanted.code
    if is_member or (wanted.code, offered.code) == ("nb", "no"):
        return 3, langcodes.tag_distance(wanted.code, offered.code)
    return None


@dataclass(frozen=True)
class Prompt:
    encode: Callable[[Source], list[int]]
    """Turns a source into the model's input tokens."""
    end: int
    """The token that ends a translation."""
    forced: tuple[int, ...] = ()
    """Tokens that the output must start with, such as a language tag."""
    line_ends: frozenset[int] = frozenset()
    """Tokens with a line break, after which a model with no turns goes on to other text."""
    continuation: Callable[[str], list[int]] | None = None
    """Turns a translation into tokens, if they differ from those of a text that stands alone."""


def build_prompt(model: Pretrained, languages: LanguagePair, template: str | None) -> Prompt:
    if not model.network.config.is_encoder_decoder:
        return (_chat if model.tokenizer.chat_template else _raw)(model, languages, template)
    tokenizer, family = model.tokenizer, type(model.tokenizer).__name__
    forced: tuple[int, ...] = ()
    if family.startswith(("Nllb", "M2M100")):
        template, forced = "{source}", (_set_languages(model, languages),)
    elif family.startswith("MBart50"):
        template, forced = template or "{source}", (_set_languages(model, languages),)
    elif family.startswith("Marian"):
        template = template or _tagged(model, languages, r">>\w+<<") or "{source}"
    elif "t5" in model.network.config.model_type:
        template = template or _tagged(model, languages, r"<2\w+>") or _t5(model, languages)
    elif template is None:
        raise ModelError(
            f"model {model.files.name}: not a Marian, NLLB, M2M100, mBART-50, T5 or chat model; "
            "say what its input looks like with --prompt"
        )

    def encode(source: Source) -> list[int]:
        return list(tokenizer(request_for(template, languages, source), verbose=False).input_ids)

    return Prompt(encode, tokenizer.eos_token_id, forced)


def _tag_for(model: Pretrained, language: Language, tags: Iterable[str]) -> str:
    """An unknown tag would silently become <unk>, so pick one that the model lists."""
    tag = tag_for(language, tags)
    if tag is None:
        raise ModelError(f"model {model.files.name} has no language tag for {language.full_name}")
    return tag


def _set_languages(model: Pretrained, languages: LanguagePair) -> int:
    """The tokeniser marks the source's language. Return the token of the target's."""
    tokenizer = model.tokenizer
    tags = getattr(tokenizer, "lang_code_to_id", None) or {
        tag: tokenizer.convert_tokens_to_ids(tag)
        for tag in tokenizer.all_special_tokens
        if not tag.startswith("<")
    }
    tokenizer.src_lang = _tag_for(model, languages.source, tags)
    tokenizer.tgt_lang = _tag_for(model, languages.target, tags)
    return int(tags[tokenizer.tgt_lang])


def _tagged(model: Pretrained, languages: LanguagePair, pattern: str) -> str | None:
    """Multilingual Marian models and MADLAD-400 read the target's tag before the source."""
    tags = list(filter(re.compile(pattern).fullmatch, model.tokenizer.get_vocab()))
    return f"{_tag_for(model, languages.target, tags)} {{source}}" if tags else None


def _t5(model: Pretrained, languages: LanguagePair) -> str:
    tasks = model.network.config.task_specific_params or {}
    wanted = f"translation_{languages.source.code}_to_{languages.target.code}"
    if wanted in tasks:
        return f"{tasks[wanted]['prefix']}{{source}}"
    pairs = [task.removeprefix("translation_") for task in tasks if "_to_" in task]
    if pairs:
        known = ", ".join(pair.replace("_to_", "-") for pair in pairs)
        raise ModelError(
            f"model {model.files.name} lists {known}, not {languages}; "
            "to ask it anyway, give a --prompt"
        )
    return "translate {source_language} to {target_language}: {source}"


def _raw(model: Pretrained, languages: LanguagePair, template: str | None) -> Prompt:
    """The model continues the user's prompt, to which nothing is added."""
    if template is None:
        raise ModelError(
            f"model {model.files.name} has no chat template; give the text that it is to continue "
            "with --prompt, such as '{source_language}: {source} {target_language}:'"
        )
    tokenizer = model.tokenizer

    def encode(source: Source) -> list[int]:
        values = {"source": source.text, "context": "\n".join(source.context)}
        return list(tokenizer(fill(template, languages, values), verbose=False).input_ids)

    def ids(text: str) -> list[int]:
        return list(tokenizer(text, add_special_tokens=False, verbose=False).input_ids)

    gap = " " if languages.target.uses_spaces and not template[-1].isspace() else ""

    def continuation(text: str) -> list[int]:
        # The line break takes any space that the tokeniser puts at the start of a text.
        return ids(f"\n{gap}{text}")[len(ids("\n")) :]

    marked = (token for piece, token in tokenizer.get_vocab().items() if _LINE_BREAK.search(piece))
    line_ends = frozenset(token for token in marked if "\n" in tokenizer.decode([token]))
    # Seed-X comes with a bare tokenizer.json, which names no end token.
    end = tokenizer.eos_token_id
    if end is None:
        end = model.network.config.get_text_config().eos_token_id
    return Prompt(encode, end, line_ends=line_ends, continuation=continuation)


def _content_for(
    model: Pretrained, languages: LanguagePair, template: str | None
) -> Callable[[Source], str | list[dict[str, str]]]:
    """What the user's turn holds. TranslateGemma's template words the request itself."""
    chat_template = model.tokenizer.get_chat_template()
    if "source_lang_code" not in chat_template:
        return partial(request_for, template or CHAT_PROMPT, languages)
    if template is not None:
        raise ModelError(f"model {model.files.name} takes no prompt: it would translate that too")
    listed = _LISTED_LANGUAGE.findall(chat_template)
    own, other = (_tag_for(model, side, listed or [side.code]) for side in languages.sides)
    codes = {"source_lang_code": own, "target_lang_code": other}
    return lambda source: [{"type": "text", **codes, "text": source.text}]


def _chat(model: Pretrained, languages: LanguagePair, template: str | None) -> Prompt:
    tokenizer, content = model.tokenizer, _content_for(model, languages, template)

    def encode(source: Source) -> list[int]:
        turn = {"role": "user", "content": content(source)}
        return list(
            tokenizer.apply_chat_template(
                [turn], add_generation_prompt=True, enable_thinking=False, return_dict=False
            )
        )

    # A turn ends with the template's token, such as <end_of_turn>, which need not be `eos_token`.
    question = {"role": "user", "content": content(Source("question"))}
    turns = [question, {"role": "assistant", "content": "reply"}]
    ending = tokenizer.apply_chat_template(turns, tokenize=False).rpartition("reply")[2]
    added = tokenizer.added_tokens_decoder
    after = tokenizer(ending, add_special_tokens=False).input_ids
    ends = (token for token in after if token in added and added[token].content.strip())
    return Prompt(encode, next(ends, tokenizer.eos_token_id))
