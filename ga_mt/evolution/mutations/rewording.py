"""Take over the wording that another candidate has in one place."""

from ga_mt.evolution.context import Context


def mutate(text: str, context: Context) -> list[str]:
    rewordings = context.rewordings(text)
    rewordings.offered_by(context.candidates)
    return [new for new, each in rewordings.by_text.items() if not rewordings.moves_an_end(each)]
