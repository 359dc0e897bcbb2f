"""Checks on the options of a step, with messages that serve the command line and Python alike."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, cast

from emdata.errors import EmdataError


def number(name: str, value: Any, low: float, high: float) -> float:
    """`value` as a float from `low` to `high`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not low <= cast(float, value) <= high
    ):
        raise EmdataError(f"--{name} must be a number from {low:g} to {high:g}, not {value!r}.")
    return float(value) + 0.0  # −0.0 becomes 0.0


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int from `low` to `high`. 1e3 is whole too."""
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise EmdataError(
            f"--{name} must be a whole number from {low:,} to {high:,}, not {value!r}."
        )
    return int(value)


def valid_seed(value: Any) -> int:
    """`value` as a seed."""
    return whole_number("seed", value, 0, 2**63 - 1)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    """`value` as one of `choices`, whatever its letter case or hyphens."""
    for option in choices:
        if str(value).lower().replace("-", "") == option.replace("-", ""):
            return option
    raise EmdataError(f"--{name} must be one of {', '.join(choices)}, not {value!r}.")
