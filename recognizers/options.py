"""Checking the options of a network. A bad one raises `ValueError`."""

import math
from collections.abc import Sequence


def check_count(name: str, value: object, least: int, most: int) -> int:
    """Refuse all but a whole number within the limits."""
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise ValueError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}")
    return value


def check_counts(name: str, values: object, most: int, like: tuple[int, ...] | None = None) -> None:
    """Refuse all but a whole number for each layer. `like` says how many layers there are."""
    counts = range(1, 9) if like is None else [len(like)]
    if not isinstance(values, tuple | list) or len(values) not in counts:
        count = "1 to 8" if like is None else len(like)
        raise ValueError(f"{name} must list {count} numbers, one for each layer, not {values!r}")
    for value in values:
        check_count(f"each of {name}", value, 1, most)


def check_number(name: str, value: object, below: float = math.inf) -> None:
    """Refuse all but a number from 0 up to the limit."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < below:
        limit = "" if below == math.inf else f" and under {below:g}"
        raise ValueError(f"{name} must be a number of at least 0{limit}, not {value!r}")


def check_choice(name: str, value: object, choices: Sequence[object] = (True, False)) -> None:
    """Refuse all but one of the choices."""
    if value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(str, choices))}, not {value!r}")
