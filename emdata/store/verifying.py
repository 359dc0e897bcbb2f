"""Checking stored versions against their manifests, without any array library."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from emdata.cluster import active_client
from emdata.errors import DamagedDataError, EmdataError
from emdata.findings import Finding, Severity
from emdata.store.files import read_json
from emdata.store.journal import Journal
from emdata.store.manifest import (
    CUBE,
    MANIFEST,
    SHORT_ID,
    SUMMARY,
    gives_id,
    read_manifest,
    summary_of,
)
from emdata.store.places import Place, entry_at, files_under
from emdata.store.s3 import REQUESTS, S3Error

_REMEDY = "Restore it from a backup, or remove the version and make it again."
# Hashes by device and inode, so that a shard which many versions share is read once.
_Seen = dict[object, dict[str, Any] | OSError]
_Hasher = Callable[[list[Place]], Iterable[dict[str, Any] | OSError]]


@dataclass(frozen=True)
class Verification:
    """What is wrong with the `versions` (ids), and how many files and bytes were read to tell."""

    versions: list[str]
    findings: list[Finding]
    files: int
    bytes: int

    @property
    def ok(self) -> bool:
        """Whether no finding is an error."""
        return all(finding.severity != "error" for finding in self.findings)


def verify(root: Place, ref: str | None, everything: bool, pool: Executor | None) -> Verification:
    """See `Store.verify`."""
    unreadable: list[DamagedDataError] = []
    journal = Journal.read(root, unreadable)
    ids = sorted(journal.ids) if everything else [journal.find(ref)]
    findings = [Finding("journal", "error", str(error)) for error in unreadable]
    for key, name in journal.lost.items() if everything else ():
        message = f"{name} ({key[:SHORT_ID]}) is gone, and `emdata remove` has no record of it."
        findings.append(Finding("lost-version", "warning", f"{message} Make it again."))
    seen: _Seen = {}
    with ThreadPoolExecutor(os.cpu_count() if isinstance(root, Path) else REQUESTS) as threads:
        for key in ids:
            folder = root / "versions" / key
            which = f"{journal.names.get(key, 'unnamed')} ({key[:SHORT_ID]})"
            hasher: _Hasher = partial((pool or threads).map, _entry)
            if pool is None and active_client():
                hasher = partial(_on_workers, folder)
            problems = list(_check_version(folder, seen, hasher))
            if folder.is_dir():  # else it was removed meanwhile
                findings += [
                    Finding(f.check, f.severity, f"{which}: {f.message}") for f in problems
                ]
    size = sum(entry["size"] for entry in seen.values() if isinstance(entry, dict))
    return Verification(ids, findings, len(seen), size)


def _on_workers(folder: Place, paths: list[Place]) -> list[dict[str, Any] | OSError]:
    from emdata.execution import spread

    return spread(_entry, paths, "Verifying", needs=[folder] if isinstance(folder, Path) else [])


def _check_version(folder: Place, seen: _Seen, hasher: _Hasher) -> Iterator[Finding]:
    try:
        manifest = read_manifest(folder)
    except S3Error:
        raise
    except (EmdataError, OSError) as error:
        yield Finding("manifest", "error", str(error))
        return
    if not gives_id(manifest, folder.name):
        yield Finding("id", "error", f"{folder / MANIFEST} does not give this id. {_REMEDY}")
    if not _summary_agrees(folder, manifest):
        message = f"{folder / SUMMARY} disagrees with the manifest. Delete it."
        yield Finding("summary", "warning", f"{message} Only `emdata list` reads it.")

    listed = {folder / CUBE / key: entry for key, entry in manifest["files"].items()}
    present = files_under(folder)
    for path in sorted(listed.keys() - present):
        yield Finding("missing-file", "error", f"{path} is missing. {_REMEDY}")
    for path in sorted(present - listed.keys() - {folder / MANIFEST, folder / SUMMARY}):
        # A file manager's droppings do no harm, but Zarr's readers may take others for data.
        harmless = path.name.startswith(".") or path.name.lower() in ("thumbs.db", "desktop.ini")
        severity: Severity = (
            "error" if folder / CUBE in path.parents and not harmless else "warning"
        )
        yield Finding("extra-file", severity, f"{path} is not in the manifest. Move it away.")
    paths = sorted(listed.keys() & present)
    for path, entry in zip(paths, _entries(paths, seen, hasher), strict=True):
        if isinstance(entry, OSError):
            yield Finding("unreadable-file", "error", f"{path} cannot be read ({entry.strerror}).")
        elif entry != listed[path]:
            yield Finding("hash", "error", f"{path} is not what was written. {_REMEDY}")


def _summary_agrees(folder: Place, manifest: dict[str, Any]) -> bool:
    try:
        return bool(read_json(folder / SUMMARY) == summary_of(manifest))
    except DamagedDataError:
        return not (folder / SUMMARY).exists()


def _entries(
    paths: Sequence[Place], seen: _Seen, hasher: _Hasher
) -> list[dict[str, Any] | OSError]:
    keys = [_identity(path) for path in paths]
    new = {key: path for key, path in zip(keys, paths, strict=True) if key not in seen}
    seen.update(zip(new, hasher(list(new.values())), strict=True))
    return [seen[key] for key in keys]


def _identity(path: Place) -> object:
    if not isinstance(path, Path):
        return path
    try:
        status = path.stat()
    except OSError:
        return path
    shared = status.st_ino and status.st_nlink > 1
    return (status.st_dev, status.st_ino, status.st_mtime_ns) if shared else path


def _entry(path: Place) -> dict[str, Any] | OSError:
    try:
        return entry_at(path)
    except OSError as error:
        return error
