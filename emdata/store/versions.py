"""Versions, their names, and how one is published.

    versions/<id>/manifest.json   what the version is, and the hash of each of its files
    versions/<id>/cube.zarr/
    journal/<time>-<random>.json  one write: a name and an id. The last one is current.
    tmp/                          versions being written

Nothing is written in place, so writers need no lock. Listing imports neither NumPy nor xarray.
"""

from __future__ import annotations

import os
import platform
import time
import uuid
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import emdata
from emdata.errors import EmdataError
from emdata.store.files import damaged, publish, read_json, staging, write_json

if TYPE_CHECKING:
    import xarray as xr

    from emdata.provenance import Step

STORE_FORMAT = 1
SHORT_ID = 12
_SHORTEST_PREFIX = 4
_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "dask", "zarr")


@dataclass(frozen=True)
class Version:
    """One immutable version. `reused` says that a commit found it already stored."""

    folder: Path
    name: str
    manifest: dict[str, Any]
    reused: bool = False

    def __repr__(self) -> str:
        return f"Version(name={self.name!r}, id={self.short_id!r})"

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID]

    @property
    def path(self) -> Path:
        """The Zarr folder, which `xarray.open_zarr` opens too."""
        return self.folder / "cube.zarr"

    @property
    def contents(self) -> dict[str, Any]:
        return self.manifest["contents"]

    def summary(self) -> dict[str, Any]:
        """What commands report of a version."""
        told = ("step", "parameters", "parents", "created", "assumptions", "contents")
        return {"id": self.id, "name": self.name, "path": str(self.path)} | {
            key: self.manifest[key] for key in told
        }

    def lineage(self) -> list[dict[str, Any]]:
        """The record of this version's step, then those of its ancestors, stored or not."""
        extras = ("format", "created", "software", "contents", "ancestors", "files")
        own = {key: value for key, value in self.manifest.items() if key not in extras}
        return [own, *self.manifest["ancestors"]]

    def open(self) -> xr.Dataset:
        """The cube, lazily. Reading a lost or damaged part of it raises `DamagedDataError`."""
        from emdata.provenance import Step, stamp
        from emdata.store.zarr_cube import read_cube

        cube = read_cube(self.path, self.manifest["files"])
        return stamp(cube, Step.from_records(self.lineage()))


class Store:
    """A folder of versions: `path`, else $EMDATA_STORE, else ./emdata-store."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        path = path or os.environ.get("EMDATA_STORE") or "emdata-store"
        self.path = Path(path).expanduser().resolve()
        if self.path.is_file():
            raise EmdataError(f"{self.path} is a file. A store is a folder.")

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def __contains__(self, version_id: str) -> bool:
        return (self.path / "versions" / version_id).is_dir()

    def versions(self) -> list[Version]:
        """Every version, oldest first."""
        names = self.names()
        found = [self._load(version_id, names.get(version_id)) for version_id in self._ids()]
        return sorted(found, key=lambda version: version.manifest["created"])

    def names(self) -> dict[str, str]:
        """Each version's latest name, by id."""
        return {entry["id"]: entry["name"] for entry in self._journal()}

    def resolve(self, ref: str | Version | None = None) -> Version:
        """The latest version of a name, else the one with an id prefix. None is the current one."""
        ref = ref.id if isinstance(ref, Version) else ref
        journal = self._journal()
        for entry in reversed(journal):
            if ref is None or entry["name"] == ref:
                return self._load(entry["id"], entry["name"])
        ids = self._ids()
        if ref is None or not ids:
            raise EmdataError(
                f"The store {self.path} has no version yet. Make one with `emdata ingest` or "
                "`emdata simulate`, or name another store with --store."
            )
        matches = [i for i in ids if i.startswith(ref.lower()) and len(ref) >= _SHORTEST_PREFIX]
        if len(matches) == 1:
            return self._load(matches[0], self.names().get(matches[0]))
        if matches:
            raise EmdataError(f"{len(matches)} ids begin with {ref!r}. Give more of the id.")
        recent = list(dict.fromkeys(entry["name"] for entry in reversed(journal)))[:8]
        raise EmdataError(
            f"The store {self.path} has no version {ref!r}. Its latest names are "
            f"{', '.join(recent)}; `emdata list` shows all."
        )

    def open(self, ref: str | Version | None = None) -> xr.Dataset:
        """The cube of `resolve(ref)`, lazily."""
        return self.resolve(ref).open()

    def commit(self, cube: xr.Dataset, name: str | None = None) -> Version:
        """Compute and store `cube`, unless its id is stored already, and make it current.

        Only `cube` is stored. Its manifest records the steps before it as well.
        """
        from emdata.cube import in_blocks
        from emdata.provenance import edited_variables, step_of

        if name is not None and not (name.strip() and name.isprintable() and len(name) <= 200):
            raise EmdataError(f"A name is 1 to 200 printable characters, which {name!r} is not.")
        step = step_of(cube)
        if edited_variables(cube):
            from emdata.signal.refresh import refresh

            cube = refresh(cube)
            step = step if step.external_data is None else step_of(cube)
        reused = step.id in self or not self._write(in_blocks(cube), step)
        names = self.names()
        version = self._load(step.id, name or names.get(step.id) or _default_name(step, names))
        if reused:
            _check_complete(version)
        self._record(version)
        return replace(version, reused=reused)

    def _write(self, cube: xr.Dataset, step: Step) -> bool:
        """Write a version aside and publish it. False if another writer was first."""
        from importlib.metadata import version as installed

        from emdata.cube import contents
        from emdata.store.zarr_cube import write_cube

        parents = [self._load(parent.id) for parent in step.parents if parent.id in self]
        known = {
            entry["xxh128"]: parent.path / key
            for parent in parents
            for key, entry in parent.manifest["files"].items()
        }
        software = {"emdata": emdata.__version__, "python": platform.python_version()}
        with staging(self.path / "tmp") as folder:
            files = write_cube(cube, folder / "cube.zarr", known)
            manifest = {
                "format": STORE_FORMAT,
                **step.record(),
                "created": datetime.now(UTC).isoformat(),
                "software": software | {library: installed(library) for library in _LIBRARIES},
                "contents": contents(cube),
                "ancestors": [ancestor.record() for ancestor in step.ancestors()],
                "files": files,
            }
            write_json(folder / "manifest.json", manifest)
            return publish(folder, self.path / "versions" / step.id)

    def _record(self, version: Version) -> None:
        """Give a version its name and make it current."""
        # An entry sorts after all that are there, even if this machine's clock is behind.
        entries = self._entries()
        moment = max(time.time_ns(), int(entries[-1].name[:20]) + 1 if entries else 0)
        with staging(self.path / "tmp") as folder:
            write_json(folder / "entry", {"name": version.name, "id": version.id})
            publish(folder / "entry", self.path / "journal" / f"{moment:020}-{uuid.uuid4()}.json")

    def _ids(self) -> list[str]:
        return [folder.name for folder in self.path.glob("versions/" + "[0-9a-f]" * 64)]

    def _entries(self) -> list[Path]:
        return sorted(self.path.glob("journal/" + "[0-9]" * 20 + "-*.json"), key=str)

    def _journal(self) -> list[dict[str, str]]:
        """The writes of versions that are still there, oldest first."""
        stored = set(self._ids())
        return [entry for entry in map(read_json, self._entries()) if entry["id"] in stored]

    def _load(self, version_id: str, name: str | None = None) -> Version:
        folder = self.path / "versions" / version_id
        manifest = read_json(folder / "manifest.json")
        if manifest["format"] > STORE_FORMAT:
            raise EmdataError(
                f"{folder} has format {manifest['format']}, and this emdata reads format "
                f"{STORE_FORMAT}. Upgrade emdata."
            )
        return Version(folder, name or version_id[:SHORT_ID], manifest)


def open(ref: str | Version | None = None, store: Store | str | Path | None = None) -> xr.Dataset:
    """Open a stored version lazily, by name or id prefix. With no `ref`, the current one."""
    if isinstance(ref, Version):
        return ref.open()
    return (store if isinstance(store, Store) else Store(store)).open(ref)


def is_store(folder: Path) -> bool:
    """Whether `folder` is a store that has been written to."""
    return (folder / "journal").is_dir() and (folder / "versions").is_dir()


def _default_name(step: Step, names: dict[str, str]) -> str:
    """The parent's name and a word for this step, such as "fleet-scr10"."""
    own = step.title or step.name
    if not step.parents:
        return own
    parent = step.parents[0]
    return f"{names.get(parent.id) or _default_name(parent, names)}-{own}"


def _check_complete(version: Version) -> None:
    for key, entry in version.manifest["files"].items():
        path = version.path / key
        if not path.is_file() or path.stat().st_size != entry["size"]:
            raise damaged(path, "is missing or cut short")
