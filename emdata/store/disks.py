"""A disk's refusals in plain words: foreseen where that can be done, and explained where not."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from emdata.errors import EmdataError
from emdata.store import files
from emdata.wording import size

_LONGEST_ON_WINDOWS = 247  # of a folder's path, unless long paths are enabled


def free_bytes(path: Path) -> int:
    """The room on the disk of `path`, which need not exist yet."""
    return shutil.disk_usage(next(p for p in (path, *path.parents) if p.exists())).free


def check_room(place: Path, needed: int, what: str) -> None:
    """Refuse to write `needed` bytes in `place` if they would not fit."""
    if needed > (free := free_bytes(place)):
        raise EmdataError(
            f"{what} needs {size(needed)}, and the disk of {place} has {size(free)} free. "
            f"{_make_room(place)}, or write to another disk."
        )


def _make_room(place: Path) -> str:
    is_store = (place / "versions").is_dir()
    return "Make room with `emdata gc` or `emdata remove`" if is_store else "Make room"


def is_full(error: BaseException) -> bool:
    """Whether `error` says that a disk or a quota is used up."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turns the system's reasons for not writing in `place` into errors with a remedy."""
    try:
        yield
    except OSError as error:
        path = Path(str(error.filename))
        ours = path.is_relative_to(place) or path in place.parents
        if is_full(error):
            problem = f"its disk is full. {_make_room(place)}"
        elif error.errno == errno.EROFS:
            problem = "it is read-only. Make it writable"
        elif ours and isinstance(error, PermissionError) and files.WINDOWS:
            problem = f"{path} is read-only or in use. Close the program that has it open"
        elif ours and isinstance(error, PermissionError):
            problem = f"{path} is read-only to you. Change its permissions"
        elif ours and files.WINDOWS and len(str(path)) > _LONGEST_ON_WINDOWS:
            problem = "the paths in it are too long for Windows. Enable long paths"
        else:
            raise
        raise EmdataError(f"Cannot write to {place}: {problem}, or write elsewhere.") from error
