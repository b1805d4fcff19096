"""Run each method as a process of its own, once; what it did is kept in the work folder."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from experiments.corpora import Corpus
from experiments.measuring import Cost, run_module
from ga_mt.text.decoding import read_lines


@dataclass(frozen=True)
class Run:
    outputs: list[str]
    evaluations: float
    """Texts scored for a segment."""
    cost: Cost


class Runs:
    def __init__(self, corpus: Corpus, work: Path) -> None:
        self.corpus = corpus
        self._folder = work / "benchmark" / corpus.folder.name
        self._folder.mkdir(parents=True, exist_ok=True)

    def _once(self, name: str, run: Callable[[Path], tuple[Cost, int]]) -> Run:
        output = self._folder / re.sub(r"\W+", "-", name).strip("-")
        record = output.with_suffix(".json")
        if not record.exists():
            cost, evaluations = run(output)
            record.write_text(json.dumps([cost.seconds, cost.peak_megabytes, evaluations]))
        seconds, megabytes, evaluations = json.loads(record.read_text())
        lines = read_lines(output)
        return Run(lines, evaluations / len(lines), Cost(seconds, megabytes))

    def peer(self, module: str, *options: object) -> Run:
        systems = self.corpus.system_files

        def run(output: Path) -> tuple[Cost, int]:
            printed = output.with_suffix(".log")
            cost = run_module(
                f"{__package__}.peers.{module}", *options, output, *systems, log=printed
            )
            every_candidate = len(systems) * len(self.corpus.picked)
            return cost, int(printed.read_text()) if module == "fusion" else every_candidate

        return self._once(f"{module} {options}", run)

    def ours(self, flags: str = "") -> Run:
        corpus = self.corpus
        command = ["translate", "-s", corpus.source_file, "-l", corpus.languages, "--overwrite"]
        command += ["--preset", "consensus", "--candidates", *corpus.system_files, *flags.split()]

        def run(output: Path) -> tuple[Cost, int]:
            cost = run_module("ga_mt", *command, "-o", output)
            summary = json.loads(Path(f"{output}.run", "summary.json").read_text("utf-8"))
            return cost, summary["evaluations"]

        return self._once(f"ga-mt {flags}", run)
