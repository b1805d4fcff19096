"""Read lists of target words: a word a line, `;`-separated, or Hunspell's."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ga_mt.dictionaries.cells import read_plain_text, tidy
from ga_mt.dictionaries.index import CachedIndex, Index
from ga_mt.errors import InputError

# spylls is slow to import, so it is loaded only to parse a file.
if TYPE_CHECKING:
    from ga_mt.dictionaries.hunspell import Hunspell

_MORE_THAN_WORDS = re.compile(r'[^\S\n]|[;,"#]')
_COUNT_COLUMN = re.compile(r"(?<=\S)[\t;,] *\d+(?:[.,]\d+)?$")
_LONGEST_PHRASE = 200


class Wordlist(NamedTuple):
    files: tuple[Path, ...]
    words: list[str]
    load_hunspell: Callable[[], "Hunspell"] | None = None
    """Set where there are rules to make forms with. Parsing them is slow, so it is put off."""


def read_wordlist(path: str) -> Wordlist:
    stem = re.sub(r"\.(?:dic|aff)$", "", path)
    dic, aff = Path(f"{stem}.dic"), Path(f"{stem}.aff")
    if aff.is_file() and (stem != path or not Path(path).is_file()):
        load = cache(lambda: _read_hunspell(dic, aff))
        cached = CachedIndex((dic, aff), "words")
        index = cached.load() or cached.save(Index.of({"words": load().words()}))
        wordlist = Wordlist((dic, aff), index.get("words"), load)
    else:
        wordlist = Wordlist((Path(path),), _words(path, read_plain_text(path)))
    if not wordlist.words:
        raise InputError(f"{path}: the file holds no words")
    return wordlist


def _read_hunspell(dic: Path, aff: Path) -> "Hunspell":
    from ga_mt.dictionaries.hunspell import Hunspell

    return Hunspell.read(dic, aff)


def _words(path: str, text: str) -> list[str]:
    lines = text.split("\n")
    if lines[0].strip().isdecimal() and (path.endswith(".dic") or "/" in text):
        from ga_mt.dictionaries.hunspell import Hunspell

        return Hunspell.without_rules(Path(path), lines).words()
    if not _MORE_THAN_WORDS.search(text):
        return text.split()
    filled = [line for line in lines if line.strip()]
    # In a list of frequencies every line ends in a number; elsewhere `Formel 1` is a phrase.
    counted = len(filled) > 1 and all(re.search(r"\S \d+\s*$", line) for line in filled)
    separators = "[;,]" if len(filled) == 1 and ";" not in text else ";"
    words = []
    for number, line in enumerate(map(str.strip, lines), 1):
        if re.match(r"#+(?: |$)", line):
            continue
        line = line.rsplit(" ", 1)[0] if counted else _COUNT_COLUMN.sub("", line)
        for item in map(str.strip, re.split(separators, line)):
            if "\t" in item or len(item) > _LONGEST_PHRASE:
                raise InputError(
                    f"{path}, line {number}: expected one word a line, or words with semicolons "
                    "between them; pairs of words are a --dictionary"
                )
            words.append(tidy(re.sub(r'^"(.*)"$', r"\1", item.rstrip(","))))
    return list(filter(None, words))
