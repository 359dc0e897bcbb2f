"""A cube as the writers take it: data block by block, and the rest in memory."""

import json
from collections.abc import Iterator

import dask.array as da
import numpy as np
import xarray as xr

from emdata.cube import VARIABLES
from emdata.store.links import folders_read
from emdata.waves import run_jobs

Place = tuple[slice, ...]  # along ([draw,] ship, polarization, angle)


def data_names(cube: xr.Dataset) -> list[str]:
    return [name for name in VARIABLES if name in cube]


def blocks(cube: xr.Dataset) -> Iterator[tuple[Place, dict[str, np.ndarray]]]:
    """Each block of every data variable, in order, with only a few in memory at a time."""
    names = data_names(cube)
    arrays = [cube[name].data for name in names]
    jobs = (
        (_together, [(array.name, *index) for array in arrays])
        for index in np.ndindex(arrays[0].numblocks)
    )
    places = da.core.slices_from_chunks(arrays[0].chunks[:-1])
    computed = run_jobs(arrays, jobs, len(places), "Exporting", folders_read(arrays), bulky=True)
    for place, values in zip(places, computed, strict=True):
        yield place, dict(zip(names, values, strict=True))


def _together(*blocks: np.ndarray) -> tuple[np.ndarray, ...]:
    return blocks


def described(cube: xr.Dataset, provenance: str) -> dict[str, np.ndarray]:
    """For formats that hold only named arrays: the coordinates, `metadata` and `provenance`.

    `metadata` is JSON of each array's dimensions and attributes, and of the cube's attributes.
    """
    small = cube.drop_vars(data_names(cube)).compute().variables
    arrays = {
        str(name): var.values.astype(str) if var.dtype.kind in "OT" else var.values
        for name, var in small.items()
    }
    variables = {str(name): {"dims": v.dims, **v.attrs} for name, v in cube.variables.items()}
    metadata = json.dumps(
        {"variables": variables, "attrs": cube.attrs},
        default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value),
    )
    return arrays | {"metadata": np.array(metadata), "provenance": np.array(provenance)}
