"""One stored version: its manifest, and the short summary of it that listings read."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emdata.errors import DamagedDataError, EmdataError
from emdata.identity import id_of
from emdata.store.files import damaged, read_json, write_json
from emdata.store.places import CUBE, MANIFEST, SUMMARY, Place
from emdata.store.replacements import ship_origins

if TYPE_CHECKING:
    import xarray as xr

STORE_FORMAT = 1
SHORT_ID = 12

_BLANK = b"0" * 64
_CHECKSUM = re.compile(rb'\{\s*"checksum": "([0-9a-f]{64})"')
_REPORTED = ("step", "parameters", "parents", "created", "assumptions", "contents")
_BEYOND_THE_STEP = ("checksum", "format", "created", "software", "contents", "ancestors", "files")


@dataclass(frozen=True)
class Version:
    """One immutable version. `reused` says that a commit found it already stored."""

    folder: Place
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
    def path(self) -> Place:
        """The Zarr folder, which `xarray.open_zarr` opens too."""
        return self.folder / CUBE

    @property
    def contents(self) -> dict[str, Any]:
        return self.manifest["contents"]

    def summary(self) -> dict[str, Any]:
        """What commands report of a version."""
        return reported(self.folder, self.name, self.manifest)

    def lineage(self) -> list[dict[str, Any]]:
        """The record of this version's step, then those of its ancestors, stored or not."""
        return lineage(self.manifest)

    def open(self) -> xr.Dataset:
        """The cube, lazily. Reading a lost or damaged part of it raises `DamagedDataError`."""
        from emdata.provenance import Step, stamp
        from emdata.store.zarr_cube import read_cube

        cube = read_cube(self.path, self.manifest["files"])
        return stamp(cube, Step.from_records(self.lineage()))


def lineage(manifest: dict[str, Any]) -> list[dict[str, Any]]:
    """A manifest's records, children before their parents."""
    own = {key: value for key, value in manifest.items() if key not in _BEYOND_THE_STEP}
    return [own, *manifest["ancestors"]]


def reported(folder: Place, name: str, told: dict[str, Any]) -> dict[str, Any]:
    """What commands report of a version, from its manifest or its summary."""
    place = {"id": folder.name, "name": name, "path": str(folder / CUBE)}
    return place | {key: told[key] for key in _REPORTED}


def summary_of(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest without its lists of files, which can run to megabytes."""
    origins, replaces = ship_origins(lineage(manifest), manifest["contents"]["ships"])
    return {key: manifest[key] for key in _REPORTED} | {"origins": origins, "replaces": replaces}


def summary_text(manifest: dict[str, Any]) -> bytes:
    return json.dumps(summary_of(manifest), indent=1, allow_nan=False).encode()


def gives_id(manifest: dict[str, Any], version_id: str) -> bool:
    """Whether this is that version's manifest, and each of its records gives its own id."""
    return manifest["id"] == version_id and all(id_of(r) == r["id"] for r in lineage(manifest))


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    """Write the manifest and its summary. The checksum is taken with zeros in its own place."""
    blank = {"checksum": _BLANK.decode(), "format": STORE_FORMAT, **manifest}
    text = json.dumps(blank, indent=1, allow_nan=False).encode()
    checksum = hashlib.sha256(text).hexdigest().encode()
    (folder / MANIFEST).write_bytes(text.replace(_BLANK, checksum, 1))
    write_json(folder / SUMMARY, summary_of(manifest))


def read_manifest(folder: Place) -> dict[str, Any]:
    """A version's manifest, if it is as it was written and of a format that is known."""
    return _read_manifest(folder)[0]


def manifest_text(version: Version) -> bytes:
    """The bytes of a version's manifest, for a copy of it."""
    manifest, text = _read_manifest(version.folder)
    if manifest != version.manifest:
        raise EmdataError(f"{version.folder} was made anew while it was in use. Try again.")
    return text


def _read_manifest(folder: Place) -> tuple[dict[str, Any], bytes]:
    path = folder / MANIFEST
    try:
        text = path.read_bytes()
        manifest = json.loads(text)
        newer = manifest["format"] > STORE_FORMAT
    except (FileNotFoundError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise damaged(path, f"cannot be read ({error})") from None
    if newer:
        raise EmdataError(
            f"{folder} has format {manifest['format']}, and this emdata reads format "
            f"{STORE_FORMAT}. Upgrade emdata."
        )
    found = _CHECKSUM.match(text)
    checksum = found[1] if found else _BLANK
    if hashlib.sha256(text.replace(checksum, _BLANK, 1)).hexdigest().encode() != checksum:
        raise damaged(path, "fails its checksum")
    return manifest, text


def read_summary(folder: Place, file: Place | None = None) -> dict[str, Any]:
    """A version's summary, made again from the manifest if its `file` is unusable."""
    try:
        summary = read_json(file or folder / SUMMARY)
    except DamagedDataError:
        summary = None
    if isinstance(summary, dict) and summary.keys() == {*_REPORTED, "origins", "replaces"}:
        return summary
    return summary_of(read_manifest(folder))
