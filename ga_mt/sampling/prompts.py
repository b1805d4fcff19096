"""What a model is asked to translate, and how each family of models is told the language pair."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import langcodes
from langcodes.data_dicts import MACROLANGUAGES

from ga_mt.errors import InputError, ModelError, first_line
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
# People name a variety of Arabic by its region, and models by a code of its own.
_ARABIC = {"arz-EG", "acm-IQ", "ajp-JO", "apc-LB", "ary-MA", "apc-SY", "aeb-TN"}
_SAME_SCRIPT = {"Hang": "Kore"}
# The ways in which vocabularies spell a line break.
_LINE_BREAK = re.compile("\n|Ċ|<0x0A>")
# A server reads its chat template's tokens even inside a message, and does not say what they are.
TEMPLATE_TOKEN = re.compile(
    r"<(?=[|｜]|/?(?:s|[be]os|think|[a-z]+_\w+)>)|\[(?=/?(?:INST|SYSTEM_PROMPT|THINK)\])"
)
# No vocabulary has this private character, so it merges with no neighbour.
_BREAK = "\U0010fffd"
# Some chat templates state today's date.
_TODAY = datetime(2026, 1, 1)
_LISTED_LANGUAGE = re.compile(r"""["']([a-z]{2,3}(?:-\w+)*)["']\s*:""")


@dataclass(frozen=True)
class Source:
    text: str
    seed: int = 0
    context: tuple[str, ...] = ()
    """The source segments before it in its document."""
    terms: tuple[DictionaryMatch, ...] = ()
    """If there are terms, the model writes only a few candidates, which contain them."""
    instructions: str | None = None


def fill(template: str, languages: LanguagePair, values: Mapping[str, str]) -> str:
    """Fill in a template. `str.format` would fail on other braces in a prompt or a source."""
    source, target = (side.full_name for side in languages.sides)
    known = {"source_language": source, "target_language": target, **values}
    return re.sub(r"\{(\w+)\}", lambda found: known.get(found[1], found[0]), template)


def _filled_with(
    source: Source, template: str, languages: LanguagePair, escape: Callable[[str], str]
) -> str:
    """`escape` keeps the user's texts from being read as a model's tokens."""
    terms = {term.source or term.targets[0][0]: term.targets[0][0] for term in source.terms}
    values = {
        "source": source.text,
        "context": "\n".join(source.context),
        "terms": json.dumps(terms, ensure_ascii=False),
        "instructions": source.instructions or "",
    }
    return fill(template, languages, {name: escape(text) for name, text in values.items()})


@dataclass(frozen=True)
class Chat:
    """The messages that ask a chat model, local or served, for a translation."""

    model: str
    languages: LanguagePair
    template: str | None
    system: str | None
    escape: Callable[[str], str]
    codes: Sequence[str] = ()
    """The two languages' codes, for TranslateGemma, whose chat template words the request."""

    def __post_init__(self) -> None:
        if self.codes and (self.system or self.template not in (None, "{source}")):
            raise ModelError(f"model {self.model} takes no prompt or system prompt, only a source")

    @property
    def fields(self) -> dict[str, str]:
        return dict(zip(("source_lang_code", "target_lang_code"), self.codes, strict=False))

    def messages(self, source: Source) -> list[dict[str, Any]]:
        template = self.template or "{instructions}\n\n" * bool(source.instructions) + CHAT_PROMPT
        if source.terms:
            template = _TERMS + template
        if source.context and "{context}" not in template:
            template = _CONTEXT + template
        content: Any = _filled_with(source, template, self.languages, self.escape)
        if self.codes:
            content = [{"type": "text", **self.fields, "text": self.escape(source.text)}]
        system = {"role": "system", "content": fill(self.system or "", self.languages, {})}
        return [system] * bool(self.system) + [{"role": "user", "content": content}]


def special_tokens(tokenizer: Any) -> dict[str, int]:
    """`all_special_tokens` alone lists only those that have a role, such as padding."""
    added = {t.content: at for at, t in tokenizer.added_tokens_decoder.items() if t.special}
    return added | dict(zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True))


class _Speller:
    """Tokenises a prompt in which only the template may hold special tokens. A unigram model
    finds them even under `split_special_tokens`, so their names are broken up instead."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._names = [name for name in special_tokens(tokenizer) if len(name.strip()) > 1]

    def escape(self, text: str) -> str:
        for name in self._names:
            text = text.replace(name, name[0] + _BREAK + name[1:])
        return text

    def ids(self, text: str, *, bare: bool = False) -> list[int]:
        """A `bare` text gets no start or end token."""
        ids = self._tokenizer(text, add_special_tokens=not bare, verbose=False).input_ids
        if _BREAK in text:
            lead, both = (self._tokenizer.tokenize(part) for part in ("a", f"a{_BREAK}"))
            mark = self._tokenizer.convert_tokens_to_ids(both[len(lead) :])
            ids = map(ord, "".join(map(chr, ids)).replace("".join(map(chr, mark)), ""))
        return list(ids)

    def translation(self, text: str) -> list[int]:
        found = self._tokenizer(text_target=text, add_special_tokens=False, verbose=False)
        return list(found.input_ids)

    def encoder(self, template: str, languages: LanguagePair) -> Callable[[Source], list[int]]:
        return lambda source: self.ids(_filled_with(source, template, languages, self.escape))


def tag_for(language: Language, tags: Iterable[str]) -> str | None:
    """Choose the closest of a model's tags, such as `deu_Latn`, `de_DE`, `>>deu<<` or `<2de>`."""
    distances = {tag: _distance(language, tag.strip("<>_").removeprefix("2")) for tag in tags}
    ranked = [(distance, tag) for tag, distance in distances.items() if distance]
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
    if wanted.code == "ar" and f"{offered.code}-{wanted.region}" in _ARABIC:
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
    encode_translation: Callable[[str], list[int]]
    """Turns a translation into the tokens that the model would write, without the `end`."""
    end: int
    """The token that ends a translation."""
    forced: tuple[int, ...] = ()
    """Tokens that the output must start with, such as a language tag."""
    line_ends: frozenset[int] = frozenset()
    """Tokens with a line break, after which a model with no turns goes on to other text."""


def build_prompt(
    model: Pretrained, languages: LanguagePair, template: str | None, system: str | None = None
) -> Prompt:
    tokenizer, family = model.tokenizer, type(model.tokenizer).__name__
    if not model.network.config.is_encoder_decoder:
        if tokenizer.chat_template:
            return _chat(model, languages, template, system)
        return _raw(model, languages, template)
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
    speller, end = _Speller(tokenizer), tokenizer.eos_token_id
    return Prompt(speller.encoder(template, languages), speller.translation, end, forced)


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
    tokenizer, speller = model.tokenizer, _Speller(model.tokenizer)
    gap = " " if languages.target.uses_spaces and not template[-1].isspace() else ""

    def continuation(text: str) -> list[int]:
        # The line break takes any space that the tokeniser puts at the start of a text.
        return speller.ids(f"\n{gap}{text}", bare=True)[len(speller.ids("\n", bare=True)) :]

    marked = (token for piece, token in tokenizer.get_vocab().items() if _LINE_BREAK.search(piece))
    line_ends = frozenset(token for token in marked if "\n" in tokenizer.decode([token]))
    # Seed-X comes with a bare tokenizer.json, which names no end token.
    end = tokenizer.eos_token_id
    if end is None:
        end = model.network.config.get_text_config().eos_token_id
    return Prompt(speller.encoder(template, languages), continuation, end, (), line_ends)


def _chat(
    model: Pretrained, languages: LanguagePair, template: str | None, system: str | None
) -> Prompt:
    tokenizer, speller, name = model.tokenizer, _Speller(model.tokenizer), model.files.name
    codes = []
    if "source_lang_code" in (chat_template := tokenizer.get_chat_template()):
        listed = _LISTED_LANGUAGE.findall(chat_template)
        codes = [_tag_for(model, side, listed or [side.code]) for side in languages.sides]
    chat = Chat(name, languages, template, system, speller.escape, codes)

    def render(turns: list[dict[str, Any]], **options: bool) -> Any:
        try:
            return tokenizer.apply_chat_template(
                turns, tokenize=False, strftime_now=_TODAY.strftime, **options
            )
        except Exception as error:  # A template may raise anything, such as for a system prompt.
            raise ModelError(
                f"model {name}: its chat template fails: {first_line(error)}"
            ) from error

    def encode(source: Source) -> list[int]:
        text = render(chat.messages(source), add_generation_prompt=True, enable_thinking=False)
        return speller.ids(text, bare=True)

    turns = [*chat.messages(Source("question")), {"role": "assistant", "content": "reply"}]
    if system and render(turns) == render(turns[1:]):
        raise ModelError(f"model {name}: its chat template ignores a --system-prompt")
    # A turn ends with the template's token, such as <end_of_turn>, which need not be `eos_token`.
    ending = render(turns).rpartition("reply")[2]
    added = tokenizer.added_tokens_decoder
    after = speller.ids(ending, bare=True)
    ends = (token for token in after if token in added and added[token].content.strip())
    return Prompt(encode, speller.translation, next(ends, tokenizer.eos_token_id))


def quoted(text: object) -> str:
    """As JSON, in which nothing can pass for a token of a chat template."""
    written = json.dumps(text, ensure_ascii=False)
    return TEMPLATE_TOKEN.sub(lambda found: f"\\u{ord(found[0]):04x}", written)
