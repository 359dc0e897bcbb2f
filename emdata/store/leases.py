"""Keeping writers, `remove` and `gc` out of each other's way, across processes.

Whoever changes the store works in a folder of its own under tmp/, and holds a lock on a file
beside it. The operating system drops that lock when the process dies, however it dies, so a
folder without a held lock is a leftover. The store's own lock is held for moments only: to take
or end a lease, and to decide on a tag or a removal.
"""

import re
import secrets
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emdata.errors import EmdataError
from emdata.store.disks import writing_to
from emdata.store.files import delete, read_json, sync, write_json

PIECES = "pieces-"  # begins the name of a folder that stays when its lease ends
_PATIENCE_S = 120
_NEEDS = "needs.json"
_SCRATCH = re.compile(r"emdata-[0-9a-f]{16}(\.lock)?")


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Hold the store's lock."""
    from filelock import FileLock, Timeout

    lock = FileLock(root / "lock", timeout=_PATIENCE_S)
    try:
        with writing_to(root):
            lock.acquire(poll_interval=0.005)
    except Timeout:
        raise EmdataError(
            f"Another process has held {lock.lock_file} for {_PATIENCE_S} s. If an emdata "
            "command is suspended, resume it or end it."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def lease(root: Path, needs: Collection[str] = ()) -> Iterator[Path]:
    """A scratch folder that `gc` leaves alone, while no version in `needs` can be removed."""
    from filelock import FileLock

    with writing_to(root):
        folder = new_scratch(root)
        alive = FileLock(_lock_of(folder), timeout=0)
        with locked(root):
            alive.acquire()
        try:
            with locked(root):
                folder.mkdir()
                write_json(folder / _NEEDS, sorted(needs))
            yield folder
        finally:
            try:
                with locked(root):
                    delete(folder / _NEEDS)
                _clear(folder)
            finally:
                with locked(root):
                    alive.release()
                    delete(_lock_of(folder))


def _clear(folder: Path) -> None:
    for path in list(folder.glob("*")):
        if not path.name.startswith(PIECES):
            delete(path)
    with suppress(OSError):
        folder.rmdir()


def new_scratch(root: Path) -> Path:
    """An unused path under tmp/. Makes the store if there is none."""
    (root / "tmp").mkdir(parents=True, exist_ok=True)
    if not (root / "journal").exists():
        for folder in root.parents:
            with suppress(OSError):  # then it is none that was made just now
                sync(folder)
    return root / "tmp" / f"emdata-{secrets.token_hex(8)}"


def scratch_paths(root: Path) -> list[Path]:
    """The leases' folders and locks. Other files stay, as `root` may be anyone's folder."""
    return sorted(path for path in (root / "tmp").glob("*") if _SCRATCH.fullmatch(path.name))


def survey(root: Path) -> tuple[list[Path], list[Path]]:
    """The folders of live leases, and what dead ones left. Call it while `locked`."""
    found = scratch_paths(root)
    live = [path.with_suffix("") for path in found if path.suffix == ".lock" and _is_held(path)]
    return live, [path for path in found if path.with_suffix("") not in live and path.exists()]


def needed(root: Path) -> set[str]:
    """The ids that are being written, or read for a version that is. Call it while `locked`."""
    lists = [folder / _NEEDS for folder in survey(root)[0]]
    return {key for path in lists if path.exists() for key in read_json(path)}


def _lock_of(folder: Path) -> Path:
    return folder.with_suffix(".lock")


def _is_held(path: Path) -> bool:
    from filelock import FileLock

    try:
        with FileLock(path, timeout=0):
            return False
    except OSError:  # a timeout, or another user's file, of which nothing can be told
        return True
