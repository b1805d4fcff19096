"""Each experiment's command line, and the `results.md` in which each part has a section."""

import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

_INSTRUCTION_SETS = ("avx512_bf16", "avx512_vnni", "avx2")


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="folder of test sets")
    parser.add_argument("--work", type=Path, default=Path("out"), help="for run folders")
    return parser


def run_parts(script: str, parser: argparse.ArgumentParser, parts: Sequence[str]) -> None:
    """A part is a module beside the `script`, with a function `measure(arguments)`."""
    parser.add_argument("--only", choices=parts, help="run this part, and keep the others' results")
    arguments = parser.parse_args()
    package = f"experiments.{Path(script).parent.name}"
    if arguments.only:
        importlib.import_module(f"{package}.{arguments.only}").measure(arguments)
        return
    # Each part gets a process of its own, so that one part's models do not count towards another's
    # memory, and a part that lacks its data or a package does not stop the rest.
    command = [sys.executable, "-m", package, *sys.argv[1:], "--only"]
    if failed := [part for part in parts if subprocess.call([*command, part])]:
        raise SystemExit(f"these parts failed, and keep their old results: {', '.join(failed)}")


def table(headers: Sequence[str], rows: Sequence[Sequence[object]], digits: int = 2) -> str:
    cells = [[f"{c:,.{digits}f}" if isinstance(c, float) else c for c in row] for row in rows]
    return tabulate(cells, headers, tablefmt="github", disable_numparse=True)


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    found = re.search(r"model name\s*: (.*)", text)
    # A virtual machine may give several generations of processor the same name.
    newest = next((f" with {flag}" for flag in _INSTRUCTION_SETS if flag in text.split()), "")
    return f"{os.cpu_count()} cores of {found[1] if found else platform.processor()}{newest}"


def _with_section(page: str, heading: str, body: str) -> str:
    """Replace the section under this second-level heading, or add it at the end."""
    sections = [s.strip() for s in re.split(r"^(?=## )", page, flags=re.MULTILINE) if s.strip()]
    by_heading = {section.partition("\n")[0]: section for section in sections}
    by_heading[heading] = f"{heading}\n\n{body}"
    return "\n\n".join(by_heading.values()) + "\n"


def write_results(script: str, method: str | None, *blocks: str, gpu: str | None = None) -> None:
    """Rewrite the section of the part whose file is `script`.

    `method` is the part's docstring: a title, then how the figures are made. Headings among the
    `blocks` start at the third level. Figures from a `gpu` get a section beside the CPU's.
    """
    folder, part = Path(script).parent, Path(script).stem
    path = folder / "results.md"
    title, _, how = (method or "").strip().partition("\n")
    command = f"python -m experiments.{folder.name} --data DATA --only {part}"
    hardware = f"one {gpu}" if gpu else _hardware()
    body = "\n\n".join([f"**{title}**", how.strip(), *blocks, f"`{command}`, on {hardware}."])
    heading = f"## {part} on a GPU" if gpu else f"## {part}"
    page = path.read_text("utf-8") if path.exists() else ""
    path.write_text(_with_section(page, heading, body), "utf-8")
    print(body)
