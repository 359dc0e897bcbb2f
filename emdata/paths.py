"""Paths and wildcards as users type them, read the same way on every system."""

import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from emdata.errors import EmdataError

_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\..*)?")


def expand(path: Path) -> list[Path]:
    """`path` if it exists, or else its matches as a pattern, in which [pw] is tried as it is."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on an unknown user)
    if os.path.lexists(path):
        return [_absolute(path)]
    for pattern in literal_brackets_first(str(path)):
        if matches := glob.glob(pattern, recursive=True):  # noqa: PTH207 (it may be absolute)
            return [_absolute(Path(match)) for match in matches]
    raise EmdataError(f"{path} does not exist. Give a file, a folder or a pattern that matches.")


def with_matches(paths: Iterable[Path]) -> list[Path]:
    """`paths` in their order, each wildcard replaced by its matches. Windows' shells leave them."""
    found = []
    for path in paths:
        wild = set("*?") & set(str(path)) and not os.path.lexists(path)
        found += sorted(expand(path)) if wild else [path]
    return found


def file_name(text: str) -> str:
    """`text` as a name that every file system takes, and that Windows does not see as a device."""
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]|^[. ]|[. ]$|^$', "_", text)
    return f"_{name}" if _DEVICES.fullmatch(name) else name


def _absolute(path: Path) -> Path:
    """Links stay as they are, since their names may say what the files are."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def literal_brackets_first(pattern: str) -> tuple[str, str]:
    return pattern.replace("[", "[[]"), pattern
