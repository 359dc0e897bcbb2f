"""One data variable as Zarr v3 shards, with a CRC-32C on every inner chunk.

Zarr's library writes the metadata. The shards pass through here instead, straight between
arrays and files, so that each is hashed as it is written and a lost one is an error rather than
a block of fill values.
"""

import hashlib
import itertools
import math
import os
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Self

import dask.array as da
import google_crc32c
import numpy as np

from emdata.store.files import damaged

_CHUNK_BYTES = 1 << 20
_ABSENT = 2**64 - 1  # the offset and size, in a shard's index, of a chunk beyond the array


@dataclass(frozen=True)
class Layout:
    """Shapes of (..., polarization, angle, cell). A chunk is a run of one channel's angles."""

    shape: tuple[int, ...]
    shard: tuple[int, ...]
    chunk_angles: int
    dtype: np.dtype

    @classmethod
    def of_blocks(cls, shape: tuple[int, ...], block: tuple[int, ...], dtype: np.dtype) -> Self:
        """One shard for each block, cut into chunks of about 1 MB."""
        angles, row_bytes = block[-2], block[-1] * dtype.itemsize
        choices = [angles // parts for parts in range(1, 65) if angles % parts == 0]
        best = min(choices, key=lambda rows: abs(math.log(rows * row_bytes / _CHUNK_BYTES)))
        return cls(shape, block, best, dtype)

    @property
    def chunk(self) -> tuple[int, ...]:
        return (*[1] * (len(self.shape) - 2), self.chunk_angles, self.shape[-1])

    @property
    def fill(self) -> complex:
        return complex(np.nan, np.nan) if self.dtype.kind == "c" else np.nan

    def file_bytes(self, key: str) -> int:
        """The size of a shard's file."""
        (*_, channels, angles, cells), rows = self.shard, self.chunk_angles
        held = min(angles, self.shape[-2] - int(key.split("/")[-2]) * angles)
        chunks = -(-held // rows) * (rows * cells * self.dtype.itemsize + 4)
        return channels * (chunks + 16 * (angles // rows)) + 4

    def indices(self) -> Iterator[tuple[int, ...]]:
        """Every shard's place in the grid of shards."""
        return np.ndindex(*(-(-n // size) for n, size in zip(self.shape, self.shard, strict=True)))


def shard_key(index: tuple[int, ...]) -> str:
    """A shard's path within its variable's folder."""
    return "/".join(["c", *map(str, index)])


def _bytes(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1).view(np.uint8)


def _crc(data: np.ndarray) -> bytes:
    return google_crc32c.value(data).to_bytes(4, "little")


def encode(block: np.ndarray, layout: Layout) -> list[Any]:
    """The runs of bytes in a shard's file: each chunk and its CRC, then the index and its CRC."""
    channels = np.ascontiguousarray(block, layout.dtype).reshape(-1, *block.shape[-2:])
    rows, offset = layout.chunk_angles, 0
    index = np.full((len(channels), layout.shard[-2] // rows, 2), _ABSENT, "<u8")
    pieces: list[Any] = []
    for channel, start in itertools.product(range(len(channels)), range(0, block.shape[-2], rows)):
        chunk = channels[channel, start : start + rows]
        if len(chunk) < rows:
            padding = np.full((rows - len(chunk), chunk.shape[1]), layout.fill, layout.dtype)
            chunk = np.concatenate([chunk, padding])
        pieces += [_bytes(chunk), _crc(_bytes(chunk))]
        index[channel, start // rows] = offset, chunk.nbytes + 4
        offset += chunk.nbytes + 4
    return [*pieces, _bytes(index), _crc(_bytes(index))]


class ShardReader:
    """A stored variable that takes slices, and reads and checks just the chunks under them."""

    def __init__(self, folder: Path, layout: Layout, shards: Mapping[str, dict[str, Any]]) -> None:
        self.folder, self.layout, self.shards = folder, layout, shards
        self.shape, self.dtype, self.ndim = layout.shape, layout.dtype, len(layout.shape)

    def __getstate__(self) -> dict[str, Any]:
        """Reading needs no list of shards, which for a terabyte would add megabytes to a graph."""
        return {**self.__dict__, "shards": {}}

    def lazy(self) -> da.Array:
        """The variable as a Dask array, one block for each shard."""
        name = "stored-" + hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:32]
        meta = np.empty((0,) * self.ndim, self.dtype)
        reader = READERS.setdefault(name, self)
        return da.from_array(reader, self.layout.shard, name=name, fancy=False, meta=meta)

    def checked_path(self, key: str) -> Path:
        """A shard's file, if it is there and has the size that it was written with."""
        path = self.folder / key
        if not path.is_file():
            raise damaged(path, "is missing")
        if path.stat().st_size != self.layout.file_bytes(key):
            raise damaged(path, "is not of the size that was written")
        return path

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        key += (slice(None),) * (self.ndim - len(key))
        picks = [range(size)[item] for size, item in zip(self.shape, key, strict=True)]
        *leading, channels, angles, _ = [[p] if isinstance(p, int) else p for p in picks]
        first, last = sorted([angles[0], angles[-1]]) if angles else (0, -1)
        out = np.empty(
            (*map(len, leading), len(channels), last + 1 - first, self.shape[-1]), self.dtype
        )
        per_shard = self.layout.shard[-2]
        for place, shard in itertools.product(
            np.ndindex(out.shape[:-3]), range(first // per_shard, last // per_shard + 1)
        ):
            index = (*(axis[i] for axis, i in zip(leading, place, strict=True)), 0, shard, 0)
            try:
                with self.checked_path(shard_key(index)).open("rb") as file:
                    self._read_shard(file, list(channels), first - shard * per_shard, out[place])
            except FileNotFoundError:  # since the check
                raise damaged(self.folder / shard_key(index), "is missing") from None
        step = picks[-2].step if isinstance(picks[-2], range) else 1
        out = out[..., ::step, key[-1]]
        return out[tuple(0 if isinstance(pick, int) else slice(None) for pick in picks[:-1])]

    def _read_shard(self, file: BinaryIO, channels: list[int], start: int, out: np.ndarray) -> None:
        """Fill what this shard holds of `out`, whose first angle is the shard's `start`."""
        rows, (*_, n_channels, per_shard, cells) = self.layout.chunk_angles, self.layout.shard
        index = np.empty((n_channels, per_shard // rows, 2), "<u8")
        file.seek(-index.nbytes - 4, os.SEEK_END)
        _read_checked(file, index)
        stop = min(start + out.shape[1], per_shard)
        for target, channel in zip(out, channels, strict=True):
            for top in range(max(start, 0) // rows * rows, stop, rows):
                file.seek(int(index[channel, top // rows, 0]))
                low, high = max(top, start), min(top + rows, stop)
                wanted = target[low - start : high - start]
                if len(wanted) == rows:
                    _read_checked(file, wanted)
                else:
                    chunk = np.empty((rows, cells), self.dtype)
                    _read_checked(file, chunk)
                    wanted[:] = chunk[low - top : high - top]


def _read_checked(file: Any, array: np.ndarray) -> None:
    data = _bytes(array)
    if file.readinto(data) != data.size or file.read(4) != _crc(data):
        raise damaged(file.name, "fails its checksum")


READERS: weakref.WeakValueDictionary[str, ShardReader] = weakref.WeakValueDictionary()


def reader_of(array: Any) -> ShardReader | None:
    """The reader behind a Dask array that is a whole stored variable, untouched."""
    return READERS.get(array.name) if isinstance(array, da.Array) else None
