"""Compile a loop with Numba, and keep the result on disk where that is possible."""

from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports its whole compiler and SciPy, which cached code never uses."""
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)


def compiled(function: Any, **options: Any) -> Any:
    loop = njit(**options)(function)
    with suppress(RuntimeError):  # There is no folder for its cache, as in a read-only container.
        loop._cache = _Cache(function)
    return loop
