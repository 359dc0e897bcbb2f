"""A temporary folder that holds parsed samples until a cube is computed.

Each source is read once: hashed, parsed and checked from the same bytes. Its samples wait here,
not in memory, so a cube is still right if its files change or vanish before it is stored.

Each process appends to a file of its own. A task that runs twice leaves a second, unused copy.
"""

import math
import os
import shutil
import tempfile
import threading
import uuid
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emdata.errors import EmdataError

_SLAB_BYTES = 1 << 23


def slabs(shape: tuple[int, ...], dtype: np.dtype) -> Iterator[slice]:
    """Parts of an array's first axis that are small enough to copy."""
    rows = max(1, _SLAB_BYTES // max(1, math.prod(shape[1:]) * dtype.itemsize))
    return (slice(start, min(start + rows, shape[0])) for start in range(0, shape[0], rows))


class Spool:
    """The folder goes when the last array that refers to it in its maker's process does."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = str(folder / uuid.uuid4().hex)
        self._lock = threading.Lock()
        _SPOOLS[folder] = self

    @classmethod
    def create(cls, parent: Path | None = None) -> "Spool":
        """A new one in `parent`, by default the system's temporary folder."""
        spool = cls(Path(tempfile.mkdtemp(".spool", "emdata-", parent)).absolute())
        weakref.finalize(spool, _remove, spool.folder, os.getpid())
        return spool

    def __reduce__(self) -> tuple[Any, ...]:
        return _spool_at, (self.folder,)

    def put(self, array: NDArray[Any]) -> "Spooled":
        try:
            # Closing it is what shows the bytes to other machines on a network file system.
            with self._lock, open(self._file, "ab") as stream:  # noqa: PTH123
                offset = stream.tell()
                for rows in slabs(array.shape, array.dtype):
                    stream.write(np.ascontiguousarray(array[rows]).data)
        except OSError as error:
            raise EmdataError(
                f"Cannot write in {self.folder} ({error.strerror}). It needs room for twice the "
                "cube. Make room, or set TMPDIR to another folder."
            ) from None
        return Spooled(self, self._file, offset, array.shape, array.dtype)


_SPOOLS: weakref.WeakValueDictionary[Path, Spool] = weakref.WeakValueDictionary()


def _spool_at(folder: Path) -> Spool:
    """What comes back from a worker refers to the maker's spool again, and keeps it alive."""
    return _SPOOLS.get(folder) or Spool(folder)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # not in a forked child, whose parent still needs the files
        shutil.rmtree(folder, ignore_errors=True)


@dataclass(frozen=True, eq=False)
class Spooled:
    """An array in a spool, for any process that sees the folder."""

    spool: Spool
    file: str
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def token(self) -> str:
        """Names Dask arrays that are made of it."""
        return f"{Path(self.file).name}-{self.offset}"

    def load(self, rows: slice = slice(None)) -> NDArray[Any]:
        """The array, or some consecutive rows of it."""
        start, stop, _ = rows.indices(self.shape[0])
        array = np.empty((stop - start, *self.shape[1:]), self.dtype)
        with self._opened() as stream:
            stream.seek(self.offset + start * array.strides[0])
            if stream.readinto(array.data) != array.nbytes:
                raise EmdataError(f"{self.file} is cut short. Read the sources again.")
        return array

    def mapped(self) -> NDArray[Any]:
        """A read-only view."""
        with self._opened() as stream:
            return np.asarray(np.memmap(stream, self.dtype, "r", self.offset, self.shape))

    def _opened(self) -> BufferedReader:
        try:
            return open(self.file, "rb")  # noqa: PTH123
        except FileNotFoundError:
            raise EmdataError(
                f"{self.file}, which holds the samples that were read, is gone or out of this "
                "worker's reach. Read again, with TMPDIR set to a folder that all workers see."
            ) from None
