"""A run's folder: choosing it, and writing files into it that appear whole or not at all."""

import os
import re
import secrets
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from emdata.errors import EmdataError
from emdata.outputs import output_path, written_aside
from emdata.recognition.record import RECORD, UNFINISHED, read_fields
from emdata.store.files import delete

_LEFTOVER = re.compile(r"unfinished-[0-9a-f]{12}")
"""What `written_aside` leaves if it is killed."""


def fresh_folder(model: str) -> Path:
    """A folder under ./runs that no other run takes."""
    return Path("runs", f"{model}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")


def check_destination(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that a training could not or should not write. Changes nothing."""
    output_path(folder)
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise EmdataError(f"{nearest} is not a folder that you can write to. Choose another --out.")
    if nearest != folder or all(map(_is_leftover, folder.iterdir())):
        return
    if (folder / UNFINISHED).is_file() and not (folder / RECORD).exists():
        return
    try:
        read_fields(folder)
    except EmdataError:
        raise EmdataError(
            f"{folder} holds files, and no checkpoint. Give --out a new or an empty folder."
        ) from None
    if not overwrite:
        raise EmdataError(f"{folder} holds a checkpoint. Choose another --out, or add --overwrite.")


def clear_leftovers(folder: Path) -> None:
    """Remove what killed writes have left in `folder`."""
    for path in filter(_is_leftover, list(folder.iterdir())):
        delete(path)


def _is_leftover(path: Path) -> bool:
    return bool(_LEFTOVER.fullmatch(path.name)) and path.is_dir()


def put(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write all of `files` aside, and then name them in their order."""
    with ExitStack() as stack:
        if folder.exists():  # It stays: it may be the working directory, or hold the user's notes.
            drafts = {
                name: stack.enter_context(written_aside(folder / name, overwrite=True))
                for name in reversed([*files])
            }
        else:
            aside = stack.enter_context(written_aside(folder, False, folder_of=[*files]))
            aside.mkdir()
            drafts = {name: aside / name for name in files}
        for name, content in files.items():
            drafts[name].write_bytes(content)
