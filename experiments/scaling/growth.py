"""Do time and memory grow in proportion to a segment?

Each case is one segment under `consensus`, run whole and at a tenth of its size, in a process of
its own. The time leaves out start-up and the first call of compiled code; the memory is the whole
process's peak. The many candidates are random crosses of the longest WMT21 line's translations, and
the long texts are joined from the lines of WMT21 en-de and WMT22 en-zh.
"""

from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from experiments.reporting import table, write_results
from experiments.scaling.growth_cases import CASES, cost


def measure(arguments: Namespace) -> None:
    rows = []
    for name in CASES:
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            (tenth, _), (whole, peak) = fresh.map(partial(cost, arguments.data, name), (10, 1))
        rows.append([name, tenth, whole, f"{whole / tenth:.1f}", f"{peak:,.0f}"])
    headers = ["", "a tenth (s)", "whole (s)", "ratio", "memory (MB)"]
    write_results(__file__, __doc__, table(headers, rows))
