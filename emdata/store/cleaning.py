"""Removing versions, and clearing what interrupted commands left behind."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from emdata.errors import EmdataError
from emdata.store.disks import is_full, writing_to
from emdata.store.files import delete, delete_large, move, sync
from emdata.store.journal import Journal, append
from emdata.store.leases import locked, needed, new_scratch, scratch_paths, survey
from emdata.store.manifest import SHORT_ID

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Freed:
    """What went or, in a dry run, would go: ids of versions, or paths of leftovers.

    `shared_bytes` are not freed, since something that stays has hard links to them.
    """

    items: list[str]
    freed_bytes: int
    shared_bytes: int


def remove(root: Path, ids: Sequence[str], force: bool, dry_run: bool) -> Freed:
    """See `Store.remove`."""
    folders = [root / "versions" / key for key in ids]
    freed = Freed(list(ids), *_space(folders))
    if dry_run:
        with locked(root):
            _check_removable(root, ids, force)
        return freed
    # Once renamed, a version is a leftover like any other, which `gc` clears if this does not.
    leftovers = []
    try:
        with writing_to(root), locked(root):
            _check_removable(root, ids, force)
            for folder in folders:
                leftovers.append(new_scratch(root))
                move(folder, leftovers[-1])
                sync(folder.parent)  # or a crash could bring it back, with some files deleted
                _record_removal(root, leftovers[-1], folder.name)
    finally:
        _delete(leftovers)
    return freed


def _record_removal(root: Path, leftover: Path, version_id: str) -> None:
    try:
        append(root, leftover, {"removed": version_id})
    except OSError as error:
        if not is_full(error):
            raise
        for path in list(leftover.iterdir()):  # which is how a full disk gets room again
            delete(path)
        append(root, leftover, {"removed": version_id})


def _delete(paths: Sequence[Path]) -> None:
    for path in paths:
        delete_large(path)
        if os.path.lexists(path):
            log.warning(f"{path} is in use or not yours. `emdata gc` will try it again.")


def _check_removable(root: Path, ids: Sequence[str], force: bool) -> None:
    journal, busy = Journal.read(root), needed(root)
    for key in ids:
        journal.find(key)
        which = f"{journal.names.get(key, 'The version')} ({key[:SHORT_ID]})"
        if key in busy:
            raise EmdataError(
                f"{which} is in use by a command that is writing to the store. Remove it when "
                "that has finished."
            )
        if (tags := journal.tags_of(key)) and not force:
            raise EmdataError(
                f"{which} has the tag {tags[0]!r}, which keeps it. Add --force to remove both."
            )


def collect_leftovers(root: Path, dry_run: bool) -> Freed:
    """See `Store.gc`."""
    if not scratch_paths(root):
        return Freed([], 0, 0)
    with locked(root):
        _, leftovers = survey(root)
    # A lease is never taken twice, so what is dead now stays dead.
    folders = [str(path) for path in leftovers if path.suffix != ".lock"]
    freed = Freed(folders, *_space(leftovers))
    if dry_run:
        return freed
    _delete(leftovers)
    gone = [folder for folder in folders if not os.path.lexists(folder)]
    return Freed(gone, freed.freed_bytes - _space(leftovers)[0], freed.shared_bytes)


def _space(paths: Sequence[Path]) -> tuple[int, int]:
    """The bytes that deleting `paths` frees, and those that links from elsewhere keep."""
    links: Counter[object] = Counter()
    files = {}
    for path in _files(paths):
        try:
            status = path.lstat()
        except FileNotFoundError:
            continue
        # Some file systems number no file, and those have no links either.
        key = (status.st_dev, status.st_ino) if status.st_ino else path
        links[key] += 1
        files[key] = status
    freed = sum(status.st_size for key, status in files.items() if links[key] >= status.st_nlink)
    return freed, sum(status.st_size for status in files.values()) - freed


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_symlink() or not path.is_dir():
            yield path
        else:
            yield from (Path(top, name) for top, _, names in os.walk(path) for name in names)
