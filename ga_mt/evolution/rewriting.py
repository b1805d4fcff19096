"""Let fusion and post-editing take turns at a segment's best text, as a whole.

The floor, the checker and the rules for rewordings measure a text by the candidates, and would
refuse what is new in it. So the guards and the fitness alone judge these few texts.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from itertools import cycle, islice

from ga_mt.constraints.pool import Pool
from ga_mt.evolution import fusion
from ga_mt.evolution.context import Context
from ga_mt.evolution.fitness import Fitness
from ga_mt.evolution.loop import Scored
from ga_mt.evolution.operators import Operators
from ga_mt.metrics.registry import MetricSpec

_LEAST_GAIN = 0.04
"""For each unit of the QE terms' weight. With less, a bad model wins by the estimate's noise."""


async def rewrites(
    best: Scored,
    mates: Sequence[str],
    pool: Pool,
    weights: Mapping[MetricSpec, float],
    operators: Operators,
    context: Context,
) -> AsyncIterator[tuple[str, Scored | None]]:
    """For each new text that is scored, yield its operator, and the text if it is the new best.

    `mates` are the other parents for fusion, the best first.
    """
    fitness = Fitness(context.models.scorer, weights, None, (), pool.penalty)
    fitness.guard = guard = pool.guard_from(best.text)
    if not guard(best.text):
        return  # The source has no words.
    weight = sum(weights[spec] for spec in context.models.estimators)
    least = max(operators.settings.least_gain, _LEAST_GAIN * weight)
    seen, mates = {best.text, *pool.candidates}, [text for text in mates if text != best.text]
    names = [name for name in operators.with_llm if mates or name != "fusion"]
    for turn, name in enumerate(islice(cycle(names), operators.settings.llm_calls)):
        text = str(
            await fusion.cross(best.text, mates[turn // len(names) % len(mates)], context)
            if name == "fusion"
            else await operators.mutate(name, best.text, context)
        )
        for _, correct in pool.corrections if text != best.text else ():
            text = correct(text)
        if text not in seen:
            seen.add(text)
            [score] = await fitness.evaluate([text])
            if wins := score > best.fitness + least:
                best = Scored(text, score)
            yield name, best if wins else None
