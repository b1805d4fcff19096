"""What the package knows of one language, behind one interface.

A language's facts are the fields of `Rules`, which a table `[CODE]` in any file of `data/` sets.
Grammar that takes code goes in a module `CODE.py` beside this one, whose subclass of `Rules`
overrides the methods. Both are optional, and neither has to be registered.
"""

from __future__ import annotations

import tomllib
from collections.abc import Awaitable, Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ga_mt.text.words import Phrase, Words

FOLDER = Path(__file__).parent
Bits = Callable[[Sequence["Phrase"]], Awaitable[list[float]]]
"""Asks a language model for the surprisal of each phrase where it stands."""
Options = list[tuple[float, "Phrase"]]
"""Ways to write a phrase into a text, each with a penalty in bits."""
Placings = list[tuple["Phrase", str]]
"""Old words in their places, each with the form of a new phrase that may replace them."""


@dataclass(frozen=True)
class Rules:
    """In a TOML file, a tuple of words is one string, with white space between the words."""

    # These describe how the language is written.
    uses_spaces: bool = True
    has_two_scripts: bool = False
    has_usual_region: bool = True
    """If not, a prompt names even the likeliest region, as in `Portuguese (Brazil)`."""
    capitalises_nouns: bool = False
    initials: dict[str, str] = field(default_factory=dict, compare=False)
    """The letters that have another capital than Unicode's usual one."""
    has_dotted_ordinals: bool = False
    quotation_marks: str = ""
    """The opening and the closing mark, if there is one convention with no space inside them."""
    has_comma_after_quotation: bool = False

    # These describe its words, so that a term can be found and written in any form.
    simplemma_code: str = ""
    wordfreq_code: str = ""
    """These two are needed only if the library knows the language by another code."""
    makes_compounds: bool = False
    is_agglutinative: bool = False
    endings: tuple[str, ...] = ()
    """Each is a regular expression for all the forms of one ending of an agglutinative noun."""
    article_by_sound: tuple[str, ...] = ()
    """The article's forms before a consonant and before a vowel."""
    has_attached_prefixes: bool = False
    is_head_first: bool = False
    """A noun phrase's first word takes the ending, as in `pommes de terre`."""
    has_agreement: bool = True
    has_plural_in_s: bool = False
    verb_endings: tuple[str, ...] = ()
    """A word with one of these is inflected, but is no plural."""
    articles: tuple[str, ...] = ()
    """Groups such as `du/de_la`, whose words differ only in agreement. `_` is a space."""

    # These are regular expressions for forms of which a paragraph should have only one of a pair.
    familiar_address: str = ""
    formal_address: str = ""
    ambiguous_address: str = ""
    """Forms that are either formal or of the third person."""
    plain_style: str = ""
    polite_style: str = ""
    male_speaker: str = ""
    female_speaker: str = ""

    # An attack makes and labels its errors with these.
    negations: tuple[str, ...] = ()
    """The first one is the word that an attack adds or drops."""
    negating_prefix: str = ""
    idioms_before_negation: tuple[str, ...] = ()
    idioms_after_negation: tuple[str, ...] = ()
    """Beside one of these words a negation is never dropped: `or not`, `not only`."""
    antonyms: tuple[str, ...] = ()
    """Pairs of lemmas such as `good/bad`, of which either can take the other's place."""
    hedges: tuple[str, ...] = ()
    """The beginnings of attributes that add no claim, and so are no error when they are added."""
    adjective_endings: tuple[str, ...] = ()
    adjunct_prepositions: tuple[str, ...] = ()
    """Each opens a phrase that a sentence can lose and stay grammatical."""
    before_nouns: tuple[str, ...] = ()
    before_attributes: tuple[str, ...] = ()
    """These two list the words that show a noun or an attribute to follow."""

    def article_fits(self, new: Phrase) -> bool:
        """Whether the article before an edit still suits the word that now follows it."""
        return True

    def without_negation(self, word: str) -> str | None:
        """Return what is left of a negation when it is dropped, or None for any other word."""
        return "" if word in self.negations[:1] else None

    def gaps_for_negation(self, gaps: Sequence[Phrase]) -> list[Phrase] | None:
        """Return the gaps where a negation can stand, or None to let a language model choose."""
        return None

    def separable_particle(self, verb: str) -> str:
        """Return the part of a verb that may stand apart from it, as `an` of `anlegen` does."""
        return ""

    def ends_in_particle(self, rest: str, particle: str) -> bool:
        """Whether the text after a verb has that verb's separated particle."""
        return False

    def as_modifier(self, noun: str, old: Phrase) -> str:
        """Return the noun as it is written in place of a compound's first part."""
        return noun

    def fits_number(self, form: str, noun: str, replaced: str, *, is_plural: bool) -> bool | None:
        """Whether a form of a noun has the wanted number. None means that no rule tells."""
        return None

    def forms_in_place(self, phrase: str, old: Phrase) -> list[tuple[str, Phrase, str]] | None:
        """If a rule decides the forms that may replace the old words, return each of them with its
        place and with what is written there. Otherwise any known form may, and this is None."""
        return None

    def whole_words(self, words: Words, edges: Container[int]) -> Words:
        """Join the characters that make one word, but never at one of these offsets."""
        return words

    def with_ending(self, phrase: str, old: Phrase, stems: Sequence[str]) -> Placings | None:
        """Do the work of `endings.with_ending` by rule, or return None to leave it to the data."""
        return None

    async def with_agreement(
        self, options: Options, phrase: str, old: Phrase, new: Phrase, bits: Bits, is_plural: bool
    ) -> Options | None:
        """Make the words around a phrase agree with it, or return None to let a language model
        choose them one by one. `new` is the listed `phrase`, written in the old words' place."""
        return None


@cache
def all_facts() -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for path in sorted(FOLDER.glob("data/*.toml")):
        for code, facts in tomllib.loads(path.read_text("utf-8")).items():
            found.setdefault(code, {}).update(facts)
    return found


@cache
def rules_for(code: str) -> Rules:
    """Return the rules for an ISO 639 code. A language that is not described gets the defaults."""
    kind = Rules
    if (FOLDER / f"{code}.py").is_file():
        module = import_module(f"{__package__}.{code}")
        [kind] = (own for own in Rules.__subclasses__() if own.__module__ == module.__name__)
    facts = dict(all_facts().get(code, {}))
    for name, value in facts.items():
        if isinstance(getattr(kind, name, None), tuple):
            facts[name] = tuple(value.split())
    return kind(**facts)
