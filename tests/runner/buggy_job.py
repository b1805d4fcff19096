"""A job with bugs. As a script, it writes each one's traceback to a file."""

import sys
import traceback
from pathlib import Path

import pytest

import ga_mt
from ga_mt.inference.requests import Request
from ga_mt.inference.stages import ModelSpec
from ga_mt.languages import LanguagePair
from ga_mt.runner.job import Job
from ga_mt.runner.run import RunOptions, run_job
from ga_mt.segment import Segment


class Divider:
    def __init__(self, name, loader):
        self.one = 1 / (not Path("break loading").exists())

    def reciprocals(self, numbers):
        return [self.one / number for number in numbers]


class Buggy(Job):
    """It divides by zero on the fourth segment, in the place that the source names."""

    command = "buggy"

    @property
    def models(self):
        return [ModelSpec("divider", "none", "toy", Divider, is_served=True)]

    async def run(self, segment, models):
        if segment.source == "model":
            request = Request("divider", "reciprocals", (3 - segment.index,))
            return {"value": (await models.ask(request))[0]}
        return {"value": 1 / (3 - segment.index)}


def run_buggy(place, **settings):
    job = Buggy(languages=LanguagePair.parse("en-de"), settings=ga_mt.Settings(**settings))
    with run_job(job, [Segment(at, place) for at in range(4)], RunOptions(Path(place))):
        pass


if __name__ == "__main__":
    for place in ("search", "model", "loading"):
        if place == "loading":
            Path("break loading").touch()
        with pytest.raises(ZeroDivisionError) as raised:
            run_buggy(place, ray=sys.argv[1], in_flight=1, workers=1)
        Path(f"{place}.txt").write_text("".join(traceback.format_exception(raised.value)))
