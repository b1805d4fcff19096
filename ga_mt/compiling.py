"""Compile a loop with Numba, and keep the result on disk where that is possible."""

from typing import Any

from numba import njit


def compiled(function: Any, **options: Any) -> Any:
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # There is no folder for its cache, as in a read-only container.
        return njit(**options)(function)
