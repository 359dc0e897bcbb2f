"""Files that a user asks for: written aside, named when whole, and never overwritten unasked."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from emdata.errors import EmdataError
from emdata.store.disks import free_bytes, writing_to
from emdata.store.files import IN_VERSION, move, staging, sync, sync_all
from emdata.store.places import SCHEME

PathLike = str | os.PathLike[str]

_NO_ROOM_BYTES = 1 << 20


def output_path(path: PathLike) -> Path:
    """The whole of `path`, unless it is a URL or would change a stored version."""
    if scheme := SCHEME.match(os.fspath(path)):
        raise EmdataError(
            f"Files are written to a folder, not to {scheme[1]}://. Give a path on this machine. "
            "`emdata copy` sends a version to a bucket."
        )
    path = Path(path).expanduser().resolve()
    if IN_VERSION.fullmatch(str(path)):
        raise EmdataError(f"{path} is within a stored version. Write elsewhere.")
    return path


def vacant(path: PathLike, overwrite: bool, *, folder_of: Sequence[str] = ()) -> Path:
    """`path`, if a file may be written there.

    Given `folder_of`, it is a folder that will be written, of files that fit those patterns. That
    may replace an empty folder or, with `overwrite`, one that holds the first file and nothing
    that does not fit: never anything of the user's own.
    """
    path = output_path(path)
    if blocked := [parent for parent in path.parents if parent.is_file()]:
        raise EmdataError(f"{blocked[0]} is a file, so nothing can be written under it.")
    if not path.exists():
        return path
    if not folder_of:
        if not path.is_file():
            raise EmdataError(f"{path} is not a file. Give a file's name.")
    elif not path.is_dir() or Path.cwd().resolve().is_relative_to(path):
        raise EmdataError(f"{path} cannot be replaced by a folder. Give a new folder's name.")
    elif not any(path.iterdir()):
        return path
    elif not (path / folder_of[0]).is_file():
        raise EmdataError(f"{path} exists, and is not an earlier export. Give a new folder's name.")
    elif added := next(_strangers(path, folder_of), None):
        raise EmdataError(
            f"{added} is no part of an earlier export. Move it away, or give a new folder's name."
        )
    if not overwrite:
        raise EmdataError(f"{path} exists. Choose another name, or pass --overwrite.")
    return path


def _strangers(folder: Path, patterns: Sequence[str]) -> Iterator[Path]:
    for path in folder.rglob("*"):
        if path.is_file() and not any(map(path.match, (*patterns, ".DS_Store"))):
            yield path


@contextmanager
def written_aside(
    path: PathLike, overwrite: bool, *, folder_of: Sequence[str] = ()
) -> Iterator[Path]:
    """Yields where to write. That becomes `path` if all goes well, and is removed if not."""
    path = vacant(path, overwrite, folder_of=folder_of)
    nearest = next(parent for parent in path.parents if parent.is_dir())
    with writing_to(nearest), staging(nearest) as folder:
        draft = folder / f"new{path.suffix}"
        try:
            yield draft
        except (RuntimeError, OSError) as error:
            if free_bytes(folder) < _NO_ROOM_BYTES:  # NetCDF and HDF5 do not say why they fail
                raise OSError(errno.ENOSPC, str(error)) from error
            raise
        sync_all([draft, *draft.rglob("*")])
        vacant(path, overwrite, folder_of=folder_of)  # it may have been taken meanwhile
        path.parent.mkdir(parents=True, exist_ok=True)
        _replace(path, draft, folder / "old")
        for parent in path.parents[: path.parents.index(nearest) + 1]:
            sync(parent)


def _replace(path: Path, draft: Path, old: Path) -> None:
    """No system renames onto a full folder, so that goes to `old` first, and back on a failure."""
    try:
        if path.is_dir():
            move(path, old)
        move(draft, path)
    finally:
        if old.exists() and not path.exists():
            move(old, path)


def inert(text: str) -> str:
    """Text for a CSV cell, with a ' before it if a spreadsheet would run it as a formula."""
    runs = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r", "\n"))
    return f"'{text}" if runs else text
