"""Where a copy's files go until they are published: pieces in a folder, or objects in a bucket."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from emdata.errors import EmdataError
from emdata.identity import sha256_of
from emdata.store.disks import check_room
from emdata.store.files import file_entry, move, publish, share, sync_all, sync_name
from emdata.store.journal import append, entry_file
from emdata.store.leases import lease, locked
from emdata.store.manifest import CUBE, MANIFEST, SUMMARY, Version, summary_text
from emdata.store.pieces import gathering
from emdata.store.places import Entry, Place, entry_at
from emdata.store.s3 import S3Error, S3Path

_QUIET = timedelta(minutes=10)  # an upload that has added nothing for so long has stopped


class Folder:
    """A new version's files gather as pieces, which outlive an interruption, as a writer's do."""

    def __init__(self, root: Path, scratch: Path, pieces: Path) -> None:
        self.root, self.scratch, self.pieces = root, scratch, pieces

    def begin(self, version: Version) -> bool:
        """Whether the version is published here already."""
        return (self.root / "versions" / version.id).is_dir()

    def place(self, version: Version, key: str) -> Path:
        """Where a file of an unpublished version goes."""
        return self.pieces / f"{sha256_of([version.id, key])[:24]}.copy"

    def check_room(self, wanted: Sequence[tuple[Sequence[Any], int]]) -> None:
        """Refuse files, each with its size and all the places that it is wanted in."""
        needed = sum(size for paths, size in wanted if not any(map(Path.exists, paths)))
        check_room(self.root, needed, "The copy")

    def holds(self, path: Any, entry: Entry, original: bytes | None) -> bool:
        return path.is_file() and file_entry(path) == entry

    def write(self, path: Any, data: bytes) -> None:
        with self._draft_of(path) as draft:
            draft.write_bytes(data)

    def duplicate(self, twin: Any, path: Any) -> None:
        with self._draft_of(path) as draft:
            share(twin, draft)

    @contextmanager
    def _draft_of(self, path: Path) -> Iterator[Path]:
        yield (draft := self.scratch / secrets.token_hex(8))
        if path.parent == self.pieces:
            move(draft, path)
        else:  # it mends a published version
            path.parent.mkdir(parents=True, exist_ok=True)
            publish(draft, path)

    def publish(self, version: Version, manifest: bytes) -> None:
        aside = self.scratch / version.id
        pieces = {key: self.place(version, key) for key in version.manifest["files"]}
        sync_all(pieces.values())
        for key, piece in pieces.items():
            (aside / CUBE / key).parent.mkdir(parents=True, exist_ok=True)
            move(piece, aside / CUBE / key)
        (aside / SUMMARY).write_bytes(summary_text(version.manifest))
        (aside / MANIFEST).write_bytes(manifest)
        publish(aside, self.root / "versions" / version.id)

    def naming(self) -> AbstractContextManager[None]:
        return locked(self.root)

    def append(self, entry: dict[str, Any]) -> None:
        sync_name(self.root / "versions" / entry["id"])  # another writer may have published it
        append(self.root, self.scratch, entry)


class Bucket:
    """A new version's files go straight to their places. Its manifest is what publishes it."""

    def __init__(self, root: S3Path) -> None:
        self.root = root
        self.objects: dict[S3Path, dict[str, Any]] = {}
        self.listed: set[tuple[str, ...]] = set()  # the folders whose `objects` are known
        self.depth = len(root.parts) + 2
        self.claims: list[S3Path] = []

    def begin(self, version: Version) -> bool:
        folder = self.root / "versions" / version.id
        found = folder.objects()
        if folder / MANIFEST not in found:
            found = self._claim(version, folder)
        self.objects |= found
        self.listed.add(folder.parts)
        return folder / MANIFEST in found

    def _claim(self, version: Version, folder: S3Path) -> dict[S3Path, dict[str, Any]]:
        """Keep out an upload of the same id in other bytes, as from another type of CPU.

        Each leaves its mark and then looks for others', so at most one of them goes on.
        """
        marks = self.root / "tmp" / version.id
        own = marks / sha256_of(version.manifest["files"])[:16]
        own.write_bytes(b"copying")
        self.claims.append(own)
        rivals = marks.objects()
        now, found = rivals.pop(own, None), folder.objects()
        if rivals and now and folder / MANIFEST not in found:
            latest = max(item["LastModified"] for item in (rivals | found).values())
            if now["LastModified"] - latest < _QUIET:
                raise EmdataError(
                    f"Another build of {version.short_id} is being copied to {self.root}. Try "
                    f"again when that has finished, or {_QUIET.seconds // 60} minutes after it "
                    "stopped."
                )
        return found

    def place(self, version: Version, key: str) -> S3Path:
        return self.root / "versions" / version.id / CUBE / key

    def check_room(self, wanted: Sequence[tuple[Sequence[Any], int]]) -> None:
        """A bucket has room."""

    def holds(self, path: Any, entry: Entry, original: bytes | None) -> bool:
        """An ETag is most often the MD5 of the bytes, and then they need not be fetched."""
        listed = self.objects.get(path, {})
        size = listed.get("Size") if path.parts[: self.depth] in self.listed else path.size()
        if size != entry["size"]:
            return False
        md5 = original and hashlib.md5(original, usedforsecurity=False).hexdigest()
        return md5 == listed.get("ETag", "").strip('"') or entry_at(path) == entry

    def write(self, path: Any, data: bytes) -> None:
        path.write_bytes(data)

    def duplicate(self, twin: Any, path: Any) -> None:
        path.copy_from(twin)

    def publish(self, version: Version, manifest: bytes) -> None:
        folder = self.root / "versions" / version.id
        found = folder.objects()
        for key, entry in version.manifest["files"].items():
            if found.get(folder / CUBE / key, {}).get("Size") != entry["size"]:
                raise S3Error(f"{folder / CUBE / key} was sent, and is not there. Copy again.")
        if folder / MANIFEST in found:
            return
        # What another build left would pass for data with Zarr's own readers.
        listed = {folder / CUBE / key for key in version.manifest["files"]}
        for path in found.keys() - listed - {folder / SUMMARY}:
            path.unlink()
        (folder / SUMMARY).write_bytes(summary_text(version.manifest))
        (folder / MANIFEST).write_bytes(manifest)

    def naming(self) -> AbstractContextManager[None]:
        return nullcontext()

    def append(self, entry: dict[str, Any]) -> None:
        name, content = entry_file(self.root, entry)
        (self.root / "journal" / name).write_bytes(content)


Destination = Folder | Bucket


@contextmanager
def receiving(root: Place, ids: Sequence[str]) -> Iterator[Destination]:
    """The store at `root`, made ready for the versions with these ids."""
    if isinstance(root, Path):
        with lease(root, ids) as scratch, gathering(scratch, ids[-1], "copy", True) as pieces:
            yield Folder(root, scratch, pieces)
        return
    bucket = Bucket(root)
    try:
        yield bucket
    finally:
        with suppress(S3Error):  # a mark that stays goes stale, so deleting needs no permission
            for mark in bucket.claims:
                mark.unlink()
