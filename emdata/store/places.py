"""Where a store lies: in a folder or in an S3 bucket. Readers treat the two alike."""

import os
import re
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import xxhash

from emdata.errors import EmdataError
from emdata.store.files import IN_VERSION, damaged, file_entry
from emdata.store.s3 import REQUESTS, S3Path

Place = Path | S3Path
Entry = dict[str, Any]  # a file's xxh128 and size
MANIFEST, SUMMARY, CUBE = "manifest.json", "summary.json", "cube.zarr"

SCHEME = re.compile(r"([a-z][a-z0-9+.-]+):[/\\]", re.IGNORECASE)


def locate(where: str | os.PathLike[str]) -> Place:
    """The store that a user means."""
    place = _place(os.fspath(where))
    if within := IN_VERSION.fullmatch(str(place)):
        raise EmdataError(f"{place} is part of a version. Its store is {within['store']}.")
    return place


def _place(text: str) -> Place:
    if scheme := SCHEME.match(text):
        if scheme[1].lower() == "s3":
            return S3Path.parse(text)
        raise EmdataError(
            f"A store is a folder or s3://bucket/prefix, not {scheme[1]}://. The address of an S3 "
            "server goes in AWS_ENDPOINT_URL."
        )
    path = Path(text).expanduser().resolve()
    if path.is_file():
        raise EmdataError(f"{path} is a file. A store is a folder.")
    return path


def names_in(folder: Place) -> list[str]:
    """What lies directly in a folder, which need not exist."""
    try:
        return folder.names() if isinstance(folder, S3Path) else os.listdir(folder)  # noqa: PTH208
    except FileNotFoundError:
        return []


def published(versions: Place, ids: list[str], writes: list[tuple[str, str]]) -> frozenset[str]:
    """Which of the folders in `versions` are versions, given the journal's names and ids.

    In a bucket a folder fills before its manifest publishes it. One that was named has been
    published, so that a lost manifest is damage there too.
    """
    if isinstance(versions, Path):
        return frozenset(ids)
    named = {key for _, key in writes}
    return frozenset(key for key in ids if key in named or (versions / key / MANIFEST).exists())


def files_under(folder: Place) -> set[Place]:
    if isinstance(folder, S3Path):
        return set(folder.objects())
    return {Path(top, name) for top, _, names in os.walk(folder) for name in names}


def read_ahead(paths: Iterable[Place]) -> list[Place]:
    """Small files that are about to be read. Those in a bucket are fetched now, side by side."""
    paths = list(paths)
    remote = [path for path in paths if isinstance(path, S3Path)]
    if not remote:
        return paths
    with ThreadPoolExecutor(REQUESTS) as pool:
        return list(pool.map(_fetched, remote))


def _fetched(path: S3Path) -> S3Path:
    try:
        return replace(path, content=path.read_bytes())
    except FileNotFoundError:  # its reader will find that out
        return path


def entry_at(path: Place) -> Entry:
    """A manifest's entry for the file that is there."""
    return _entry_of(path.read_bytes()) if isinstance(path, S3Path) else file_entry(path)


def read_listed(path: Place, entry: Entry) -> bytes:
    """A file's bytes, if they are those that its manifest lists."""
    try:
        data = path.read_bytes()
    except (FileNotFoundError, IsADirectoryError):
        raise damaged(path, "is missing") from None
    if _entry_of(data) != entry:
        raise damaged(path, "fails its checksum")
    return data


def _entry_of(data: bytes) -> Entry:
    return {"xxh128": xxhash.xxh3_128_hexdigest(data), "size": len(data)}
