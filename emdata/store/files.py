"""Writing files so that they outlive a crash, and appear whole or not at all."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from emdata.errors import DamagedDataError


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """A new folder in `parent` to write aside in. What is left of it is removed afterwards."""
    folder = parent / uuid.uuid4().hex
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(staged: Path, target: Path) -> bool:
    """Put a file or a folder on disk and give it its name, in one atomic step.

    Returns False, and changes nothing, if a folder of that name was published first.
    """
    with ThreadPoolExecutor(32) as pool:  # a file system joins syncs that wait together
        list(pool.map(_sync, [staged, *staged.rglob("*")]))
    target.parent.mkdir(exist_ok=True)
    try:
        staged.rename(target)
    except OSError:
        if target.exists():
            return False
        raise
    _sync(target.parent)
    _sync(target.parent.parent)
    return True


def _sync(path: Path) -> None:
    # Windows flushes only what is open for writing, and cannot open a folder.
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def share(source: Path, target: Path) -> None:
    """Make `target` a hard link to `source`, or a copy where links fail."""
    target.parent.mkdir(parents=True, exist_ok=True)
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


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise damaged(path, f"cannot be read ({error})") from None


def damaged(path: Path, problem: str) -> DamagedDataError:
    """The error for a stored file that is not as it was written."""
    return DamagedDataError(
        f"{path} {problem}. Restore it from a backup, or remove this version and make it again."
    )
