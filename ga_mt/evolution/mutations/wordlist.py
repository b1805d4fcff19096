"""Put a random word of the wordlist in place of one of the text's words, or before it."""

from collections.abc import Sequence

from ga_mt.evolution.context import Context
from ga_mt.text.casing import fit_case
from ga_mt.text.words import splice, split_words

_REPLACING_CHANCE = 2 / 3


def mutate(text: str, context: Context) -> list[str]:
    return random_edits(text, context.wordlist, context)


def random_edits(text: str, phrases: Sequence[str], context: Context) -> list[str]:
    words, random, edited = split_words(text), context.random, []
    for _ in range(context.most_edits if phrases else 0):
        start = random.randrange(len(words))
        end = start + 1 if random.random() < _REPLACING_CHANCE else start
        phrase = fit_case(random.choice(phrases), words, start, end, context.languages.target.code)
        edited.append("".join(splice(words, start, end, phrase)))
    return edited
