"""A temporary file that holds parsed samples until a cube is computed.

Each source is read once: hashed, parsed and checked from the same bytes. Its samples wait here,
not in memory, so a cube is still right if its files change or vanish before it is stored.
"""

import math
import os
import tempfile
import threading
import uuid
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from emdata.errors import EmdataError

_SLAB_BYTES = 1 << 23


def slabs(shape: tuple[int, ...], dtype: np.dtype) -> Iterator[slice]:
    """Parts of an array's first axis that are small enough to copy."""
    rows = max(1, _SLAB_BYTES // max(1, math.prod(shape[1:]) * dtype.itemsize))
    return (slice(start, min(start + rows, shape[0])) for start in range(0, shape[0], rows))


class Spool:
    """The file goes when the last array that refers to it does."""

    def __init__(self) -> None:
        handle, name = tempfile.mkstemp(prefix="emdata-", suffix=".spool")
        self.path = Path(name)
        self.token = uuid.uuid4().hex  # names its Dask arrays
        self._stream = os.fdopen(handle, "r+b")
        self._lock = threading.Lock()
        weakref.finalize(self, _remove, self._stream, self.path, os.getpid())

    def __getstate__(self) -> dict[str, Any]:
        """A copy in another process can read by path, and does not own the file."""
        return {"path": self.path}

    def put(self, array: NDArray[Any]) -> "Spooled":
        with self._lock:
            offset = self._stream.seek(0, os.SEEK_END)
            try:
                for rows in slabs(array.shape, array.dtype):
                    self._stream.write(np.ascontiguousarray(array[rows]).data)
                self._stream.flush()
            except OSError as error:
                raise EmdataError(
                    f"Cannot write {self.path} ({error.strerror}). Set TMPDIR to a folder with "
                    "room for twice the cube."
                ) from None
        return Spooled(self, offset, array.shape, array.dtype)

    def fill(self, array: NDArray[Any], offset: int) -> None:
        with self._lock:
            self._stream.seek(offset)
            self._stream.readinto(array.data)


def _remove(stream: IO[bytes], path: Path, owner: int) -> None:
    if os.getpid() == owner:  # not in a forked child, whose parent still needs the file
        stream.close()
        path.unlink(missing_ok=True)


@dataclass(frozen=True, eq=False)
class Spooled:
    """An array in a spool."""

    spool: Spool
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def load(self, rows: slice = slice(None)) -> NDArray[Any]:
        """The array or some consecutive rows of it, in the process that spooled it."""
        start, stop, _ = rows.indices(self.shape[0])
        array = np.empty((stop - start, *self.shape[1:]), self.dtype)
        self.spool.fill(array, self.offset + start * array.strides[0])
        return array

    def mapped(self) -> NDArray[Any]:
        """A read-only view, in any process that sees the file."""
        try:
            return np.asarray(np.memmap(self.spool.path, self.dtype, "r", self.offset, self.shape))
        except FileNotFoundError:
            raise EmdataError(
                f"{self.spool.path}, which holds the samples that were read, is gone or out of "
                "this worker's reach. Read again, with TMPDIR set to a folder that all workers see."
            ) from None
