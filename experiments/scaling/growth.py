"""Do time and memory grow in proportion to a segment?

Each case is one segment under `consensus`, run whole and at a tenth of its size, in a process of
its own. The time leaves out start-up and the first call of compiled code; the memory is the whole
process's peak. The texts are synthetic, or joined from WMT21, and are read from
`DATA/../faults/growth/`.
"""

from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from experiments.reporting import table, write_results
from experiments.scaling.growth_cases import cost

CASES = {
    "c20000.jsonl.gz": "20,000 candidates",
    "dots8000.jsonl": "a run of 8,000 full stops",
    "zh30000.jsonl.gz": "30,000 characters of Chinese",
    "w3000.jsonl": "an attack on 3,000 words",
}


def measure(arguments: Namespace) -> None:
    folder = arguments.data.resolve().parent / "faults" / "growth"
    rows = []
    for name, case in CASES.items():
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            (tenth, _), (whole, peak) = fresh.map(cost, [folder / name] * 2, (10, 1))
        rows.append([case, tenth, whole, f"{whole / tenth:.1f}", f"{peak:,.0f}"])
    headers = ["", "a tenth (s)", "whole (s)", "ratio", "memory (MB)"]
    write_results(__file__, __doc__, table(headers, rows))
