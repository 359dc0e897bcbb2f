"""A whole cube as a plain Zarr v3 folder, with the hash of every file in it."""

import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dask
import numpy as np
import xarray as xr
import zarr
from zarr.codecs import Crc32cCodec
from zarr.storage import MemoryStore

from emdata.cube import PARTS, VARIABLES, block_chunks
from emdata.errors import EmdataError
from emdata.execution import compute
from emdata.store.files import damaged, file_entry, read_json, share
from emdata.store.links import stored_blocks
from emdata.store.shards import Layout, ShardReader, ShardWriter, shard_key

Files = dict[str, dict[str, Any]]  # path within the cube's folder → its xxh128 and size


def write_cube(cube: xr.Dataset, folder: Path, known: Mapping[str, Path]) -> Files:
    """Compute a cube that is `in_blocks` into `folder`. `known` are shards to share, by hash."""
    layouts = {
        name: Layout.of_blocks(cube[name].shape, block_chunks(cube, name), cube[name].dtype)
        for name in VARIABLES
        if name in cube
    }
    files: Files = {}
    fresh: dict[str, list[int]] = {}  # the ships to write; the others' shards are linked, unread
    tasks, needed = {}, 0
    for name, layout in layouts.items():
        data = cube[name].data
        stored = stored_blocks(data, layout)
        fresh[name] = sorted({index[-4] for index in layout.indices() if index not in stored})
        for index in stored.keys() - _of_ships(layout, fresh[name]):
            reader, key = stored[index]
            share(reader.checked_path(key), folder / name / shard_key(index))
            files[f"{name}/{shard_key(index)}"] = reader.shards[key]
        if fresh[name]:
            written = _write_tasks(data, ShardWriter(folder / name, layout, known))
            tasks[name] = written.blocks[..., fresh[name], :, :, :] if stored else written
            needed += data.nbytes // data.shape[-4] * len(fresh[name])
    if needed > (free := shutil.disk_usage(folder.parent).free):
        raise EmdataError(
            f"This version needs {needed / 1e9:,.1f} GB, and the store's disk has "
            f"{free / 1e9:,.1f} GB free. Make room, or give --store on another disk."
        )
    entries, rest = compute(tasks, cube.drop_vars(layouts), description="Writing")
    for name, written in entries.items():
        for index, entry in zip(_of_ships(layouts[name], fresh[name]), written.flat, strict=True):
            files[f"{name}/{shard_key(index)}"] = entry
    for key, buffer in _small_files(cube, rest, layouts).items():
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(buffer.to_bytes())
        files[key] = file_entry(folder / key)
    return dict(sorted(files.items()))


def _of_ships(layout: Layout, ships: list[int]) -> list[tuple[int, ...]]:
    wanted = set(ships)
    return [index for index in layout.indices() if index[-4] in wanted]


def _write_tasks(data: Any, writer: ShardWriter) -> Any:
    """A lazy array of manifest entries, one for each block that it writes."""

    def write(block: np.ndarray, block_id: tuple[int, ...]) -> np.ndarray:
        return np.full((1,) * block.ndim, writer(block, block_id), object)

    name = "write-" + dask.base.tokenize(str(writer.folder))
    meta = np.empty((0,) * data.ndim, object)
    return data.map_blocks(write, chunks=(1,) * data.ndim, name=name, meta=meta)


def _small_files(
    cube: xr.Dataset, rest: xr.Dataset, layouts: Mapping[str, Layout]
) -> dict[str, Any]:
    """All that is not a shard: `rest` (coordinates, users' own variables) and the metadata.

    They are made in memory because Zarr's own file store needs hard links.
    """
    files: dict[str, Any] = {}
    memory = MemoryStore(files)
    encoding: dict[Any, dict[str, Any]] = {
        name: {"compressors": [Crc32cCodec()], "chunks": var.shape}
        for name, var in rest.variables.items()
    }
    if "split" in encoding:
        encoding["split"]["fill_value"] = PARTS["unused"]
    rest.drop_encoding().to_zarr(
        memory, zarr_format=3, consolidated=False, encoding=encoding, write_empty_chunks=True
    )
    for name, layout in layouts.items():
        zarr.create_array(
            memory,
            name=name,
            shape=layout.shape,
            dtype=layout.dtype,
            shards=layout.shard,
            chunks=layout.chunk,
            compressors=[Crc32cCodec()],
            fill_value=layout.fill,
            dimension_names=[str(dim) for dim in cube[name].dims],
            attributes={key: np.asarray(value).tolist() for key, value in cube[name].attrs.items()},
        )
    with warnings.catch_warnings():
        # Consolidated metadata is an extension of Zarr v3, and `open_zarr` warns without it.
        warnings.filterwarnings("ignore", "Consolidated metadata")
        zarr.consolidate_metadata(memory)
    return files


def read_cube(folder: Path, files: Files) -> xr.Dataset:
    """Open what `write_cube` wrote. Coordinates are checked now, and shards as they are read."""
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
