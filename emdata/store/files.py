"""Writing files so that they outlive a crash, and appear whole or not at all."""

import errno
import hashlib
import json
import os
import re
import secrets
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import xxhash

from emdata.errors import DamagedDataError
from emdata.store.s3 import S3Path

WINDOWS = os.name == "nt"
IN_VERSION = re.compile(
    r"(?P<folder>(?P<store>.+)[/\\]versions[/\\](?P<id>[0-9a-f]{64}))([/\\].*)?"
)
_AT_ONCE = 32  # calls that wait for the disk
_WAITS_S = (0.01, 0.03, 0.1, 0.3, 1, 3)


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """A new folder in `parent` to write aside in. What is left of it is removed afterwards."""
    folder = parent / f"unfinished-{secrets.token_hex(6)}"
    try:
        folder.mkdir(parents=True)
        yield folder
    finally:
        delete(folder)


def publish(staged: Path, target: Path) -> bool:
    """Put a file or a folder on disk and give it its name, in one atomic step.

    Returns False, and changes nothing, if a folder of that name was published first.
    """
    sync_all([staged, *staged.rglob("*")])
    target.parent.mkdir(exist_ok=True)
    try:
        move(staged, target)
        first = True
    except OSError:
        if not target.is_dir():
            raise
        first = False
    sync_name(target)
    return first


def move(source: Path, target: Path) -> None:
    """Rename, in place of any file that is there."""
    # Windows refuses while either is open, as virus scanners briefly have every new file.
    for wait in _WAITS_S if WINDOWS and not target.is_dir() else ():
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(wait)
    source.replace(target)


def delete(path: Path) -> None:
    """Delete what can be deleted of a file or a folder, read-only or not."""

    def attempt() -> None:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        else:
            with suppress(OSError):
                path.unlink()

    attempt()
    if path.exists() and not path.is_symlink():
        with suppress(OSError):
            for each in [path, *path.rglob("*")]:
                # Elsewhere a file's mode is no obstacle, and is shared with its hard links.
                if not each.is_symlink() and (WINDOWS or each.is_dir()):
                    each.chmod(stat.S_IRWXU)
        attempt()


def delete_large(path: Path) -> None:
    """`delete`, several parts at a time: network shares and trimming disks wait for each file."""
    parts = [path.parent.resolve() / path.name]
    with suppress(OSError):
        # What a link or a junction leads to resolves elsewhere, and is never entered.
        while len(parts) < 4 * _AT_ONCE and (
            deeper := [p for f in parts if f.is_dir() and f.resolve() == f for p in f.iterdir()]
        ):
            parts = deeper
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(delete, parts))
    delete(path)


def sync_name(path: Path) -> None:
    """Put on disk that `path` exists, or that it does not, and the same of its folder."""
    sync(path.parent)
    sync(path.parent.parent)


def sync_all(paths: Iterable[Path]) -> None:
    with ThreadPoolExecutor(_AT_ONCE) as pool:  # a file system joins syncs that wait together
        list(pool.map(sync, paths))


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's entries, are on disk."""
    # Windows flushes only what is open for writing. That is no folder, and no read-only file,
    # which can only be a link to a shard that was flushed before.
    if WINDOWS and (path.is_dir() or not path.stat().st_mode & stat.S_IWUSR):
        return
    descriptor = os.open(path, os.O_RDWR if WINDOWS else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno != errno.EINVAL or not path.is_dir():  # network shares sync no folders
            raise
    finally:
        os.close(descriptor)


def share(source: Path, target: Path) -> None:
    """Make `target` a hard link to `source`, or a copy where links fail."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def file_entry(path: Path) -> dict[str, Any]:
    """A manifest's entry for a file: its XXH3 128-bit hash and its size."""
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, xxhash.xxh3_128)
        return {"xxh128": digest.hexdigest(), "size": file.tell()}


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=1, allow_nan=False), encoding="utf-8")


def read_json(path: Path | S3Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, json.JSONDecodeError, UnicodeError) as error:
        raise damaged(path, f"cannot be read ({error})") from None


def damaged(path: Path | S3Path | str, problem: str) -> DamagedDataError:
    """The error for a stored file that is not as it was written."""
    if within := IN_VERSION.fullmatch(str(path)):
        folder = Path(within["folder"])
        if folder.parent.is_dir() and not folder.exists():
            return DamagedDataError(
                f"The version {folder} was removed while it was in use. Make it again, or "
                "choose another from `emdata list`."
            )
    return DamagedDataError(
        f"{path} {problem}. Restore it from a backup, or remove this version and make it again."
    )
