"""How emdata compiles its hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """`numba.njit` that releases the GIL, divides as NumPy does, and caches its machine code.

    Numba caches beside the source or, where that is read-only, in the user's cache folder.
    It notices a change to the kernel's own file only, not to a file that the kernel calls into.
    """
    options = {"nogil": True, "error_model": "numpy", **options}

    def compile_lazily(function: F) -> F:
        try:
            compiled: Any = numba.njit(cache=True, **options)(function)
        except RuntimeError:  # no folder at all is writable
            compiled = numba.njit(**options)(function)
        return compiled

    return compile_lazily
