"""Opening a stored cube, checked against the hashes in its manifest."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from zarr.buffer import default_buffer_prototype
from zarr.storage import MemoryStore

from emdata.cube import VARIABLES
from emdata.store.places import Entry, Place, read_ahead, read_listed
from emdata.store.s3_shards import S3ShardReader
from emdata.store.shards import Layout, ShardReader

Files = dict[str, Entry]  # by their paths within the cube's folder


def read_cube(folder: Place, files: Files) -> xr.Dataset:
    """Open what a `Draft` wrote. Coordinates are checked now, and shards as they are read."""
    shards: dict[str, Files] = {}
    keys = []
    for key, entry in files.items():
        name, _, within = key.partition("/")
        if name in VARIABLES and within != "zarr.json":
            shards.setdefault(name, {})[within] = entry
        else:
            keys.append(key)
    paths = read_ahead(folder / key for key in keys)
    small = {key: read_listed(path, files[key]) for key, path in zip(keys, paths, strict=True)}
    buffer = default_buffer_prototype().buffer
    memory = MemoryStore(
        {key: buffer.from_bytes(data) for key, data in small.items()}, read_only=True
    )
    store = xr.backends.ZarrStore.open_group(memory, mode="r", consolidated=True)
    reader: Any = ShardReader if isinstance(folder, Path) else S3ShardReader
    cube = xr.backends.StoreBackendEntrypoint().open_dataset(store, drop_variables=list(shards))
    cube = cube.load().drop_encoding()
    for name in shards:
        array = json.loads(small[f"{name}/zarr.json"])
        layout = Layout(
            tuple(array["shape"]),
            tuple(array["chunk_grid"]["configuration"]["chunk_shape"]),
            array["codecs"][0]["configuration"]["chunk_shape"][-2],
            np.dtype(array["data_type"]),
        )
        data = reader(folder / name, layout, shards[name]).lazy()
        cube[name] = xr.Variable(array["dimension_names"], data, array["attributes"])
    return cube
