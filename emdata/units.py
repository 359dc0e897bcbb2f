"""Frequencies and grids, as users type them and as solvers print them."""

import math
import re
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emdata.errors import EmdataError

SPEED_OF_LIGHT = 299_792_458.0
RCS_FLOOR_DBSM = -200.0
FREQUENCY_UNITS = {"hz": 1, "khz": 10**3, "mhz": 10**6, "ghz": 10**9, "thz": 10**12}
MAX_GRID_POINTS = 10_000_000
MAX_DEGREES = 720


def frequency_unit(unit: str) -> int:
    """The hertz in one `unit`, in any letter case."""
    try:
        return FREQUENCY_UNITS[unit.strip().lower()]
    except KeyError:
        raise EmdataError(
            f"{unit!r} is not a frequency unit. Use Hz, kHz, MHz, GHz or THz."
        ) from None


def parse_frequency(value: str | float) -> float:
    """Hertz from a number, or from text such as "3GHz", "150 MHz" or "3e9"."""
    number, unit = re.split(r"(?i)\s*([kmgt]?hz|)\Z", str(value).strip(), maxsplit=1)[:2]
    hertz = _number(number, f"{value!r} is not a frequency, such as 3GHz or 150MHz.")
    if hertz < 0:
        raise EmdataError(f"A frequency cannot be negative, as {value!r} is.")
    hertz *= frequency_unit(unit or "Hz")
    if not math.isfinite(hertz):
        raise EmdataError(f"{value!r} is too high for a frequency. Give one such as 3GHz.")
    return float(hertz)


def one_or_several(values: Any) -> list[Any]:
    """A flat list of Python values from None, one value, or any nesting of lists and arrays.

    An inner None or empty list stays, for the caller to refuse.
    """
    if isinstance(values, list | tuple):
        return [value for each in values for value in one_or_several(each) or [each]]
    return [] if values is None else np.ravel(values).tolist()


def parse_grid(grid: str | ArrayLike) -> NDArray[np.float64]:
    """Values from numbers, or from text: "90", "60,75,90", or "0:359:1" with the stop included."""
    problem = f"{grid!r} is not a grid. Give one value, a comma list, or start:stop:step."
    if not isinstance(grid, str):
        try:
            values = np.atleast_1d(np.asarray(grid, np.float64))
        except (TypeError, ValueError, OverflowError):
            raise EmdataError(problem) from None
        if values.ndim != 1 or not values.size or not np.isfinite(values).all():
            raise EmdataError(problem)
        return values
    if ":" not in grid:
        return np.array([float(_number(piece, problem)) for piece in grid.split(",")])
    if grid.count(":") != 2:
        raise EmdataError(problem)
    start, stop, step = (_number(piece, problem) for piece in grid.split(":"))
    if float(step) == 0 or (stop - start) / step < 0:
        raise EmdataError(f"The grid {grid!r} never reaches its stop. It reads start:stop:step.")
    count = int((stop - start) / step + Decimal("1e-6")) + 1
    if count > MAX_GRID_POINTS:
        raise EmdataError(
            f"The grid {grid!r} has more than {MAX_GRID_POINTS:,} points. Use a larger step."
        )
    return (float(start) + float(step) * np.arange(count, dtype=np.float64)).round(10)


def _number(text: str, problem: str) -> Decimal:
    try:
        number = Decimal(text.strip())
    except InvalidOperation:
        raise EmdataError(problem) from None
    if not number.is_finite() or not math.isfinite(number):
        raise EmdataError(problem)
    return number


def uniform_step(values: NDArray[np.float64]) -> float | None:
    """(last − first)/(N − 1) of rising values, or None if their steps are truly uneven.

    Steps count as even if no value is off by 1% of a step, or if printing an even grid to the
    values' own number of digits explains them. A missing value is never explained that way.
    """
    if values.size < 2:
        return None
    step = float(values[-1] - values[0]) / (values.size - 1)
    error = np.abs(values - (values[0] + step * np.arange(values.size))).max()
    if error <= 0.01 * step:
        return step
    steps = np.diff(values)
    digit = 10.0 ** math.floor(math.log10(steps.min() / 2) + 1e-9)
    # With a fixed count of significant digits, values of a lower decade have one decimal more.
    top_decade = 10.0 ** math.floor(math.log10(np.abs(values).max()))
    for last_digit in (digit, digit / 10):
        counts = values / np.where(np.abs(values) < top_decade, last_digit / 10, last_digit)
        printed = np.abs(counts - np.rint(counts)).max() < 1e-3
        if printed and error <= 1.001 * last_digit and np.ptp(steps) <= 1.6 * last_digit:
            return step
    return None
