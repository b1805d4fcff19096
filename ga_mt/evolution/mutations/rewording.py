"""Take over the wording that another candidate has in one place."""

from ga_mt.evolution.context import Context
from ga_mt.evolution.rewordings import Rewordings

_LONGEST_TEXT = 1000
"""In words. Only a text with no sentence ends is longer, and its cost would not be linear."""


def mutate(text: str, context: Context) -> list[str]:
    own = Rewordings(text)
    offered = own.offered_by(context.candidates) if len(own.words) <= _LONGEST_TEXT else []
    return [own.apply(rewording) for rewording in offered if not own.moves_an_end(rewording)]
