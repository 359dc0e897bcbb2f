"""From the paths that a user gives to the files that they mean."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from emdata.cube import natural_key
from emdata.errors import EmdataError
from emdata.formats.clues import Place
from emdata.formats.native import is_zarr
from emdata.formats.options import LAYOUT_FILE
from emdata.paths import expand, literal_brackets_first
from emdata.store.versions import is_store

Excludes = Callable[[Path], Sequence[str]]  # the patterns that hold in a folder
_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "__pycache__", "$recycle.bin"}


@dataclass(frozen=True)
class Skipped:
    """A file or folder that was not read, and why."""

    path: Path
    reason: str


def discover(paths: Sequence[Path], exclude: Excludes) -> tuple[list[Place], list[Skipped]]:
    """Every file and Zarr folder at or under `paths`, once each, and what was passed over."""
    places: dict[Path, Place] = {}
    skipped: dict[Skipped, None] = {}
    # Outer folders go first, so that a file that is given twice keeps its fuller path.
    roots = sorted({root for path in paths for root in expand(path)}, key=_outermost_first)
    for root in roots:
        for found in _from_root(root, exclude):
            if isinstance(found, Skipped):
                skipped[found] = None
            else:
                places.setdefault(found.path, found)
    return list(places.values()), list(skipped)


def _outermost_first(path: Path) -> tuple[int, object]:
    return len(path.parts), natural_key(str(path))


def _from_root(root: Path, exclude: Excludes) -> Iterator[Place | Skipped]:
    if is_store(root):
        yield Skipped(root, "an emdata store")
        return
    if root.name == LAYOUT_FILE:
        root = root.parent
    is_tree = root.is_dir() and not is_zarr(root)
    top = root if is_tree else root.parent
    # A home folder is often named after the computer's maker, HP.
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    names = [folder.name for folder in (top, *top.parents) if not home.is_relative_to(folder)]
    inner, outer = tuple(names[:1]), tuple(names[1:])
    if is_tree:
        yield from _walk(root, inner, outer, exclude, frozenset())
    elif excluded(root, 1, exclude(top)):
        yield Skipped(root, "excluded")
    else:
        yield Place(root, inner, outer)


def _walk(
    folder: Path,
    inner: tuple[str, ...],
    outer: tuple[str, ...],
    exclude: Excludes,
    above: frozenset[Path],
) -> Iterator[Place | Skipped]:
    real = folder.resolve()
    if real in above:
        yield Skipped(folder, "a link to a folder above it")
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    patterns = exclude(folder)
    for entry in (entry for entry in entries if entry.name != LAYOUT_FILE):
        path = folder / entry.name
        if excluded(path, len(above) + 1, patterns):
            yield Skipped(path, "excluded")
        elif entry.name.startswith((".", "~$")) or entry.name.lower() in _SYSTEM_NAMES:
            yield Skipped(path, "a hidden or system file")
        elif (
            entry.name.lower() in (LAYOUT_FILE, f"{LAYOUT_FILE}.txt")
            and not (folder / LAYOUT_FILE).exists()
        ):
            raise EmdataError(f"{path} is meant as a layout file. Rename it to {LAYOUT_FILE}.")
        elif not entry.is_dir():
            # A broken link goes on, to be refused as unreadable.
            special = not entry.is_file() and path.exists()
            yield Skipped(path, "not a regular file") if special else Place(path, inner, outer)
        elif is_store(path):
            yield Skipped(path, "an emdata store")
        elif is_zarr(path):
            yield Place(path, inner, outer)
        else:
            yield from _walk(path, (entry.name, *inner), outer, exclude, above | {real})


def excluded(path: Path, depth: int, patterns: Sequence[str]) -> bool:
    """Whether a pattern matches the end of `path`, or all `depth` parts below the given folder."""
    for pattern in patterns:
        parts = Path(pattern.replace("\\", "/").replace("**/", "")).parts
        spellings = literal_brackets_first("/".join(parts).casefold())
        for length in (len(parts), depth):
            end = "/".join(path.parts[-length:]).casefold()
            if any(fnmatchcase(end, spelling) for spelling in spellings):
                return True
    return False
