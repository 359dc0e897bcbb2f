"""Committing a cube: written aside, published by one atomic step, then named."""

import logging
import platform
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version as installed
from pathlib import Path

import xarray as xr

import emdata
from emdata.cube import VARIABLES, contents, in_blocks
from emdata.errors import DamagedDataError, EmdataError
from emdata.identity import canonical_json
from emdata.provenance import Step, edited_variables, step_of
from emdata.store.disks import check_room
from emdata.store.drafting import Draft
from emdata.store.files import damaged, publish, sync_name
from emdata.store.journal import Journal, append
from emdata.store.leases import lease
from emdata.store.links import versions_read
from emdata.store.manifest import CUBE, Version, read_manifest, read_summary, write_manifest
from emdata.store.pieces import Pieces, gathering

_LIBRARIES = ("numpy", "scipy", "numba", "xarray", "dask", "zarr")
# These go through all their data to find their id, so they would gain nothing by resuming.
_READ_AGAIN = ("ingest", "external")

log = logging.getLogger(__name__)


def commit(root: Path, cube: xr.Dataset, name: str | None) -> Version:
    """See `Store.commit`."""
    if edited_variables(cube):
        from emdata.signal.refresh import refresh

        cube = refresh(cube)  # if that changes anything, the cube is external
    step = step_of(cube)
    cube = in_blocks(cube)
    draft = Draft(cube)
    if step.external_data is not None:
        _check_room_before_hashing(root, draft)
    folder = root / "versions" / step.id
    needs = {step.id}.union(*(versions_read(cube[key].data) for key in VARIABLES if key in cube))
    with lease(root, needs) as scratch:
        reused = folder.is_dir() or not _write(draft, step, scratch, folder)
        journal = Journal.read(root)
        name = name or _default_name(step, journal, folder.parent)
        version = Version(folder, name, read_manifest(folder), reused)
        if reused:
            _check_complete(version)
            sync_name(folder)  # its writer may not have got that far
        append(root, scratch, {"name": name, "id": step.id})
    if journal.tags.get(name, step.id) != step.id:
        log.warning(f"The name {name!r} hides a tag. Reach the tagged version as 'tag:{name}'.")
    return version


def _check_room_before_hashing(root: Path, draft: Draft) -> None:
    """An external cube's id takes a pass over its data, so its size must tell if it is new."""
    try:
        check_room(root, draft.least_bytes(), "This version")
    except EmdataError:
        stored = (read_summary(root / "versions" / key) for key in Journal.read(root).ids)
        if all(summary["contents"]["bytes"] != draft.cube.nbytes for summary in stored):
            raise


def _write(draft: Draft, step: Step, scratch: Path, target: Path) -> bool:
    """False if another writer was first."""
    root = target.parents[1]
    # No shorter than the target's, so that a path which is too long fails before it is published.
    aside = scratch / target.name[: len(str(target)) - len(str(scratch)) - 1]
    software = {"emdata": emdata.__version__, "python": platform.python_version()}
    software |= {library: installed(library) for library in _LIBRARIES}
    with gathering(
        scratch, step.id, [draft.form, software], step.name not in _READ_AGAIN
    ) as folder:
        parents = [target.parent / parent.id for parent in step.parents]
        files = draft.write(aside / CUBE, Pieces(folder, parents), root)
    manifest = {
        **step.record(),
        "created": datetime.now(UTC).isoformat(),
        "software": software,
        "contents": contents(draft.cube),
        "ancestors": [ancestor.record() for ancestor in step.ancestors()],
        "files": files,
    }
    write_manifest(aside, manifest)
    return publish(aside, target)


def _default_name(step: Step, journal: Journal, versions: Path) -> str:
    """`_name`, made unique where it stands for the same step with other options."""
    name = _name(step, journal)
    holder = journal.latest.get(name, step.id)
    if step.parents and step.id not in journal.names and holder != step.id:
        with suppress(DamagedDataError):  # it may have been removed just now
            held = read_summary(versions / holder)
            if canonical_json(held["parameters"]) != canonical_json(step.parameters):
                return f"{name}-{step.id[:4]}"
    return name


def _name(step: Step, journal: Journal) -> str:
    """The name that it has, else its parent's and a word for this step, as in "fleet-scr10"."""
    if step.id in journal.names:
        return journal.names[step.id]
    own = step.title or step.name
    return f"{_name(step.parents[0], journal)}-{own}" if step.parents else own


def _check_complete(version: Version) -> None:
    for key, entry in version.manifest["files"].items():
        path = version.path / key
        if not path.is_file() or path.stat().st_size != entry["size"]:
            raise damaged(path, "is missing or cut short")
