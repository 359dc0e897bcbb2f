"""How the recognizers compile their hot loops. Importing this imports Numba, which is slow."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from typing import Any

import numba


def kernel(
    signature: Any = None, **options: Any
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """`numba.njit` that releases the GIL and caches its machine code."""

    def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
        # Numba's cache outlives an upgrade, and notices a change to the kernel's own file only.
        function.__qualname__ += f"_{_digest_of_imports(function)}"
        try:
            return numba.njit(signature, cache=True, nogil=True, **options)(function)
        except RuntimeError:  # no folder is writable
            return numba.njit(signature, nogil=True, **options)(function)

    return compiled


def _digest_of_imports(function: Callable[..., Any]) -> str:
    """Of the modules of its own package that the function's module has taken functions from."""
    package = function.__module__.partition(".")[0]
    homes = {str(getattr(value, "__module__", "")) for value in function.__globals__.values()}
    own = sorted(home for home in homes if home.startswith(f"{package}."))
    sources = "".join(inspect.getsource(sys.modules[home]) for home in own)
    return hashlib.sha256(sources.encode()).hexdigest()[:8]
