"""The words that the published mutation draws on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from ga_mt.text.words import split_words


@dataclass(frozen=True)
class MutationVocabulary:
    from_candidates: Sequence[str] = ()
    from_dictionary: Sequence[str] = ()
    from_wordlist: Sequence[str] = ()

    def draw_uniformly(self) -> str:
        """Every word is as likely as any other, so a long wordlist drowns the rest."""
        at = random.randrange(sum(map(len, self._sources())))
        for words in self._sources():
            if at < len(words):
                break
            at -= len(words)
        return words[at]

    def _sources(self) -> tuple[Sequence[str], ...]:
        return self.from_candidates, self.from_dictionary, self.from_wordlist


def words_of(texts: Sequence[str]) -> list[str]:
    """Distinct bare words, in an order that no hash decides."""
    return list(dict.fromkeys(word.strip() for text in texts for word in split_words(text)))
