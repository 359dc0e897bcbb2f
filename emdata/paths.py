"""Paths and wildcards as users type them, read the same way on every system."""

import glob
import os
from pathlib import Path

from emdata.errors import EmdataError


def expand(path: Path) -> list[Path]:
    """`path` if it exists, or else its matches as a pattern, in which [pw] is tried as it is."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on an unknown user)
    if os.path.lexists(path):
        return [_absolute(path)]
    for pattern in literal_brackets_first(str(path)):
        if matches := glob.glob(pattern, recursive=True):  # noqa: PTH207 (it may be absolute)
            return [_absolute(Path(match)) for match in matches]
    raise EmdataError(f"{path} does not exist. Give a file, a folder or a pattern that matches.")


def _absolute(path: Path) -> Path:
    """Links stay as they are, since their names may say what the files are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def literal_brackets_first(pattern: str) -> tuple[str, str]:
    return pattern.replace("[", "[[]"), pattern
