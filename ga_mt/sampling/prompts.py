"""How each family of models is told the language pair."""

from collections.abc import Callable
from dataclasses import dataclass

import langcodes

from ga_mt.errors import ModelError
from ga_mt.languages import Language, LanguagePair
from ga_mt.models.loading import Pretrained

CHAT_PROMPT = (
    "Translate this text from {source_language} to {target_language}. "
    "Answer with the translation only.\n\n{source}"
)


@dataclass(frozen=True)
class Prompt:
    encode: Callable[[str], list[int]]
    """From a source text to the model's input."""
    forced: tuple[int, ...] = ()
    """Tokens that the output must start with, such as a language tag."""


def build_prompt(model: Pretrained, languages: LanguagePair, template: str | None) -> Prompt:
    if not model.network.config.is_encoder_decoder:
        return _chat(model, languages, template or CHAT_PROMPT)
    family = type(model.tokenizer).__name__
    if family.startswith("Nllb"):
        return _nllb(model, languages)
    if family.startswith("M2M100"):
        return _m2m100(model, languages)
    if family.startswith("Marian"):
        template = template or _marian_template(model, languages)
    elif "t5" in model.network.config.model_type:
        template = template or _t5_template(model, languages)
    elif template is None:
        raise ModelError(
            f"model {model.files.name}: not a Marian, NLLB, M2M100, T5 or chat model; "
            "say what its input looks like with --prompt"
        )
    return Prompt(lambda source: _ids(model, _fill(template, languages, source)))


def _ids(model: Pretrained, text: str) -> list[int]:
    return list(model.tokenizer(text, verbose=False)["input_ids"])


def _fill(template: str, languages: LanguagePair, source: str) -> str:
    # Not str.format: braces in a prompt or a source are text.
    template = template.replace("{source_language}", languages.source.name)
    return template.replace("{target_language}", languages.target.name).replace("{source}", source)


def _tag_for(model: Pretrained, language: Language, tags: list[str]) -> str:
    """An unknown tag would silently become <unk>, so pick one that the model lists."""
    parsed = {
        tag: Language.parse(bare)
        for tag in tags
        if langcodes.tag_is_valid(bare := tag.strip("<>_").replace("_", "-"))
    }
    matches = [tag for tag, known in parsed.items() if known == language]
    if not matches:
        raise ModelError(f"model {model.files.name} has no language tag for {language.name}")
    return matches[0]


def _nllb(model: Pretrained, languages: LanguagePair) -> Prompt:
    tags = model.tokenizer.additional_special_tokens
    model.tokenizer.src_lang = _tag_for(model, languages.source, tags)
    model.tokenizer.tgt_lang = _tag_for(model, languages.target, tags)
    target = model.tokenizer.convert_tokens_to_ids(model.tokenizer.tgt_lang)
    return Prompt(lambda source: _ids(model, source), (target,))


def _m2m100(model: Pretrained, languages: LanguagePair) -> Prompt:
    tags = list(model.tokenizer.lang_code_to_id)
    model.tokenizer.src_lang = _tag_for(model, languages.source, tags)
    model.tokenizer.tgt_lang = _tag_for(model, languages.target, tags)
    target = model.tokenizer.get_lang_id(model.tokenizer.tgt_lang)
    return Prompt(lambda source: _ids(model, source), (target,))


def _marian_template(model: Pretrained, languages: LanguagePair) -> str:
    tags = [piece for piece in model.tokenizer.get_vocab() if piece[:2] + piece[-2:] == ">><<"]
    return f"{_tag_for(model, languages.target, tags)} {{source}}" if tags else "{source}"


def _t5_template(model: Pretrained, languages: LanguagePair) -> str:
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

    def encode(source: str) -> list[int]:
        turn = {"role": "user", "content": _fill(template, languages, source)}
        return list(
            tokenizer.apply_chat_template([turn], add_generation_prompt=True, enable_thinking=False)
        )

    return Prompt(encode)
