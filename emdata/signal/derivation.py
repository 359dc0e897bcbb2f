"""Profiles, features and RCS of a cube, lazily."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from emdata.cube import block_chunks, in_blocks, variable
from emdata.errors import EmdataError
from emdata.options import choice, whole_number
from emdata.provenance import Step, stamp, step_of
from emdata.signal.features import FEATURES, profile_features
from emdata.signal.placing import ALIGNMENTS, aligned
from emdata.signal.profiles import range_axis, range_profiles, rcs_dbsm
from emdata.signal.regrid import checked_grid, grid_like, regrid
from emdata.signal.windows import DEFAULT_WINDOW, window_name, window_weights
from emdata.units import uniform_step

REVISION = 1
MAX_PADDED_CELLS = 1 << 22


def derive(
    cube: xr.Dataset,
    *,
    window: str | None = None,
    cells: int | None = None,
    align: str | None = None,
    like: xr.Dataset | Mapping[str, Any] | None = None,
) -> xr.Dataset:
    """Add `hrrp` and `features`, or make them anew. Computes nothing until asked.

    Parameters
    ----------
    window
        "hamming" (the default), "hann", "blackman", "blackmanharris", "rectangular",
        "kaiser:BETA", "taylor:DB" or "chebyshev:DB".
    cells
        The profile's length, reached by zero padding. The number of frequencies by default.
    align
        Turn each profile so that its "peak" or its "centroid" is in the middle cell.
    like
        Another cube, whose range grid, window and alignment to take on. The band is cropped and
        range resampled, so that a recognizer trained on that cube can score this one.

    A cube that has profiles but no sweeps gets its features.
    """
    parent, cube = step_of(cube), in_blocks(cube)
    regridded: dict[str, Any] = {}
    notes: list[str] = []
    if isinstance(like, xr.Dataset):
        if window is not None or cells is not None:
            raise EmdataError("--like settles the window and the cells. Leave those options out.")
        taken = options_in_use(in_blocks(like), align)
        like = grid_like(_with_profiles(cube), _with_profiles(in_blocks(like)))
        align = taken.get("align")
        window, cells = (taken["window"], taken["cells"]) if "frequency" in like else (None, None)
    if like is not None:
        regridded["like"] = checked_grid(like)
        cube, notes = regrid(_with_profiles(cube), regridded["like"])
    options = profile_options(cube, window, cells, align)
    step = Step(
        "derive",
        REVISION,
        options | regridded,
        (parent,),
        assumptions=tuple(notes),
        title="derived",
    )
    return stamp(with_derived(cube, **options), step)


def _with_profiles(cube: xr.Dataset) -> xr.Dataset:
    return with_derived(cube, **options_in_use(cube)) if "hrrp" not in cube else cube


def rcs(cube: xr.Dataset) -> xr.DataArray:
    """The RCS in dBsm, floored at −200, lazily."""
    cube = in_blocks(cube)
    if "scattering" not in cube:
        if "rcs" not in cube:
            raise EmdataError("RCS needs frequency sweeps, and this cube has profiles alone.")
        return cube["rcs"]
    sweeps = cube["scattering"]
    levels = map_rows(rcs_dbsm, sweeps.data, sweeps.shape[-1])
    return xr.DataArray(variable("rcs", sweeps.dims, levels), sweeps.coords, name="rcs")


def profile_options(
    cube: xr.Dataset, window: str | None, cells: int | None, align: str | None = None
) -> dict[str, Any]:
    """Options for `with_derived`, checked and with defaults filled in."""
    aligning = {} if align is None else {"align": choice("align", align, ALIGNMENTS)}
    if "scattering" not in cube:
        if "hrrp" not in cube:
            raise EmdataError(
                "Range profiles need phase, and this cube has none. Import complex sweeps."
            )
        if window is not None or cells is not None:
            raise EmdataError("This cube has no sweeps, so --window and --cells cannot apply.")
        return aligning
    points = cube.sizes["frequency"]
    most = max(points, min(MAX_PADDED_CELLS, 1024 * points))
    return {
        "window": window_name(DEFAULT_WINDOW if window is None else window),
        "cells": points if cells is None else whole_number("cells", cells, points, most),
        **aligning,
    }


def options_in_use(cube: xr.Dataset, align: str | None = None) -> dict[str, Any]:
    """The `profile_options` that made the cube's profiles, or the defaults. `align` overrides."""
    made = cube["range"].attrs if "range" in cube.coords else {}
    align = align or made.get("align")
    if "scattering" not in cube:
        return profile_options(cube, None, None, align)
    uncropped = made.get("frequencies") == cube.sizes["frequency"]
    return profile_options(
        cube, made.get("window"), made.get("cells") if uncropped else None, align
    )


def frequency_step(cube: xr.Dataset) -> float:
    """Δf in Hz, for a sweep that an inverse FFT turns into a range profile."""
    frequency = cube["frequency"].values
    if frequency.size < 2:
        raise EmdataError("A range profile needs a sweep, and this cube has a single frequency.")
    step = uniform_step(frequency)
    if step is None:
        steps = np.diff(frequency)
        raise EmdataError(
            f"A range profile needs evenly spaced frequencies. These step by {steps.min():.7g} Hz "
            f"to {steps.max():.7g} Hz, most after {frequency[steps.argmax()]:.10g} Hz. Supply "
            "the missing frequencies, or select an even part of the band."
        )
    return step


def with_derived(
    cube: xr.Dataset, window: str | None = None, cells: int = 0, align: str | None = None
) -> xr.Dataset:
    """A cube that is `in_blocks`, with new features and, given a window, new profiles."""
    if window is not None:
        step, points = frequency_step(cube), cube.sizes["frequency"]
        cube = cube.drop_dims("range", errors="ignore").drop_vars("rcs", errors="ignore")
        made = {"window": window, "cells": cells, "frequencies": points}
        cube = cube.assign_coords(range=variable("range", "range", range_axis(cells, step), **made))
        # Blocks are cut to suit the padded profiles before any is made.
        dims = (*cube["scattering"].dims[:-1], "range")
        blank = np.broadcast_to(np.float32(0), [cube.sizes[dim] for dim in dims])
        sweeps = cube["scattering"].data.rechunk(
            block_chunks(cube.assign(hrrp=(dims, blank)), "scattering")
        )
        weights = window_weights(window, points)
        profiles = map_rows(range_profiles, sweeps, cells, weights=weights, cells=cells)
        cube = cube.assign(hrrp=variable("hrrp", dims, profiles))
    if align is not None:
        profiles = map_rows(aligned, cube["hrrp"].data, cube.sizes["range"], by=align)
        cube = cube.assign(
            hrrp=cube.variables["hrrp"].copy(data=profiles),
            range=cube["range"].assign_attrs(align=align).variable,
        )
    features = map_rows(profile_features, cube["hrrp"].data, len(FEATURES))
    return (
        cube.drop_dims("feature", errors="ignore")
        .assign_coords(feature=variable("feature", "feature", np.array(FEATURES, object)))
        .assign(features=variable("features", (*cube["hrrp"].dims[:-1], "feature"), features))
    )


def map_rows(kernel: Any, rows: Any, length: int, **options: Any) -> Any:
    """Map a kernel that turns each row into `length` float32 values over a Dask array."""
    meta = np.empty((0,) * rows.ndim, np.float32)
    return rows.map_blocks(
        partial(kernel, **options), chunks=(*rows.chunks[:-1], (length,)), meta=meta
    )
