"""The layout file: an emdata.toml beside the exports, which states what options can.

A file follows the nearest one in its folder or above. Options that are passed prevail over a
`[[files]]` table whose pattern fits, which prevails over the top of the layout file.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emdata.errors import EmdataError
from emdata.formats.base import File
from emdata.formats.names import Name
from emdata.formats.options import LAYOUT_FILE, Options, checked
from emdata.ingest.patterns import Match, compiled, match

_MOST_BYTES = 10_000_000


@dataclass(frozen=True, eq=False)
class Layout:
    """A layout file's `checked` options: those at its top, and those of each `[[files]]`."""

    path: Path | None
    top: Mapping[str, Any]
    groups: tuple[Mapping[str, Any], ...] = ()


@dataclass(frozen=True)
class Plan:
    """How to read one file. `found` is None if the pattern that it must fit does not."""

    options: Options
    found: Match | None
    layout: Layout


class Layouts:
    """The layout files of one ingest, each read once, under the options that were passed."""

    def __init__(self, passed: Mapping[str, Any]) -> None:
        self.passed = _with_patterns_checked(checked(passed))
        self._folders: dict[Path, Layout] = {}
        self._options: dict[tuple[Layout, int | None], Options] = {}

    def of(self, folder: Path) -> Layout:
        if folder not in self._folders:
            if (path := folder / LAYOUT_FILE).is_file():
                self._folders[folder] = load(path)
            else:
                above = folder.parent != folder
                self._folders[folder] = self.of(folder.parent) if above else Layout(None, {})
        return self._folders[folder]

    def excludes(self, folder: Path) -> tuple[str, ...]:
        """The patterns of what to leave out in `folder`."""
        return self.passed.get("exclude", ()) + self.of(folder).top.get("exclude", ())

    def plan(self, path: Path) -> Plan:
        layout = self.of(path.parent)
        fitting = (n for n, group in enumerate(layout.groups) if match(group["pattern"], path))
        number = next(fitting, None)
        if (layout, number) not in self._options:
            group = {} if number is None else layout.groups[number]
            self._options[layout, number] = Options(**{**layout.top, **group, **self.passed})
        options = self._options[layout, number]
        found = match(options.pattern, path) if options.pattern else Match(Name(), None, None)
        return Plan(options, found, layout)


def load(path: Path) -> Layout:
    file = File(path)
    if len(file.data) > _MOST_BYTES:
        raise file.error(f"is over {_MOST_BYTES // 10**6} MB, so it is no layout file.")
    try:
        top = _keys(tomllib.loads(file.data.decode(file.encoding)))
        groups = top.pop("files", [])
        if not isinstance(groups, list) or not all(isinstance(each, dict) for each in groups):
            raise EmdataError("Begin each group of files with [[files]], in double brackets.")
        return Layout(path, _with_patterns_checked(checked(top)), tuple(map(_group, groups)))
    except UnicodeDecodeError:
        raise file.error("is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise file.error(
            f'is not valid TOML: {error}. Text needs plain quotes, as in ship = "tug 2", paths '
            "need / and not \\, and true and false are in lower case."
        ) from None
    except EmdataError as error:
        raise file.error(str(error)) from None


def _keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """A table under the options' names, which it may spell as flags or in the plural."""
    names = {key: key.lower().strip("-").replace("-", "_") for key in table}
    named = {{"labels": "label"}.get(names[key], names[key]): value for key, value in table.items()}
    if len(named) < len(table):
        raise EmdataError("An option is given twice, in two spellings. Keep one.")
    # In TOML, whatever follows [label] belongs to it.
    for home in ("label", "map"):
        inner = named.get(home)
        strays = {"pattern", "monostatic", "frequency_unit", "center", "scale", "columns", "dims"}
        strays |= {"polarization", "ship"} if home == "label" else set()
        if isinstance(inner, dict) and (found := sorted(strays & set(inner))):
            raise EmdataError(f"`{found[0]}` stands below [{home}], so it is in it. Move it up.")
    return named


def _group(table: Mapping[str, Any]) -> Mapping[str, Any]:
    group = _with_patterns_checked(checked(_keys(table)))
    if "pattern" not in group:
        raise EmdataError('Each [[files]] needs a pattern, as in pattern = "measured/*.csv".')
    if misplaced := sorted({"label", "exclude"} & set(group)):
        raise EmdataError(f"`{misplaced[0]}` is for all files. Move it above the first [[files]].")
    return group


def _with_patterns_checked(options: dict[str, Any]) -> dict[str, Any]:
    if "pattern" in options:
        compiled(options["pattern"])
    return options
