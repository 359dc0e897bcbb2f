"""Putting a cube on another cube's frequency or range grid."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
import xarray as xr
from numpy.typing import NDArray

from emdata.cube import block_angles, in_blocks, variable
from emdata.errors import EmdataError
from emdata.options import number, whole_number
from emdata.units import uniform_step

MAX_LENGTH = 1 << 22

Grid = dict[str, list[float]]  # {"frequency" or "range": [first, last, points]}


def grid_like(cube: xr.Dataset, model: xr.Dataset) -> Grid:
    """The grid on which `cube` has the range window and resolution of `model`.

    That is the model's own band if `cube` covers it, else the nearest band as wide.
    """
    if "scattering" in cube and "scattering" in model:
        own, wanted = cube["frequency"].values, model["frequency"].values
        spare = np.ptp(own) - np.ptp(wanted)
        if spare < -0.1 * _step("frequency", wanted):
            raise EmdataError(
                f"This data spans {np.ptp(own) / 1e6:g} MHz, and cannot reach the resolution of "
                f"{np.ptp(wanted) / 1e6:g} MHz. Use --like the other way round, and train on that."
            )
        first = float(np.clip(wanted[0], own[0], own[0] + max(spare, 0)))
        return {"frequency": [first, first + float(np.ptp(wanted)), wanted.size]}
    for profiles in (cube, model):
        if profiles["range"].attrs.get("units") != "m":
            raise EmdataError(
                "--like needs ranges in metres, and these profiles have only cell numbers. "
                "Import them with their bandwidth."
            )
    ranges = model["range"].values
    _step("range", ranges)
    return {"range": [float(ranges[0]), float(ranges[-1]), ranges.size]}


def checked_grid(grid: Mapping[str, Any]) -> Grid:
    """A grid as a recipe gives it."""
    for axis, values in grid.items() if isinstance(grid, Mapping) else ():
        if len(grid) == 1 and axis in ("frequency", "range") and np.shape(values) == (3,):
            first = number("like", values[0], -1e15, 1e15)
            last = number("like", values[1], np.nextafter(first, np.inf), 1e15)
            return {axis: [first, last, whole_number("like", values[2], 2, MAX_LENGTH)]}
    raise EmdataError(
        f"`like` is a cube, or frequency or range = [first, last, points], not {grid!r}."
    )


def regrid(cube: xr.Dataset, grid: Grid) -> tuple[xr.Dataset, list[str]]:
    """The sweeps alone, or the profiles alone, on `grid`, and what that did to them."""
    ((axis, (first, last, points)),) = grid.items()
    name = "scattering" if axis == "frequency" else "hrrp"
    if name not in cube:
        raise EmdataError(f"This cube has no `{name}` to put on another {axis} grid.")
    old, new = cube[axis].values, np.linspace(first, last, int(points))
    old_step, new_step, notes = _step(axis, old), _step(axis, new), []
    if axis == "frequency":
        if new[0] < old[0] - old_step / 2 or new[-1] > old[-1] + old_step / 2:
            raise EmdataError(f"The band {first:g} to {last:g} Hz lies outside this data's.")
        places = (new - old[0]) / old_step
        kernel: partial[np.ndarray] = partial(resample_sweeps, places=places)
        notes.append(f"The band was cropped to {first / 1e9:.7g} to {last / 1e9:.7g} GHz.")
    else:
        # Ranges counted from a window's edge say nothing of where the target is.
        offset = 0 if old[0] < 0 and new[0] < 0 else new[new.size // 2] - old[old.size // 2]
        edges = np.append(new - new_step / 2, new[-1] + new_step / 2)
        kernel = partial(rebin_profiles, edges=(edges - offset - old[0]) / old_step + 0.5)
        notes.append(f"Profiles were rebinned from cells of {old_step:.3g} m to {new_step:.3g} m.")
    source = cube[name].data
    if new.size > old.size:  # so that no block grows with its rows
        look_bytes = cube.sizes["polarization"] * new.size * source.itemsize
        source = source.rechunk({-2: block_angles(cube.sizes["angle"], look_bytes)})
    data = source.map_blocks(kernel, chunks=(*source.chunks[:-1], new.size), meta=source._meta)
    result = cube.drop_dims(["frequency", "range", "feature"], errors="ignore").assign(
        {axis: variable(axis, axis, new), name: variable(name, cube[name].dims, data)}
    )
    return in_blocks(result), notes


def resample_sweeps(
    sweeps: NDArray[np.complex64], places: Sequence[float]
) -> NDArray[np.complex64]:
    """Sweeps at evenly spaced, fractional positions along their last axis.

    Echoes from beyond the new range window are gated out, so they do not fold into it.
    """
    from scipy.signal import zoom_fft

    start, step = places[0], (places[-1] - places[0]) / (len(places) - 1)
    if abs(start - round(start)) + abs(step - 1) * len(places) < 0.01:
        return sweeps[..., round(start) : round(start) + len(places)]
    n = sweeps.shape[-1]
    cells = np.arange(n) - n // 2
    profiles = scipy.fft.fftshift(scipy.fft.ifft(sweeps.astype(complex)), -1)
    profiles *= np.abs(cells) <= n / (2 * step) + 1e-9
    moved = zoom_fft(profiles, [start, places[-1]], len(places), fs=n, endpoint=True)
    return (moved * np.exp(-2j * np.pi * cells[0] * np.asarray(places) / n)).astype(np.complex64)


def rebin_profiles(
    profiles: NDArray[np.float32], edges: NDArray[np.float64]
) -> NDArray[np.float32]:
    """The root mean square between `edges`, counted in cells. No echo lies beyond the window."""
    power = profiles.astype(np.float64) ** 2
    places = np.clip(edges, 0, power.shape[-1])
    cell = np.minimum(places.astype(int), power.shape[-1] - 1)
    energy = (power.cumsum(axis=-1) - power)[..., cell] + power[..., cell] * (places - cell)
    return np.sqrt(np.maximum(np.diff(energy), 0) / np.diff(edges)).astype(np.float32)


def _step(axis: str, values: NDArray[np.float64]) -> float:
    step = uniform_step(values)
    if step is None:
        raise EmdataError(f"--like needs an evenly spaced {axis} axis in both versions.")
    return step
