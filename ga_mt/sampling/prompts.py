"""What a model is asked to translate, and how each family of models is told the language pair."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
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


def build_prompt(model: Pretrained, languages: LanguagePair, template: str | None) -> Prompt:
    if not model.network.config.is_encoder_decoder:
        return _chat(model, languages, template or CHAT_PROMPT)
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


def _chat(model: Pretrained, languages: LanguagePair, template: str) -> Prompt:
    tokenizer = model.tokenizer
    if not tokenizer.chat_template:
        raise ModelError(
            f"model {model.files.name}: neither an encoder-decoder nor a model with a chat template"
        )

    def encode(source: Source) -> list[int]:
        turn = {"role": "user", "content": request_for(template, languages, source)}
        return list(
            tokenizer.apply_chat_template(
                [turn], add_generation_prompt=True, enable_thinking=False, return_dict=False
            )
        )

    # A turn ends with the template's token, such as <end_of_turn>, which need not be `eos_token`.
    turns = [{"role": "user", "content": "question"}, {"role": "assistant", "content": "reply"}]
    ending = tokenizer.apply_chat_template(turns, tokenize=False).rpartition("reply")[2]
    added = tokenizer.added_tokens_decoder
    after = tokenizer(ending, add_special_tokens=False).input_ids
    ends = (token for token in after if token in added and added[token].content.strip())
    return Prompt(encode, next(ends, tokenizer.eos_token_id))
