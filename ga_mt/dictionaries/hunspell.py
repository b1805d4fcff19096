"""Read a Hunspell `.dic`, and make its words' forms with the suffix rules of its `.aff`.

Prefix rules are left out: they negate or derive (`un-`, `ne-`), which changes the meaning.
"""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ga_mt.errors import InputError

_CODECS = {"microsoft-cp1251": "cp1251", "tis620-2533": "tis-620"}
_NO_WORD_ALONE = ("NEEDAFFIX", "PSEUDOROOT")
_NO_WORD_AT_ALL = ("ONLYINCOMPOUND", "FORBIDDENWORD", "CIRCUMFIX")
_STEM = re.compile(r"((?:\\/|[^/\t])+?)(?:/(\S*).*|\t.*| +\w\w:.*| *)")
_CONDITION_PART = re.compile(r"\[(\^?)([^\]]+)\]|(.)")


class Suffix(NamedTuple):
    strip: str
    add: str
    flags: frozenset[str]
    condition: re.Pattern[str]


class Affixes:
    """With no lines, the rules of a `.dic` whose `.aff` is missing."""

    def __init__(self, path: str = "", lines: Iterable[str] = ()) -> None:
        self._flag_style = ""
        self._aliases: list[str] = []
        self._suffixes: defaultdict[str, list[Suffix]] = defaultdict(list)
        self._needs_affix: set[str] = set()
        self._unusable: set[str] = set()
        self._fitting: dict[tuple[str, str], list[Suffix]] = {}
        self._reach = 1
        for number, line in enumerate(lines, 1):
            match line.split():
                case ["FLAG", style, *_]:
                    self._flag_style = style
                case ["AF", flags, *_]:
                    self._aliases.append(flags)  # The first is their count; they start at 1.
                case [option, flag, *_] if option in _NO_WORD_ALONE:
                    self._needs_affix.add(flag)
                case [option, flag, *_] if option in _NO_WORD_AT_ALL:
                    self._unusable.add(flag)
                case ["SFX", _, "Y" | "N", count, *_] if count.isdigit():
                    pass
                case ["SFX", flag, strip, add, *rest]:
                    self._add_suffix(flag, strip, add, rest[0] if rest else ".")
                case ["SFX", *_]:
                    raise InputError(f"{path}, line {number}: this suffix rule is incomplete")

    def _add_suffix(self, flag: str, strip: str, add: str, condition: str) -> None:
        add, _, flags = add.partition("/")
        strip, add = ("" if part == "0" else part for part in (strip, add))
        parts = [
            f"[{negated}{re.escape(among)}]" if among else "." if one == "." else re.escape(one)
            for negated, among, one in _CONDITION_PART.findall(condition)
        ]
        self._reach = max(self._reach, len(parts), len(strip))
        pattern = re.compile("".join(parts) + "$")
        self._suffixes[flag].append(Suffix(strip, add, self.flags(flags), pattern))

    def flags(self, text: str) -> frozenset[str]:
        if text.isdecimal() and len(text) < 9 and int(text) < len(self._aliases):
            text = self._aliases[int(text)]
        if self._flag_style == "num":
            return frozenset(text.split(","))
        return frozenset(re.findall("..", text) if self._flag_style == "long" else text)

    def stands_alone(self, flags: frozenset[str]) -> bool:
        return flags.isdisjoint(self._needs_affix) and flags.isdisjoint(self._unusable)

    def forms(self, stem: str, flags: frozenset[str], depth: int = 2) -> Iterator[str]:
        """Hunspell lets one suffix follow another, and no more."""
        if not flags.isdisjoint(self._unusable):
            return
        if flags.isdisjoint(self._needs_affix):
            yield stem
        for flag in sorted(flags) if depth else ():
            for suffix in self._suffixes_for(flag, stem[-self._reach :]):
                if len(stem) > len(suffix.strip):
                    form = stem.removesuffix(suffix.strip) + suffix.add
                    yield from self.forms(form, suffix.flags, depth - 1) if suffix.flags else [form]

    def _suffixes_for(self, flag: str, ending: str) -> list[Suffix]:
        if (flag, ending) not in self._fitting:
            self._fitting[flag, ending] = [
                suffix
                for suffix in self._suffixes.get(flag, ())
                if ending.endswith(suffix.strip) and suffix.condition.search(ending)
            ]
        return self._fitting[flag, ending]


class Hunspell:
    def __init__(self, lines: Iterable[str], affixes: Affixes) -> None:
        """`lines` follow the count line. An indented one is a comment."""
        self._affixes = affixes
        self._stems: list[tuple[str, frozenset[str]]] = []
        flag_sets: dict[str, frozenset[str]] = {}
        for line in lines:
            if line[:1].strip("# \t") and (found := _STEM.fullmatch(line)):
                stem, flags = found.groups("")
                if flags not in flag_sets:
                    flag_sets[flags] = affixes.flags(flags)
                if stem := " ".join(stem.replace("\\/", "/").split()):
                    self._stems.append((stem, flag_sets[flags]))

    @classmethod
    def read(cls, dic: Path, aff: Path) -> "Hunspell":
        declared = re.search(rb"^(?:\xef\xbb\xbf)?SET[ \t]+([\w-]+)", _bytes(aff), re.M)
        encoding = declared[1].decode() if declared else "ISO8859-1"
        affixes = Affixes(str(aff), _lines(aff, encoding, aff))
        count, *lines = _lines(dic, encoding, aff)
        if not re.match(r"\s*\d+(?:\s|$)", count):
            raise InputError(f"{dic}, line 1: a Hunspell file starts with its number of words")
        return cls(lines, affixes)

    def words(self) -> list[str]:
        return [stem for stem, flags in self._stems if self._affixes.stands_alone(flags)]

    def families(self) -> Iterator[tuple[str, list[str]]]:
        for stem, flags in self._stems:
            yield stem, list(self._affixes.forms(stem, flags))


def _bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _lines(path: Path, encoding: str, aff: Path) -> list[str]:
    data, codec = _bytes(path), _CODECS.get(encoding.lower(), encoding)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        codec = "utf-16"
    elif data.startswith(codecs.BOM_UTF8):
        codec = "utf-8-sig"
    try:
        # Published affix files have comments, and some have flags, in another encoding.
        text = data.decode(codec, "replace" if path == aff else "strict")
    except LookupError:
        raise InputError(f"{aff}: SET names the unknown encoding {encoding}") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{path}, line {line}: not {encoding}, as {aff.name} says") from error
    return re.split(r"\r\n?|\n", text)
