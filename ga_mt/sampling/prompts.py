"""How each family of models is told the language pair."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ga_mt.errors import ModelError
from ga_mt.languages import Language, LanguagePair
from ga_mt.models.loading import Pretrained
from ga_mt.sampling.language_tags import tag_for
from ga_mt.sampling.messages import CHAT_PROMPT, Source, request_for


@dataclass(frozen=True)
class Prompt:
    encode: Callable[[Source], list[int]]
    """The model's input."""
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
        tag: tokenizer.convert_tokens_to_ids(tag) for tag in tokenizer.additional_special_tokens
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
            tokenizer.apply_chat_template([turn], add_generation_prompt=True, enable_thinking=False)
        )

    # A turn ends with the template's token, such as <end_of_turn>, which need not be `eos_token`.
    turns = [{"role": "user", "content": "question"}, {"role": "assistant", "content": "reply"}]
    ending = tokenizer.apply_chat_template(turns, tokenize=False).rpartition("reply")[2]
    added = tokenizer.added_tokens_decoder
    after = tokenizer(ending, add_special_tokens=False).input_ids
    ends = (token for token in after if token in added and added[token].content.strip())
    return Prompt(encode, next(ends, tokenizer.eos_token_id))
