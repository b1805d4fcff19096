"""The user's dictionaries and wordlists."""

from collections.abc import Sequence

from ga_mt.errors import InputError
from ga_mt.text.decoding import read_lines
from ga_mt.text.words import split_words


class Lexicon:
    def __init__(self, dictionaries: Sequence[str] = (), wordlists: Sequence[str] = ()) -> None:
        self._entries: dict[str, list[str]] = {}
        for path in dictionaries:
            for number, line in enumerate(read_lines(path), 1):
                fields = [field.strip() for field in line.split("\t")]
                if len(fields) >= 2 and all(fields[:2]):
                    self._entries.setdefault(fields[0].casefold(), []).append(fields[1])
                elif line.strip():
                    raise InputError(f"{path}, line {number}: expected a word, a tab and a word")
        words = (line.strip() for path in wordlists for line in read_lines(path))
        self.wordlist = tuple(dict.fromkeys(filter(None, words)))

    def translations(self, source: str) -> list[str]:
        keys = (word.strip().casefold() for word in split_words(source))
        return list(dict.fromkeys(found for key in keys for found in self._entries.get(key, ())))
