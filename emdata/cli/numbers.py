"""Whole numbers that are typed as 1e3."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import get_type_hints

_SCIENTIFIC = re.compile(r"(?i)[-+]?\d+(\.\d*)?e\+?\d{1,2}")


def in_digits(command: Callable[..., None], arguments: Sequence[str]) -> list[str]:
    """`arguments`, with such values of the command's whole-number options written out."""
    whole = (int, int | None, list[int] | None)
    hints = get_type_hints(command)
    flags = {f"--{name.replace('_', '-')}" for name, kind in hints.items() if kind in whole}
    words = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        flag, equals, value = word.rpartition("=")
        if (flag if equals else before) in flags and _SCIENTIFIC.fullmatch(value):
            word = f"{flag}{equals}{Decimal(value):f}"
        words.append(word)
    return words
