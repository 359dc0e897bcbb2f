"""How the recognizers compile their hot loops. Importing this imports Numba, which is slow."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(
    signature: Any = None, **options: Any
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`numba.njit` that releases the GIL and caches its machine code.

    The cache notices a change to the kernel's own file only, not to a file that it calls into.
    """

    def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
        try:
            return numba.njit(signature, cache=True, nogil=True, **options)(function)
        except RuntimeError:  # no folder is writable
            return numba.njit(signature, nogil=True, **options)(function)

    return compiled
