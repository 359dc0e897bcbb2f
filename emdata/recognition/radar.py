"""The grids that a recognizer was trained on, and whether other data fits them."""

import logging
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.errors import EmdataError

# Two grids are the same if no point is further off than this share of a step.
_TOLERANCE = 0.1

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Radar:
    """A cube's frequencies and ranges. Each is empty if the cube has none."""

    frequency_hz: NDArray[np.float64]
    range_m: NDArray[np.float64]

    @classmethod
    def of(cls, cube: xr.Dataset) -> Self:
        return cls(*(np.array(cube.coords.get(n, ()), np.float64) for n in ("frequency", "range")))

    def summary(self) -> dict[str, Any]:
        """The radar's parameters, ready for JSON."""
        found: dict[str, Any] = {}
        if self.frequency_hz.size:
            first, last = self.frequency_hz[[0, -1]].tolist()
            found |= {"center_hz": (first + last) / 2, "bandwidth_hz": last - first}
            found["frequencies"] = self.frequency_hz.size
        if self.range_m.size:
            found |= {"range_m": self.range_m[[0, -1]].tolist(), "cells": self.range_m.size}
        return found

    def check_sweeps(self, other: "Radar") -> None:
        """Refuse sweeps of another range window or resolution. Another band is only noted."""
        own, theirs = self.frequency_hz, other.frequency_hz
        if not theirs.size:
            return
        if not own.size:
            if theirs.size > self.range_m.size:
                raise _other_grid(_ranges(self.range_m), _sweep(theirs))
        elif not _same(own - own.mean(), theirs - theirs.mean()):
            raise _other_grid(_sweep(own), _sweep(theirs))
        elif not _same(own, theirs):
            log.warning(
                f"The checkpoint was trained around {own.mean() / 1e9:g} GHz, and this data lies "
                f"around {theirs.mean() / 1e9:g} GHz. Ships look different in another band."
            )

    def check_profiles(self, other: "Radar") -> None:
        """Refuse profiles on another range grid."""
        if not _same(self.range_m, other.range_m):
            raise _other_grid(_ranges(self.range_m), _ranges(other.range_m))


def _same(grid: NDArray[np.float64], other: NDArray[np.float64]) -> bool:
    step = np.ptp(grid) / max(grid.size - 1, 1)
    return grid.size == other.size and bool(np.abs(grid - other).max() <= _TOLERANCE * step)


def _sweep(frequency_hz: NDArray[np.float64]) -> str:
    return f"{frequency_hz.size} frequencies over {np.ptp(frequency_hz) / 1e6:g} MHz"


def _ranges(range_m: NDArray[np.float64]) -> str:
    return f"{range_m.size} cells from {range_m[0]:.6g} to {range_m[-1]:.6g}"


def _other_grid(trained: str, given: str) -> EmdataError:
    return EmdataError(
        f"This data is on another range grid: the checkpoint was trained on {trained}, and the "
        f"data has {given}. Match the training data with `emdata derive --like`, or train on this."
    )
