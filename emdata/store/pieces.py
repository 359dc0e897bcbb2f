"""The finished pieces of a version that is being written, which outlive an interruption.

A piece is a shard, or a block of a coordinate that is computed with the shards. It is one file in
one flat folder, named by its place in the cube and its hash, so it needs no record beside it: the
next writer of the same version takes it over, hashes it, and does not compute it again.

Workers write here and nowhere else. One that outlives its job finds the folder gone, and can
neither bring it back nor touch a published file.
"""

import logging
import os
import secrets
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import xxhash

from emdata.errors import DamagedDataError, EmdataError
from emdata.identity import sha256_of
from emdata.store.disks import is_full
from emdata.store.files import delete, file_entry, move, share, sync
from emdata.store.leases import PIECES, locked, scratch_paths, survey
from emdata.store.manifest import CUBE, read_manifest
from emdata.store.places import Entry

_THIS_PROCESS = secrets.token_hex(8)
_ONE_READER = threading.Lock()

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pieces:
    """A folder of pieces, by their keys. A piece may share a file of the versions in `parents`.

    Every task carries this, so it names the parents and does not list their files.
    """

    folder: Path
    parents: Sequence[Path]
    owner: str = _THIS_PROCESS

    def path(self, key: str, entry: Entry) -> Path:
        return self.folder / f"{key.replace('/', '.')}.{entry['xxh128']}"

    def put(self, key: str, parts: Sequence[Any]) -> Entry:
        """Write a piece from its runs of bytes, in any process that sees the folder."""
        digest = xxhash.xxh3_128()
        for part in parts:
            digest.update(part)
        entry = {"xxh128": digest.hexdigest(), "size": sum(map(len, parts))}
        draft = self.folder / secrets.token_hex(8)
        try:
            if not self._shared(digest.hexdigest(), parts, draft):
                _write(draft, parts)
        except FileNotFoundError:
            raise EmdataError(
                f"{self.folder} is gone, or out of a worker's reach. Every worker must see the "
                "store under the same path, on a shared file system."
            ) from None
        if self.owner != _THIS_PROCESS:  # the owner's sync does not reach another machine's cache
            sync(draft)
        move(draft, self.path(key, entry))
        return entry

    def finished(self) -> dict[str, Entry]:
        """The pieces that are here and whole. Any other file is deleted."""
        from emdata.execution import spread, worker_count  # a copy gathers pieces without Dask

        paths, found = list(self.folder.iterdir()), {}
        entries = spread(file_entry, paths, "Checking", threads=worker_count(), needs=[self.folder])
        for path, entry in zip(paths, entries, strict=True):
            key = path.stem.replace(".", "/")
            if path == self.path(key, entry):
                found[key] = entry
            else:
                delete(path)
        return found

    def _shared(self, digest: str, parts: Sequence[Any], draft: Path) -> bool:
        with _ONE_READER:
            known = _files_by_hash(self.folder, tuple(self.parents))
        with suppress(FileNotFoundError):  # its version may have been removed
            if digest in known and (twin := Path(*known[digest])).read_bytes() == b"".join(parts):
                share(twin, draft)
                return True
        return False


@lru_cache(maxsize=2)
def _files_by_hash(job: Path, versions: tuple[Path, ...]) -> dict[str, tuple[Path, str]]:
    """The folder and key of each file of `versions`, read once for each `job` in a process."""
    known: dict[str, tuple[Path, str]] = {}
    for version in versions:
        with suppress(DamagedDataError):  # it need not be stored
            folder, files = version / CUBE, read_manifest(version)["files"]
            known |= {entry["xxh128"]: (folder, key) for key, entry in files.items()}
    return known


def _write(path: Path, parts: Sequence[Any]) -> None:
    with path.open("wb") as file:
        file.writelines(parts)
        file.flush()
        if hasattr(os, "posix_fadvise"):
            # Starts the disk now, beside the computing, so that the final sync is short.
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def gathering(scratch: Path, version_id: str, form: Any, resumable: bool) -> Iterator[Path]:
    """A folder for pieces in a lease's `scratch`, with those that dead writers left of this work.

    `form` is all that the pieces depend on besides the version's id. After a failure they stay
    for the next writer, unless the disk is full or the input is damaged.
    """
    folder = scratch / f"{_prefix(version_id)}{sha256_of([version_id, form])[:8]}"
    folder.mkdir()
    keep = False
    try:
        if resumable:
            _take_over(scratch.parents[1], folder)
        yield folder
    except BaseException as error:
        hopeless = is_full(error) or isinstance(error, DamagedDataError)
        keep = resumable and not hopeless and any(folder.glob("*.*"))
        raise
    finally:
        if keep:
            log.warning(
                "What is finished is kept. The same command resumes; `emdata gc` clears it."
            )
        else:
            with suppress(OSError):  # first out of reach of the tasks that are still running
                folder = folder.rename(scratch / "discarded")
            delete(folder)


def kept_bytes(root: Path, version_id: str) -> int:
    """The size of the pieces that there are of a version."""
    total = 0
    for scratch in scratch_paths(root):
        with suppress(FileNotFoundError):  # they were taken over, or published
            total += sum(path.stat().st_size for path in scratch.glob(f"{_prefix(version_id)}*/*"))
    return total


def _prefix(version_id: str) -> str:
    return f"{PIECES}{version_id[:12]}-"


def _take_over(root: Path, folder: Path) -> None:
    """File by file, so that `gc` or another writer can at worst get to some of them first."""
    with locked(root):
        _, leftovers = survey(root)
    for dead in leftovers:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            for path in list((dead / folder.name).iterdir()):
                with suppress(FileNotFoundError):
                    path.replace(folder / path.name)
            delete(dead)
            delete(dead.with_suffix(".lock"))
