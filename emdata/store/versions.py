"""The store.

    versions/<id>/cube.zarr/
    versions/<id>/manifest.json   what the version is, and the hash of each of its files
    versions/<id>/summary.json    the part of the manifest that a listing needs
    journal/                      names, tags and the current version
    tmp/                          versions being written or removed
    lock

A bucket has the same layout, and only `copying` writes there.
Nothing is written in place, and readers take no lock. Only `open` and `commit` load NumPy.
"""

from __future__ import annotations

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emdata.errors import EmdataError
from emdata.store import cleaning, verifying
from emdata.store.files import IN_VERSION
from emdata.store.journal import Journal, append, check_text
from emdata.store.leases import lease, locked
from emdata.store.manifest import SHORT_ID, Version, read_manifest, read_summary, reported
from emdata.store.places import SUMMARY, locate, read_ahead
from emdata.store.replacements import replaced_versions
from emdata.store.s3 import S3Error

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import xarray as xr

log = logging.getLogger(__name__)


class Store:
    """The versions in `path`, else in $EMDATA_STORE, else in ./emdata-store.

    Its `location` is a folder, or "s3://bucket/prefix", which is read-only but for `emdata.copy`.

    A `ref` is a name (its latest version), a tag or an id prefix, in that order. None is the
    current version, which is the one last written.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.location = locate(path or os.environ.get("EMDATA_STORE") or "emdata-store")

    @property
    def path(self) -> Path:
        """The store's folder, to write in. A store in a bucket refuses."""
        return self.writable()

    def writable(self) -> Path:
        """Refuse now what would write to a bucket."""
        if not isinstance(self.location, Path):
            raise EmdataError(
                f"Only `emdata copy` writes to {self.location}. Fetch a version with `emdata copy "
                f"REF FOLDER --store {self.location}`, work with --store FOLDER, and copy the "
                "result back."
            )
        return self.location

    def __repr__(self) -> str:
        return f"Store({str(self.location)!r})"

    def __contains__(self, version_id: str) -> bool:
        if isinstance(self.location, Path):
            return (self.location / "versions" / version_id).is_dir()
        return version_id in self.journal().ids

    def journal(self) -> Journal:
        """The names and tags as they are now."""
        return Journal.read(self.location)

    def versions(self) -> list[Version]:
        """Every version, oldest first. `listing` is quicker."""
        journal = self.journal()
        found = [self.load(key, journal.names.get(key)) for key in journal.ids]
        return sorted(found, key=lambda version: version.manifest["created"])

    def listing(self) -> list[dict[str, Any]]:
        """Every version's `summary`, oldest first, with `current`, `tags` and `replaced`.

        `replaced` maps each ship whose source was since replaced to the id that replaced it.
        """
        journal, summaries = self.journal(), {}
        folders = {key: self.location / "versions" / key for key in journal.ids}
        files = read_ahead(folder / SUMMARY for folder in folders.values())
        for (key, folder), file in zip(folders.items(), files, strict=True):
            try:
                summaries[key] = read_summary(folder, file)
            except S3Error:
                raise
            except EmdataError as error:
                if key in self:
                    log.warning(f"Not listed: {error}")
        replaced = replaced_versions(journal.writes, summaries)
        return [
            reported(folders[key], journal.names.get(key, key[:SHORT_ID]), summary)
            | {"current": key == journal.current, "tags": journal.tags_of(key)}
            | {"replaced": replaced.get(key, {})}
            for key, summary in sorted(summaries.items(), key=lambda item: item[1]["created"])
        ]

    def resolve(self, ref: str | Version | None = None) -> Version:
        """The version that `ref` stands for."""
        journal, text = self.journal(), _text(ref)
        key = journal.find(text)
        return self.load(key, text if text in journal.latest else journal.names.get(key))

    def open(self, ref: str | Version | None = None) -> xr.Dataset:
        """The cube of `resolve(ref)`, lazily."""
        return self.resolve(ref).open()

    def commit(self, cube: xr.Dataset, name: str | None = None) -> Version:
        """Compute and store `cube`, unless its id is stored already, and make it current.

        Only `cube` is stored. Its manifest records the steps before it as well.
        """
        root = self.writable()

        from emdata.store.writing import commit

        if name is not None:
            check_text("name", name)
        return commit(root, cube, name)

    def tag(self, ref: str | Version | None, tag: str, *, move: bool = False) -> Version:
        """Give a version a tag. One that another version has is taken from it only with `move`."""
        check_text("tag", tag)
        version = self.resolve(ref)
        with lease(self.path) as scratch, locked(self.path):
            journal = self.journal()
            holder = journal.tags.get(tag, journal.find(version.id))
            if holder != version.id and not move:
                raise EmdataError(
                    f"The tag {tag!r} is on {journal.names.get(holder, 'another version')} "
                    f"({holder[:SHORT_ID]}). Choose another tag, or add --move."
                )
            append(self.path, scratch, {"tag": tag, "id": version.id})
        if tag in journal.latest:
            log.warning(f"{tag!r} is also a name, which comes first. Reach the tag as 'tag:{tag}'.")
        return version

    def untag(self, tag: str) -> None:
        """Delete a tag. Its version stays."""
        if tag not in self.journal().tags:
            raise EmdataError(f"There is no tag {tag!r}. `emdata list` shows the tags.")
        with lease(self.path) as scratch:
            append(self.path, scratch, {"tag": tag, "id": None})

    def verify(
        self, ref: str | Version | None = None, *, all: bool = False, pool: Executor | None = None
    ) -> verifying.Verification:
        """Check every byte of a version, or of `all`.

        Files are hashed on `pool`, else on the active Dask cluster, else on threads.
        """
        if all and ref is not None:
            raise EmdataError("Give a version or --all, not both.")
        if all and not (self.location / "versions").is_dir():
            raise EmdataError(f"There is no store at {self.location}. Name one with --store.")
        return verifying.verify(self.location, _text(ref), all, pool)

    def remove(
        self, *refs: str | Version, force: bool = False, dry_run: bool = False
    ) -> cleaning.Freed:
        """Remove versions, each in one atomic step. What was made from them stays whole.

        A version that a writer is using is refused, and so is a tagged one without `force`.
        """
        if not refs or None in refs:
            raise EmdataError("Name the versions to remove.")
        journal = self.journal()
        ids = list(dict.fromkeys(journal.find(_text(ref)) for ref in refs))
        return cleaning.remove(self.path, ids, force, dry_run)

    def gc(self, *, dry_run: bool = False) -> cleaning.Freed:
        """Clear what interrupted commands left behind. No version and no live writer is touched."""
        return cleaning.collect_leftovers(self.path, dry_run)

    def load(self, version_id: str, name: str | None) -> Version:
        """The version with this whole id, called `name`. Unlike `resolve`, it reads no journal."""
        folder = self.location / "versions" / version_id
        return Version(folder, name or version_id[:SHORT_ID], read_manifest(folder))


def open(ref: str | Version | None = None, store: Store | str | Path | None = None) -> xr.Dataset:
    """Open a stored version lazily, by name, tag or id prefix. With no `ref`, the current one.

    `store` may be "s3://bucket/prefix". So may `ref`, for that store's current version, or it may
    be the `path` of a version there.
    """
    if isinstance(ref, Version):
        return ref.open()
    if store is None and isinstance(ref, str) and ref.startswith("s3://"):
        cube = IN_VERSION.fullmatch(ref)
        store, ref = (cube["store"], cube["id"]) if cube else (ref, None)
    return as_store(store).open(ref)


def as_store(store: Store | str | os.PathLike[str] | None) -> Store:
    return store if isinstance(store, Store) else Store(store)


def is_store(folder: Path) -> bool:
    """Whether `folder` is a store that has been written to."""
    return (folder / "journal").is_dir() and (folder / "versions").is_dir()


def _text(ref: str | Version | None) -> str | None:
    return ref.id if isinstance(ref, Version) else ref
