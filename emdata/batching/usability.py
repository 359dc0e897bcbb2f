"""Which channels are missing, and which hold no signal."""

import numpy as np
from numpy.typing import NDArray

from emdata.units import RCS_FLOOR_DBSM

# A channel this far below another of the same look is that one's rounding error.
DYNAMIC_RANGE_DB = 120.0
_FLOOR = 10 ** (RCS_FLOOR_DBSM / 20)


def examine(name: str, values: np.ndarray) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The masks (complete, live), from the variable `name` as (polarization, angle, length).

    A channel is not live if it is zero, stays at a solver's floor throughout, or lies
    `DYNAMIC_RANGE_DB` below its look's strongest. Being weak is not enough.
    """
    magnitude = values if name == "rcs" else np.abs(values)
    peak, least = (x.astype(np.float64) for x in (magnitude.max(axis=-1), magnitude.min(axis=-1)))
    complete = np.isfinite(peak)
    if name == "rcs":
        peak, least = (10 ** (np.maximum(x, RCS_FLOOR_DBSM) / 20) for x in (peak, least))
    at_floor = (least > 0.999 * _FLOOR) & (peak < 1.001 * _FLOOR)
    if name == "hrrp":  # A sweep at the floor is a single peak of that height.
        at_floor = np.isclose(peak, _FLOOR, rtol=1e-5, atol=0)
    peak = np.where(complete, peak, 0)
    return complete, ~at_floor & (peak > peak.max(axis=0) * 10 ** (-DYNAMIC_RANGE_DB / 20))
