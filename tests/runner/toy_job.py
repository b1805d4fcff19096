"""A job of its own, with a first pass: each source's share of all the letters."""

import sys
import time
from pathlib import Path

from ga_mt import load_settings
from ga_mt.languages import LanguagePair
from ga_mt.runner.job import Job, SegmentWork
from ga_mt.runner.run import RunOptions, run_job
from ga_mt.segment import Segment


class CountLetters(SegmentWork):
    async def run(self, segment, models):
        Path(f"counted.{segment.index}").touch()
        return {"letters": len(segment.source)}


class ShareOfLetters(Job):
    command = "share"

    def first_pass(self):
        return lambda segments, ask, _: sum(r["letters"] for r in ask(CountLetters(), segments))

    async def run(self, segment, models):
        while segment.index >= 3 and Path("hold").exists():
            time.sleep(0.02)
        return {"share": len(segment.source) / self.first_pass_result}


if __name__ == "__main__":
    settings = load_settings("consensus", ray=sys.argv[1], in_flight=1)
    job = ShareOfLetters(languages=LanguagePair.parse("en-de"), settings=settings)
    with run_job(job, [Segment(at, "x" * at) for at in range(9)], RunOptions(Path("toy.run"))):
        pass
