"""Copying a version and its lineage from one store to another.

First all files are brought over and checked. Then the versions are published, parents first, and
then named. So a damaged source publishes nothing, and an interrupted copy shows no partial version.
"""

import logging
import os
from collections.abc import Container, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath

from emdata.errors import DamagedDataError, EmdataError
from emdata.identity import canonical_json
from emdata.progress import progress
from emdata.store.arrivals import ON_CONFLICT, Arrival
from emdata.store.destinations import Destination, receiving
from emdata.store.files import damaged
from emdata.store.journal import check_text
from emdata.store.manifest import MANIFEST, Version, gives_id, manifest_text, summary_text
from emdata.store.places import Entry, Place, files_under, read_listed
from emdata.store.s3 import REQUESTS
from emdata.store.versions import Store, as_store

_MOST_WORKERS = 256

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Copied:
    """The `versions` as the destination has them, parents first, and what it took to copy them.

    `bytes` in `files` were sent. `spared_bytes` were there already, in this version or another.
    """

    versions: list[Version]
    files: int
    bytes: int
    spared_bytes: int

    @property
    def version(self) -> Version:
        """The one that was asked for."""
        return self.versions[-1]


@dataclass
class _Content:
    """One run of bytes: the files that hold it in the source, and that must in the destination."""

    entry: Entry
    sources: list[Place] = field(default_factory=list)
    targets: list[Place] = field(default_factory=list)
    twins: list[Place] = field(default_factory=list)  # in the destination, and not being copied


def copy(
    ref: str | Version | None,
    destination: Store | str | os.PathLike[str],
    store: Store | str | os.PathLike[str] | None = None,
    *,
    name: str | None = None,
    lineage: bool = True,
    on_conflict: str = "refuse",
    workers: int | None = None,
) -> Copied:
    """Copy a version from `store` to `destination`. Each is a folder or "s3://bucket/prefix".

    Parameters
    ----------
    ref
        A name, a tag, an id prefix or a `Version`. None is the current version.
    name
        The copy's name, instead of those that it has in the source.
    lineage
        Whether its stored ancestors go too. Their records always do.
    on_conflict
        If a name or a tag stands for another version in the destination: "refuse" to copy,
        "take" it from that version, or give the copy's a "suffix".
    workers
        How many files to move at a time.
    """
    if on_conflict not in ON_CONFLICT:
        raise EmdataError(f"--on-conflict is refuse, take or suffix, not {on_conflict!r}.")
    if workers is not None and workers < 1:
        raise EmdataError(f"--workers must be 1 or more, not {workers}.")
    if name is not None:
        check_text("name", name)
    if not destination:
        raise EmdataError("Name the destination: a folder, or s3://bucket/prefix.")
    home = ref.folder.parents[1] if isinstance(ref, Version) else None
    source, target = as_store(store or home), as_store(destination)
    within = (target.location, *target.location.parents)
    if target.location == source.location or source.location / "versions" in within:
        raise EmdataError(f"{target.location} is the source, or part of it. Name another store.")

    here, there, asked = source.journal(), target.journal(), source.resolve(ref)
    _check(asked)
    records = reversed(asked.lineage()[1:] if lineage else [])
    stored = [record["id"] for record in records if record["id"] in here.ids]
    versions = [*(_check(source.load(key, here.names.get(key))) for key in stored), asked]
    _check_present(versions)
    Arrival(here, there, on_conflict).of(versions, name)
    with receiving(target.location, [version.id for version in versions]) as to:
        new = {version.id: version for version in versions if not to.begin(version)}
        contents = _contents(versions, new, to, target, there.ids)
        to.check_room([([*c.targets, *c.twins], c.entry["size"]) for c in contents])
        sent = _transfer(contents, to, min(workers or REQUESTS, _MOST_WORKERS))
        for version in new.values():
            to.publish(version, manifest_text(version))
        with to.naming():
            arrival = Arrival(here, target.journal(), on_conflict).of(versions, name)
            for entry in arrival.entries:
                to.append(entry)
    for note in arrival.notes:
        log.warning(note)
    names = there.names | {e["id"]: e["name"] for e in arrival.entries if "name" in e}
    arrived = [
        replace(target.load(v.id, names.get(v.id)), reused=v.id not in new) for v in versions
    ]
    whole = sum(content.entry["size"] * len(content.targets) for content in contents)
    return Copied(arrived, len(sent), sum(sent), whole - sum(sent))


def _check(version: Version) -> Version:
    """Refuse a manifest that is not this version's, or whose paths would leave its cube."""
    path = version.folder / MANIFEST
    try:
        summary_text(version.manifest)
        if not gives_id(version.manifest, version.id):
            raise damaged(path, "does not give this id")
        for key, entry in version.manifest["files"].items():
            if not (all(map(_is_plain, key.split("/"))) and isinstance(entry["size"], int)):
                raise damaged(path, f"lists {key!r}, which is no file of a cube")
    except (AttributeError, LookupError, TypeError):
        raise damaged(path, "is not a manifest that emdata wrote") from None
    return version


def _is_plain(name: str) -> bool:
    """Whether this is one step down, here and in a bucket. Windows drops final dots and spaces."""
    odd = "\\" in name or "\0" in name or "?versionId=" in name or PurePath(name).drive
    return bool(name.rstrip(". ")) and not odd


def _check_present(versions: Sequence[Version]) -> None:
    for version in versions:
        present = files_under(version.path)
        for key in version.manifest["files"]:
            if version.path / key not in present:
                raise damaged(version.path / key, "is missing")


def _contents(
    versions: Sequence[Version],
    new: Container[str],
    to: Destination,
    target: Store,
    stored: Container[str],
) -> list[_Content]:
    """What the destination must hold, with equal files together so that they travel once."""
    contents: dict[str, _Content] = {}

    def of(version: Version) -> Iterator[tuple[str, _Content]]:
        for key, entry in version.manifest["files"].items():
            yield key, contents.setdefault(canonical_json(entry), _Content(entry))

    for version in versions:
        for key, content in of(version):
            content.sources.append(version.path / key)
            if version.id in new:
                content.targets.append(to.place(version, key))
    for key in (record["id"] for record in versions[-1].lineage()):
        wanted = any(key == version.id for version in versions)
        if key in new or not (wanted or key in stored):
            continue
        # An id leaves rounding and chunking open, so the destination's own manifest counts.
        try:
            kept = _check(target.load(key, None))
        except DamagedDataError:
            if wanted:
                raise
            continue
        for within, content in of(kept):
            (content.targets if wanted else content.twins).append(kept.path / within)
    return [content for content in contents.values() if content.targets]


def _transfer(contents: Sequence[_Content], to: Destination, workers: int) -> list[int]:
    """Put every content in its places. Returns the sizes of those that had to be sent."""
    sizes, sent = [content.entry["size"] for content in contents], []
    with progress("Copying", sum(sizes)) as advance, ThreadPoolExecutor(workers) as pool:
        for size, travelled in zip(sizes, pool.map(partial(_put, to), contents), strict=True):
            advance(size)
            sent += [size] * travelled
    return sent


def _put(to: Destination, content: _Content) -> bool:
    """Whether the content had to be sent. What the destination has is checked, never trusted."""
    entry, data = content.entry, None
    for path in content.sources:
        if isinstance(path, Path):  # cheap to read, so it is checked even if it is not needed
            data = read_listed(path, entry)
    whole = {path: to.holds(path, entry, data) for path in content.targets}
    lacking = [path for path, held in whole.items() if not held]
    if not lacking:
        return False
    twins = (path for path in content.twins if to.holds(path, entry, data))
    twin = next((path for path, held in whole.items() if held), None) or next(twins, None)
    if send := twin is None:
        if not content.sources:
            raise damaged(lacking[0], "is lost or damaged, and the source has other bytes for it")
        twin = lacking.pop()
        to.write(twin, read_listed(content.sources[0], entry) if data is None else data)
    for path in lacking:
        to.duplicate(twin, path)
    return send
