"""Computing a cube into a plain Zarr v3 folder, with the hash of every file in it."""

import logging
import math
import os
import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
import zarr
from dask.array.core import slices_from_chunks
from zarr.codecs import Crc32cCodec
from zarr.storage import MemoryStore

from emdata.cube import PARTS, VARIABLES, block_chunks
from emdata.errors import EmdataError
from emdata.execution import compute
from emdata.store.disks import check_room
from emdata.store.files import delete, file_entry, move, share, sync_all
from emdata.store.links import Index, folders_read, stored_blocks
from emdata.store.pieces import Pieces
from emdata.store.places import Entry
from emdata.store.shards import Layout, ShardReader, encode, shard_key
from emdata.waves import run_jobs
from emdata.wording import count

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Blocks:
    """A lazy array whose blocks become pieces, as the runs of bytes that `parts` makes of each."""

    name: str
    data: da.Array
    dims: tuple[Hashable, ...]
    parts: Callable[[np.ndarray], list[Any]]

    @cached_property
    def keys(self) -> dict[Index, str]:
        return {index: _key(self.name, index) for index in np.ndindex(self.data.numblocks)}

    def nbytes(self, indices: Iterable[Index]) -> int:
        chunks = self.data.chunks
        values = sum(math.prod(map(tuple.__getitem__, chunks, index)) for index in indices)
        return values * self.data.dtype.itemsize

    def turn(self, index: Index) -> Index:
        """Sorts the blocks that come from the same looks, and so the same tasks, together."""
        place = dict(zip(self.dims, index, strict=True))
        return place.get("ship", 0), place.get("angle", 0), place.get("draw", 0)


def _key(name: str, index: Index) -> str:
    return f"{name}/{shard_key(index)}"


def _put(pieces: Pieces, key: str, parts: Callable, block: Any) -> Entry:
    return pieces.put(key, parts(block))


def _write(to_do: list[tuple[_Blocks, list[Index]]], pieces: Pieces) -> dict[str, Entry]:
    """Compute these blocks into pieces, each where it is computed."""
    order = [(blocks, index) for blocks, indices in to_do for index in indices]
    order.sort(key=lambda each: each[0].turn(each[1]))
    jobs = ((partial(_put, pieces, b.keys[i], b.parts), [(b.data.name, *i)]) for b, i in order)
    arrays = [blocks.data for blocks, indices in to_do if indices]
    written = run_jobs(arrays, jobs, len(order), "Writing", {pieces.folder, *folders_read(arrays)})
    return dict(zip((blocks.keys[index] for blocks, index in order), written, strict=True))


def _raw(dtype: np.dtype, block: np.ndarray) -> list[bytes]:
    return [np.asarray(block, dtype).tobytes()]


class Draft:
    """A cube that is `in_blocks`, on its way to a folder."""

    def __init__(self, cube: xr.Dataset) -> None:
        self.cube = cube
        self.layouts = {
            name: Layout.of_blocks(cube[name].shape, block_chunks(cube, name), cube[name].dtype)
            for name in VARIABLES
            if name in cube
        }
        self.rest = cube.drop_vars(self.layouts)
        self.shards = [
            _Blocks(name, cube[name].data, cube[name].dims, partial(encode, layout=layout))
            for name, layout in self.layouts.items()
        ]
        # These can come from the same tasks as the shards, which would run again without them.
        self.companions = {
            name: _Blocks(f"companion{number}", var.data, var.dims, partial(_raw, var.dtype))
            for number, (name, var) in enumerate(self.rest.variables.items())
            if var.chunks and var.size and var.dtype.kind in "biufc"
        }

    @property
    def form(self) -> Any:
        """All that says which values a piece's key stands for, and how they are laid out."""
        return self.layouts, [(n, b.name, b.data.chunks) for n, b in self.companions.items()]

    @cached_property
    def stored(self) -> dict[str, tuple[ShardReader, str]]:
        """The shards that are stored already, and are shared unread."""
        return {
            _key(name, index): found
            for name, layout in self.layouts.items()
            for index, found in stored_blocks(self.cube[name].data, layout).items()
            if isinstance(found[0].folder, Path)  # a bucket's shards must be read
        }

    def least_bytes(self) -> int:
        """The room that it takes if all sharing works."""
        shared = sum(reader.shards[key]["size"] for reader, key in self.stored.values())
        return max(0, self.cube.nbytes - shared)

    def write(self, folder: Path, pieces: Pieces, store: Path) -> dict[str, Entry]:
        """Compute what is neither stored nor among `pieces`. Returns the manifest's `files`."""
        entries = pieces.finished()
        to_do = [
            (
                blocks,
                [i for i, k in blocks.keys.items() if k not in entries and k not in self.stored],
            )
            for blocks in (*self.shards, *self.companions.values())
        ]
        needed = sum(blocks.nbytes(indices) for blocks, indices in to_do) + self.rest.nbytes
        check_room(store, needed + self._copied_bytes(pieces.folder), "This version")
        own = [key for blocks in self.shards for key in blocks.keys.values()]
        self._make_folders(folder, own)
        if done := len(entries.keys() & own):
            log.warning(f"Resuming, with {done:,} of {count(len(own), 'shard')} done.")

        files = {}
        for place, (reader, key) in self.stored.items():
            share(reader.checked_path(key), folder / place)
            files[place] = reader.shards[key]
        entries |= _write(to_do, pieces)
        (others,) = compute(self.rest.drop_vars(self.companions), description="Writing")

        rest = self.rest.copy()
        for name, var in rest.variables.items():
            if name in self.companions:
                var.data = _joined(self.companions[name], entries, pieces)
            elif var.chunks is not None:
                var.data = others.variables[name].data
        for key, buffer in _small_files(self.cube, rest, self.layouts).items():
            (folder / key).parent.mkdir(parents=True, exist_ok=True)
            (folder / key).write_bytes(buffer.to_bytes())
            files[key] = file_entry(folder / key)
        # Waiting for the disk takes long, so it is done while the pieces can still be taken over.
        fresh = {key: pieces.path(key, entries[key]) for key in own if key not in files}
        sync_all(fresh.values())
        for key, path in fresh.items():
            move(path, folder / key)
            files[key] = entries[key]
        return dict(sorted(files.items()))

    def _copied_bytes(self, scratch: Path) -> int:
        """The size of the stored shards that cannot be linked to from `scratch`."""

        @cache
        def links(reader: ShardReader) -> bool:
            source, probe = reader.checked_path(next(iter(reader.shards))), scratch / "probe"
            try:
                os.link(source, probe)
            except OSError:
                return False
            delete(probe)
            return True

        copied = [reader.shards[key] for reader, key in self.stored.values() if not links(reader)]
        return sum(entry["size"] for entry in copied)

    def _make_folders(self, folder: Path, keys: Iterable[str]) -> None:
        """Before anything is computed, since a file system may refuse a name or a long path."""
        folder.mkdir(parents=True)
        for name in map(str, self.cube.variables):
            if (folder / name).name != name or name in ("..", "zarr.json"):
                raise EmdataError(f"The variable {name!r} cannot be a folder's name. Rename it.")
            try:
                (folder / name).mkdir()
            except FileExistsError:
                raise EmdataError(
                    f"The store's file system cannot tell the variable {name!r} from another "
                    "whose name differs only in case. Rename it."
                ) from None
        for parent in {key.rpartition("/")[0] for key in keys}:
            (folder / parent).mkdir(parents=True)


def _joined(blocks: _Blocks, entries: Mapping[str, Entry], pieces: Pieces) -> np.ndarray:
    out = np.empty(blocks.data.shape, blocks.data.dtype)
    for key, place in zip(
        blocks.keys.values(), slices_from_chunks(blocks.data.chunks), strict=True
    ):
        out[place] = np.fromfile(pieces.path(key, entries[key]), out.dtype).reshape(
            out[place].shape
        )
    return out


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
