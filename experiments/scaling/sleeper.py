"""A plug-in that takes time and no CPU, as a model on a GPU would."""

import time

import ga_mt

SECONDS_PER_CALL = 0.1


@ga_mt.metric(higher_is_better=True, scale=1, needs=[])
def sleep(samples: list[dict[str, str]]) -> list[float]:
    time.sleep(SECONDS_PER_CALL)
    return [0.0] * len(samples)
