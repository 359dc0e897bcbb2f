"""Opening a stored cube, checked against the hashes in its manifest."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from emdata.cube import VARIABLES
from emdata.store.files import damaged, file_entry, read_json
from emdata.store.shards import Layout, ShardReader

Files = dict[str, dict[str, Any]]  # path within the cube's folder → its xxh128 and size


def read_cube(folder: Path, files: Files) -> xr.Dataset:
    """Open what a `Draft` wrote. Coordinates are checked now, and shards as they are read."""
    shards: dict[str, Files] = {}
    for key, entry in files.items():
        name, _, within = key.partition("/")
        if name in VARIABLES and within != "zarr.json":
            shards.setdefault(name, {})[within] = entry
        elif not (folder / key).is_file():
            raise damaged(folder / key, "is missing")
        elif file_entry(folder / key) != entry:
            raise damaged(folder / key, "fails its checksum")
    store = xr.backends.ZarrStore.open_group(str(folder), mode="r", consolidated=True)
    cube = xr.backends.StoreBackendEntrypoint().open_dataset(store, drop_variables=list(shards))
    cube = cube.load().drop_encoding()
    for name in shards:
        array = read_json(folder / name / "zarr.json")
        layout = Layout(
            tuple(array["shape"]),
            tuple(array["chunk_grid"]["configuration"]["chunk_shape"]),
            array["codecs"][0]["configuration"]["chunk_shape"][-2],
            np.dtype(array["data_type"]),
        )
        data = ShardReader(folder / name, layout, shards[name]).lazy()
        cube[name] = xr.Variable(array["dimension_names"], data, array["attributes"])
    return cube
