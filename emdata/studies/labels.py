"""An axis' values as text."""

from contextlib import suppress
from typing import Any

from emdata.wording import brief


def label(value: Any, joint: str = "+") -> str:
    """A value as tables show it, and as --only takes it."""
    if isinstance(value, list | tuple):
        return joint.join(map(label, value))
    return str(value).lower() if isinstance(value, bool) else brief(value)


def spelling(value: Any) -> str:
    """Equal for the ways to write one value, such as 10, 10.0 and "10"."""
    text = label(value).strip().lower()
    with suppress(ValueError):
        return text if text.isdecimal() else brief(float(text) + 0.0)
    return text
