"""What a model is asked to translate, and the words in which a chat model is asked."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ga_mt.languages import LanguagePair
from ga_mt.segment import DictionaryMatch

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


@dataclass(frozen=True)
class Source:
    text: str
    seed: int = 0
    context: tuple[str, ...] = ()
    """The source segments before it in its document."""
    terms: tuple[DictionaryMatch, ...] = ()
    """With these, a few candidates are written that have them."""


def fill(template: str, languages: LanguagePair, values: Mapping[str, str]) -> str:
    """In one pass, and not by `str.format`: braces in a prompt or a source are text."""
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
