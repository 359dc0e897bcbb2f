"""Reading a variable's shards from a bucket, by ranges of bytes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from emdata.store.files import damaged
from emdata.store.s3 import S3Path
from emdata.store.shards import ShardReader

_SMALL_BYTES = 1 << 20  # a second request would cost more than reading all of such a shard
_CRC_BYTES = 4


class S3ShardReader(ShardReader):
    """A `ShardReader` whose folder is an `S3Path`."""

    @cached_property
    def _found(self) -> set[str]:
        return set()

    def checked_path(self, key: str) -> Any:
        path: Any = self.folder / key
        if key not in self._found:
            size = path.size()
            if size is None:
                raise damaged(path, "is missing")
            if size != self.layout.file_bytes(key):
                raise damaged(path, "is not of the size that was written")
            self._found.add(key)
        return _Shard(path, self.layout.file_bytes(key))


class _Shard:
    """An object as an open file.

    A chunk takes one request, with its CRC. Once two chunks are read in a row, so is all the rest.
    """

    def __init__(self, path: S3Path, size: int) -> None:
        self.path, self.name, self.size = path, str(path), size
        self.position, self.start, self.held = 0, 0, memoryview(b"")

    @contextmanager
    def open(self, mode: str) -> Iterator["_Shard"]:
        yield self

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        self.position = offset + (self.size if whence == os.SEEK_END else 0)

    def read(self, count: int) -> memoryview:
        if not self.start <= self.position <= self.start + len(self.held) - count:
            self._fetch(count)
        data = self.held[self.position - self.start :][:count]
        self.position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        memoryview(buffer)[: len(data)] = data
        return len(data)

    def _fetch(self, count: int) -> None:
        start, stop = self.position, self.position + count + _CRC_BYTES
        if self.size <= _SMALL_BYTES:
            start, stop = 0, self.size
        elif self.held and start == self.start + len(self.held):
            stop = self.size
        try:
            self.start, self.held = start, memoryview(self.path.read_bytes(start, stop))
        except FileNotFoundError:
            raise damaged(self.path, "is missing") from None
