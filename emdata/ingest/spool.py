"""A temporary file that holds parsed samples until a cube is computed.

Each source is read once: hashed, parsed and checked from the same bytes. Its samples wait here,
not in memory, so a cube is still right if its files change or vanish before it is stored.
"""

import os
import tempfile
import threading
import uuid
import weakref
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from emdata.errors import EmdataError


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
                self._stream.write(np.ascontiguousarray(array).data)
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

    def load(self) -> NDArray[Any]:
        """The whole array, in the process that spooled it."""
        array = np.empty(self.shape, self.dtype)
        self.spool.fill(array, self.offset)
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
