"""The three ways in which the solver's functions are compiled.

None of them may allocate: callers hand in every array. That lets Numba leave out reference
counting (`_nrt=False`), which would otherwise cost more than the geometry.
"""

from typing import Any, TypeAlias

import numpy as np

from emdata.jit import kernel

Record: TypeAlias = Any
"""One element of a structured array. Inside a kernel it is a reference, with named fields."""

whole: Any = np.int64
"""Gives a constant or a 32-bit field the one integer type, so that a callee compiles only once."""

HUGE = 1e300
"""Stands for infinity, which the compiler is told never to expect."""

_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "fastmath": {"contract", "nnan", "nsz"}}

entry = kernel(**_OPTIONS)
"""For a function that Python calls."""

inner = kernel(**_OPTIONS, no_cpython_wrapper=True)
"""For a function that only other kernels may call. It compiles in half the time."""

inline = kernel(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)
"""Like `inner`, for a function that is small, or has one caller."""
