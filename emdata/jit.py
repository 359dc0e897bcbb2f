"""How emdata compiles its hot loops."""

import hashlib
import linecache
import re
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])

_DIGESTS: dict[str, str] = {}  # of each module that has kernels


def kernel(**options: Any) -> Callable[[F], F]:
    """`numba.njit` that releases the GIL, divides as NumPy does, and caches its machine code.

    Numba caches beside the source or, where that is read-only, in the user's cache folder.
    That cache outlives an upgrade, and notices a change to the kernel's own file only. So the
    name that a kernel is cached under also has a digest of what its module imports.
    """
    options = {"nogil": True, "error_model": "numpy", **options}

    def compile_lazily(function: F) -> F:
        function.__qualname__ += f"_{_digest(function.__module__)}"
        try:
            compiled: Any = numba.njit(cache=True, **options)(function)
        except RuntimeError:  # no folder at all is writable
            compiled = numba.njit(**options)(function)
        return compiled

    return compile_lazily


def _digest(module: str) -> str:
    """Of a module and those of its package that it imports from, going on through any kernels."""
    if module not in _DIGESTS:
        source, package = _source(module), module.partition(".")[0]
        imports = re.findall(rf"^from ({package}\.\S+) import", source, re.MULTILINE)
        parts = [source, *(_DIGESTS.get(name) or _source(name) for name in imports)]
        _DIGESTS[module] = hashlib.sha256("".join(parts).encode()).hexdigest()[:8]
    return _DIGESTS[module]


def _source(module: str) -> str:
    return "".join(linecache.getlines(str(sys.modules[module].__file__)))
