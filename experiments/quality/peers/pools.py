"""How every peer reads its systems and writes its output."""

from collections.abc import Callable, Sequence
from pathlib import Path


def combine(paths: Sequence[str], choose: Callable[[list[str]], str]) -> None:
    output, *systems = map(Path, paths)
    columns = [path.read_text("utf-8").removesuffix("\n").split("\n") for path in systems]
    lines = (f"{choose(list(pool))}\n" for pool in zip(*columns, strict=True))
    output.write_text("".join(lines), "utf-8")
