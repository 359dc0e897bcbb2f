"""A cube as the writers take it: data block by block, and the rest in memory."""

import json
from collections.abc import Iterator

import dask
import dask.array as da
import numpy as np
import xarray as xr

from emdata.cube import VARIABLES
from emdata.execution import progress, worker_count

Place = tuple[slice, ...]  # along ([draw,] ship, polarization, angle)

_BLOCKS_PER_WORKER = 2


def data_names(cube: xr.Dataset) -> list[str]:
    return [name for name in VARIABLES if name in cube]


def blocks(cube: xr.Dataset) -> Iterator[tuple[Place, dict[str, np.ndarray]]]:
    """Each block of every data variable, in order, with only a few in memory at a time."""
    names = data_names(cube)
    arrays = [cube[name].data for name in names]
    # Optimizing would fuse into each variable the blocks from which they all derive.
    lazy = zip(*(array.to_delayed(optimize_graph=False).flat for array in arrays), strict=True)
    tasks = [dict(zip(names, each, strict=True)) for each in lazy]
    places = da.core.slices_from_chunks(arrays[0].chunks[:-1])
    wave = min(_BLOCKS_PER_WORKER * worker_count(), 16)
    with progress("Exporting", len(tasks)) as advance:
        for first in range(0, len(tasks), wave):
            computed = dask.compute(*tasks[first : first + wave])
            yield from zip(places[first : first + wave], computed, strict=True)
            advance(len(computed))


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
