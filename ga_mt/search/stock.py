"""The words that a segment's mutations can draw on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from ga_mt.text.words import split_words


@dataclass(frozen=True)
class WordStock:
    from_candidates: Sequence[str] = ()
    from_dictionary: Sequence[str] = ()
    from_wordlist: Sequence[str] = ()

    def draw_uniformly(self) -> str:
        """Every word is as likely as any other, so a long wordlist drowns the rest."""
        at = random.randrange(sum(map(len, self._pools())))
        for pool in self._pools():
            if at < len(pool):
                break
            at -= len(pool)
        return pool[at]

    def draw_by_pool(self) -> str:
        """Every source of words is as likely as any other."""
        return random.choice(random.choice([pool for pool in self._pools() if pool]))

    def _pools(self) -> tuple[Sequence[str], ...]:
        return self.from_candidates, self.from_dictionary, self.from_wordlist


def words_of(texts: Sequence[str]) -> list[str]:
    """Distinct bare words, in an order that no hash decides."""
    return list(dict.fromkeys(word.strip() for text in texts for word in split_words(text)))
