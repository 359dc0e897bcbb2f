"""Files that a user asks for: written aside, named when whole, and never overwritten unasked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emdata.errors import EmdataError
from emdata.store.files import staging

PathLike = str | os.PathLike[str]


def vacant(path: PathLike, overwrite: bool, *, folder_mark: str | None = None) -> Path:
    """`path`, if a file may be written there.

    Given `folder_mark`, it is a folder that will be written. That may replace an empty folder
    or, with `overwrite`, one that holds a file of that name: never a folder of the user's own.
    """
    path = Path(path).expanduser().resolve()
    if blocked := [parent for parent in path.parents if parent.is_file()]:
        raise EmdataError(f"{blocked[0]} is a file, so nothing can be written under it.")
    if not path.exists():
        return path
    if folder_mark is None:
        if not path.is_file():
            raise EmdataError(f"{path} is not a file. Give a file's name.")
    elif not path.is_dir() or Path.cwd().resolve().is_relative_to(path):
        raise EmdataError(f"{path} cannot be replaced by a folder. Give a new folder's name.")
    elif not any(path.iterdir()):
        return path
    elif not (path / folder_mark).is_file():
        raise EmdataError(f"{path} exists, and is not an earlier export. Give a new folder's name.")
    if not overwrite:
        raise EmdataError(f"{path} exists. Choose another name, or pass --overwrite.")
    return path


@contextmanager
def written_aside(
    path: PathLike, overwrite: bool, *, folder_mark: str | None = None
) -> Iterator[Path]:
    """Yields where to write. That becomes `path` if all goes well, and is removed if not."""
    path = vacant(path, overwrite, folder_mark=folder_mark)
    nearest = next(parent for parent in path.parents if parent.is_dir())
    with staging(nearest) as folder:
        draft = folder / f"new{path.suffix}"
        yield draft
        vacant(path, overwrite, folder_mark=folder_mark)  # it may have been taken meanwhile
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_dir():
            path.rename(folder / "old")
        draft.replace(path)
