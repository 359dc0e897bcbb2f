"""What is known of a file besides its contents: its place, its neighbours and the options."""

from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from emdata.errors import EmdataError
from emdata.formats.names import Name, parse_path, twin_files, twins_among, words_before_digits
from emdata.formats.options import Options, how_to_state


@dataclass(frozen=True)
class Place:
    """Where a file was found. Both lists of folder names run outwards from the file.

    `inner` ends with the folder that the user gave. The `outer` ones, above it, are trusted
    only if they hold nothing but a fact, since "HP backup" says nothing of an export in it.
    """

    path: Path
    inner: tuple[str, ...]
    outer: tuple[str, ...]

    def names(self, twins: Collection[str] = ()) -> list[Name]:
        """What the file's name says, then each inner and outer folder's."""
        return parse_path(self.path.name, self.inner + self.outer, len(self.inner), twins)


@dataclass(frozen=True)
class Selection:
    """The files that are being read, for formats whose files accompany each other."""

    paths: Sequence[Path] = ()
    excludes: Callable[[Path], bool] = lambda path: False
    _json: dict[Path, list[Path]] = field(default_factory=dict)

    def json_beside(self, path: Path) -> list[Path]:
        """The JSON files in a file's folder, selected or not. Each folder is listed once."""
        if (folder := path.parent) not in self._json:
            self._json[folder] = list(folder.glob("*.[jJ][sS][oO][nN]"))
        return self._json[folder]

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(map(str, self.paths))

    def namesakes(self, path: Path) -> list[str]:
        """The selected paths that begin as this one does, up to its extension."""
        stem = str(path).removesuffix(path.suffix)
        start, end = (bisect_left(self._sorted, each) for each in (stem, stem + "\U0010ffff"))
        return self._sorted[start:end]

    @cached_property
    def twins(self) -> frozenset[str]:
        """The folders' and files' names that differ from another only in their polarization."""
        folders = twins_among(name for folder in self._inside for name in folder.parts)
        return folders | twin_files(path.name for path in self.paths)

    @cached_property
    def signed(self) -> dict[Path, set[str]]:
        """For each folder, the angles' words after which a hyphen in it is a minus sign."""
        return {folder: words_before_digits(names) for folder, names in self._inside.items()}

    @cached_property
    def _inside(self) -> dict[Path, set[str]]:
        """The names of the files and folders in each folder."""
        inside: dict[Path, set[str]] = {}
        for path in self.paths:
            while (folder := path.parent) not in inside:
                inside[folder], path = {path.name}, folder
            inside[folder].add(path.name)
        return inside


class Clues:
    """One file's path and options, the options that were `used`, and the `assumptions` made.

    `matched` is what a path pattern found. It takes the place of what names seem to say.
    """

    def __init__(
        self,
        place: Place,
        options: Options,
        matched: Name | None = None,
        selection: Selection | None = None,
    ) -> None:
        self.place, self.options = place, options
        self.selection = selection or Selection()
        self.assumptions: list[str] = []
        self.used: dict[str, Any] = {}
        given = 1 + len(place.inner)
        names = place.names(self.selection.twins)
        self._names = names[:given] + [Name() if n.rest else n for n in names[given:][:2]]
        self._matched = matched or Name()

    def stated(self, key: str) -> Any:
        """An option that shapes the data, and so the version's id."""
        if value := getattr(self.options, key):
            self.used[key] = value
        return value

    def assume(self, assumption: str) -> None:
        """Record an assumption. Equal ones from many files are shown once."""
        self.assumptions.append(assumption)

    def error(self, problem: str) -> EmdataError:
        return EmdataError(f"{self.place.path}: {problem}")

    def lacking(self, problem: str, **examples: str | float | dict[str, str]) -> EmdataError:
        """The error for a fact that the options in `examples` would supply."""
        return self.error(f"{problem} {how_to_state(**examples)}")
