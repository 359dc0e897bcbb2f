"""How emdata compiles its hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar

from recognizers import jit

F = TypeVar("F", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[F], F]:
    """A cached kernel that releases the GIL, and divides as NumPy does."""
    return jit.kernel(**{"error_model": "numpy", **options})
