"""Compiling hot loops. Importing this imports Numba, which is slow."""

import hashlib
import linecache
import re
import sys
from collections.abc import Callable
from typing import Any

import numba

_DIGESTS: dict[str, str] = {}  # of each module that has kernels


def kernel(signature: Any = None, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` that releases the GIL and caches its machine code.

    Numba caches beside the source or, where that is read-only, in the user's cache folder.
    That cache outlives an upgrade, and notices a change to the kernel's own file only. So the
    name that a kernel is cached under also has a digest of what its module imports.
    """

    def compiled(function: Callable[..., Any]) -> Any:
        function.__qualname__ += f"_{_digest(function.__module__)}"
        try:
            return numba.njit(signature, cache=True, nogil=True, **options)(function)
        except RuntimeError:  # no folder at all is writable
            return numba.njit(signature, nogil=True, **options)(function)

    return compiled


def _digest(module: str) -> str:
    """Of a module's name, its source, and what it imports from its package, through any kernels."""
    if module not in _DIGESTS:
        source, package = _source(module), module.partition(".")[0]
        imports = re.findall(rf"^from ({package}\.\S+) import", source, re.MULTILINE)
        parts = [module, source, *(_DIGESTS.get(name) or _source(name) for name in imports)]
        _DIGESTS[module] = hashlib.sha256("".join(parts).encode()).hexdigest()[:8]
    return _DIGESTS[module]


def _source(module: str) -> str:
    return "".join(linecache.getlines(str(sys.modules[module].__file__)))
