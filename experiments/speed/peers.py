"""The default preset, `consensus`, sampling, the attack and the glossary, each beside a peer.

Each line is one run of ours and one of the peer, one after the other on an idle machine. The lines
against the last release time the whole command, from its start to its exit, with the models on
disk. "Once loaded" leaves out the time that each release takes for the first segment alone.
"""

from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from experiments.corpora import Corpus
from experiments.measuring import RELEASE, Cost, last_release, run_module
from experiments.reporting import table, write_results

Command = Callable[[int], Sequence[object]]
"""Gives the arguments of a run on so many segments."""


def light(arguments: Namespace, name: str, segments: int) -> list[object]:
    corpus = Corpus.open(arguments.data, name, segments)
    return [*corpus.translate_command(arguments.work / "peers"), "--preset", "light"]


def both_releases(command: Command, segments: int, old: Path) -> list[Cost]:
    arguments = [*command(segments), "--overwrite"]
    return [run_module("ga_mt", *arguments, package=package) for package in (old, None)]


def against_the_release(arguments: Namespace) -> str:
    cases: dict[str, tuple[Command, int]] = {
        "`light`, WMT22 en-de sentences": (partial(light, arguments, "wmt22-en-de"), 100),
        "`light`, WMT24 en-cs paragraphs": (partial(light, arguments, "wmt24-en-cs"), 40),
    }
    old, rows = last_release(arguments.work), []
    both_releases(partial(light, arguments, "wmt22-en-de"), 1, old)  # This fills the caches.
    for name, (command, segments) in cases.items():
        starts, (theirs, ours) = (both_releases(command, n, old) for n in (1, segments))
        loaded = (theirs.seconds - starts[0].seconds) / (ours.seconds - starts[1].seconds)
        memory = (cost.peak_megabytes / 1000 for cost in (theirs, ours))
        ratio = theirs.seconds / ours.seconds
        rows.append([name, segments, theirs.seconds, ours.seconds, ratio, loaded, *memory])
    headers = ["", "segments", f"{RELEASE}, s", "now, s", "times as fast", "once loaded"]
    return table([*headers, f"{RELEASE}, peak GB", "now, peak GB"], rows, 1)


def measure(arguments: Namespace) -> None:
    write_results(__file__, __doc__, against_the_release(arguments))
