"""A Hunspell `.dic` and `.aff`, parsed by spylls, and the forms that the suffix rules make.

spylls checks words but cannot list them. Prefix rules are left out: they negate or derive
(`un-`, `ne-`), which changes the meaning.
"""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from spylls.hunspell.data.aff import Aff
from spylls.hunspell.readers import read_aff, read_dic
from spylls.hunspell.readers.aff import Context
from spylls.hunspell.readers.file_reader import BaseReader

from ga_mt.errors import InputError, first_line
from ga_mt.text.decoding import read_bytes, read_lines

# Hunspell's names for encodings that Python knows by another.
_CODECS = {"microsoft-cp1251": "cp1251", "tis620-2533": "tis-620"}


def _codec(encoding: str) -> str:
    return codecs.lookup(_CODECS.get(encoding.lower(), encoding)).name


class _AffixReader(BaseReader):  # type: ignore[misc]
    def __init__(self, data: bytes) -> None:
        self._data = data
        super().__init__(io.StringIO(data.decode("latin-1"), newline=None))

    def reset_encoding(self, encoding: str) -> None:
        # Published affix files have comments, and some have flags, in another encoding.
        self.reset_io(io.StringIO(self._data.decode(_codec(encoding), "replace"), newline=None))


class Hunspell:
    def __init__(self, path: Path, lines: Sequence[str], rules: tuple[Aff, Context] | None) -> None:
        aff, context = rules or (Aff(), Context())
        if not lines or not re.match(r"\s*\d+(?:\s|$)", lines[0]):
            raise InputError(f"{path}, line 1: a Hunspell file starts with its number of words")
        # spylls would take a comment, which is indented or starts with #, for a word.
        entries = [(n, line.strip()) for n, line in enumerate(lines, 1) if line[:1].strip("# \t/")]
        try:
            words = read_dic(entries, aff=aff, context=context).words
        except (LookupError, ValueError, re.error) as error:
            raise InputError(f"{path}: it does not fit its .aff ({first_line(error)})") from error
        self._stems = [(stem, w.flags) for w in words if (stem := " ".join(w.stem.split()))]
        self._aff = aff
        self._unusable = {aff.ONLYINCOMPOUND, aff.FORBIDDENWORD, aff.CIRCUMFIX}

    @classmethod
    def read(cls, dic: Path, aff: Path) -> "Hunspell":
        if b"\0" in (data := read_bytes(aff)):
            raise InputError(f"{aff}, line 1: a NUL byte; Hunspell's files cannot be UTF-16")
        reader = _AffixReader(data)
        try:
            rules, context = read_aff(reader)
        except (LookupError, ValueError, TypeError, re.error) as error:
            cause = f"not a valid affix file ({first_line(error)})"
            raise InputError(f"{aff}, line {reader.line_no}: {cause}") from error
        return cls(dic, read_lines(dic, _codec(context.encoding)), (rules, context))

    def words(self) -> list[str]:
        """The stems that can stand alone."""
        bound = {self._aff.NEEDAFFIX, *self._unusable}
        return [stem for stem, flags in self._stems if bound.isdisjoint(flags)]

    def families(self) -> Iterator[tuple[str, list[str]]]:
        return ((stem, list(self._forms(stem, flags))) for stem, flags in self._stems)

    def _forms(self, stem: str, flags: set[str], depth: int = 2) -> Iterator[str]:
        """Hunspell lets one suffix follow another, and no more."""
        if not flags.isdisjoint(self._unusable):
            return
        if self._aff.NEEDAFFIX not in flags:
            yield stem
        for flag in sorted(flags) if depth else ():
            for rule in self._aff.SFX.get(flag, ()):
                fits = stem.endswith(rule.strip) and stem != rule.strip
                if fits and rule.cond_regexp.search(stem):
                    form = stem.removesuffix(rule.strip) + rule.add
                    yield from self._forms(form, rule.flags, depth - 1)
