"""Each experiment's command line, and the `results.md` that it writes beside its code."""

import argparse
import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate


def parser_for(description: str | None, *, data: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("--data", type=Path, required=True, help="folder of test sets")
    parser.add_argument("--work", type=Path, default=Path("out"), help="for run folders")
    return parser


def table(headers: Sequence[str], rows: Sequence[Sequence[object]], digits: int = 2) -> str:
    cells = [[f"{c:,.{digits}f}" if isinstance(c, float) else c for c in row] for row in rows]
    return tabulate(cells, headers, tablefmt="github", disable_numparse=True)


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{os.cpu_count()} cores of {found[1] if found else platform.processor()}"


def write_results(
    script: str, method: str | None, *sections: str, data: bool = True, gpu: str | None = None
) -> None:
    """`method` is the script's docstring: a title, then how the figures are made."""
    folder = Path(script).parent
    title, _, body = (method or "").strip().partition("\n")
    command = f"python -m experiments.{folder.name}" + (" --data DATA" if data else "")
    hardware = f"one {gpu}" if gpu else _hardware()
    parts = [f"# {title.rstrip('.')}", body.strip(), *sections, f"`{command}`, on {hardware}."]
    text = "\n\n".join(parts) + "\n"
    (folder / ("results-gpu.md" if gpu else "results.md")).write_text(text, "utf-8")
    print(text)
