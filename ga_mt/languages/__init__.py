"""Language codes, in the spellings that test sets and models use, and each language's rules."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import langcodes

from ga_mt.errors import InputError
from ga_mt.languages.rules import Rules, rules_for

__all__ = ["Language", "LanguagePair", "Rules", "rules_for"]

_OTHER_SPELLINGS = {"pob": "pt-BR"}
_TAG = r"[a-z]{2,3}(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?"


@dataclass(frozen=True)
class Language:
    code: str
    """The shortest ISO 639 code: `de` for `deu_Latn`."""
    script: str
    region: str = field(default="", compare=False)
    tag: str = field(default="", compare=False)
    """The tag as it was typed. Only a translation model's prompt depends on it and the region."""

    @classmethod
    def parse(cls, tag: str) -> "Language":
        standard = _OTHER_SPELLINGS.get(tag.lower(), tag.replace("_", "-"))
        if not langcodes.tag_is_valid(standard):
            raise InputError(f"{tag!r} is not a language code; use one such as de or zh_CN")
        parsed = langcodes.Language.get(standard).prefer_macrolanguage()
        script = parsed.maximize().script or ""
        return cls(parsed.language or tag.lower(), script, parsed.territory or "", tag)

    @property
    def rules(self) -> Rules:
        return rules_for(self.code)

    @property
    def name(self) -> str:
        """The language's name in English."""
        name = langcodes.Language.get(self.code).display_name()
        return f"Traditional {name}" if (self.code, self.script) == ("zh", "Hant") else name

    @property
    def full_name(self) -> str:
        """The name for a prompt, with any script or region that makes a difference."""
        usual = langcodes.Language.get(self.code).maximize()
        details = []
        names_script = self.rules.has_two_scripts and self.has_one_script
        if self.code != "zh" and (self.script != usual.script or names_script):
            details.append(langcodes.Language.make(script=self.script).script_name())
        if self.region and (self.region != usual.territory or not self.rules.has_usual_region):
            details.append(langcodes.Language.make(territory=self.region).territory_name())
        return f"{self.name} ({', '.join(details)})" if details else self.name

    @cached_property
    def names(self) -> frozenset[str]:
        """The language's names in English and in the language itself, in lower case."""
        language = langcodes.Language.get(self.code)
        return frozenset(name.casefold() for name in (language.display_name(), language.autonym()))

    @property
    def has_one_script(self) -> bool:
        """Serbian is written in two, so its script counts only if the tag names it."""
        return not self.rules.has_two_scripts or self.script.lower() in self.tag.lower()

    @property
    def uses_spaces(self) -> bool:
        return self.rules.uses_spaces


@dataclass(frozen=True, slots=True)
class LanguagePair:
    source: Language
    target: Language

    @classmethod
    def parse(cls, pair: str) -> "LanguagePair":
        """Read `en-de`, `EN-DE`, `en-zh_CN`, `en-zh-CN` or `eng_Latn-deu_Latn`."""
        pair = str(pair).strip()
        cuts = [(pair[: m.start()], pair[m.end() :]) for m in re.finditer("[-_]", pair)]
        readings = [cut for cut in cuts if all(re.fullmatch(_TAG, tag, re.I) for tag in cut)]
        if len(readings) > 1:
            # In en-US-de, capitals mark the region; in en_us-de, the underscore does.
            by_case = [cut for cut in readings if cut[1][:2].islower()]
            by_dash = [cut for cut in readings if pair[len(cut[0])] == "-"]
            readings = by_dash if len(by_dash) == 1 else by_case
        if len(readings) != 1:
            raise InputError(f"cannot read {pair!r} as a language pair; write en-de or en-zh_CN")
        return cls(*(Language.parse(tag) for tag in readings[0]))

    @property
    def sides(self) -> tuple[Language, Language]:
        return self.source, self.target

    def __str__(self) -> str:
        return f"{self.source.code}-{self.target.code}"
