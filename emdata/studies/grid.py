"""From a ``[study]`` table to its cells. Nothing here touches data."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from emdata.catalog import suggestion
from emdata.errors import EmdataError
from emdata.options import choice
from emdata.studies.labels import label, spelling
from emdata.study_schema import Study
from emdata.wording import some

MAX_CELLS = 10_000
MAX_CASES = 100
PROTOCOLS = ("full", "reduced")
TABLES = ("derive", "augment", "select", "split", "train")
SEED = "train.seed"

Condition = Mapping[str, Collection[str]]
"""For each of some axes, the `spelling`s that fit."""


@dataclass(frozen=True)
class Cell:
    """One training run. `place` has its value on each axis, and `keywords` all that it sets."""

    place: Mapping[str, Any]
    keywords: Mapping[str, Any]

    def fits(self, condition: Condition) -> bool:
        return all(spelling(self.place[axis]) in values for axis, values in condition.items())


@dataclass(frozen=True)
class Grid:
    """A protocol's axes by their dotted keys, with the seeds last, and its cells in order."""

    protocol: str
    axes: Mapping[str, Sequence[Any]]
    cells: Sequence[Cell]

    def name(self, axis: str) -> str:
        """An axis in as few words as tell it from the others."""
        short = "split" if axis == "split.by" else axis.rpartition(".")[2]
        return short if _axes_called(short, self.axes) == [axis] else axis

    def words(self, cell: Cell) -> str:
        """As in "model=rnn seed=0"."""
        varied = [axis for axis, values in self.axes.items() if len(values) > 1] or self.axes
        return " ".join(f"{self.name(axis)}={label(cell.place[axis])}" for axis in varied)

    def chosen(self, only: Sequence[str], skip: Sequence[str]) -> list[bool]:
        """Whether each cell fits all the axes in `only`, and none of those in `skip`."""
        wanted, unwanted = self._filter("--only", only), self._filter("--skip", skip)
        chosen = [
            cell.fits(wanted) and not any(cell.fits({k: v}) for k, v in unwanted.items())
            for cell in self.cells
        ]
        if not any(chosen):
            raise EmdataError("--only and --skip leave no cell. Skip less.")
        return chosen

    def _filter(self, flag: str, pairs: Sequence[str]) -> Condition:
        condition: dict[str, set[str]] = {}
        for pair in pairs:
            name, equals, values = pair.partition("=")
            if not equals:
                raise EmdataError(f"{flag} takes KEY=VALUE, as in seed=0, not {pair!r}.")
            axis = axis_called(flag, name.strip(), self.axes)
            found = _known_values(flag, axis, values.split(","), self.axes[axis])
            condition.setdefault(axis, set()).update(found)
        return condition


def axis_called(where: str, name: str, axes: Collection[str]) -> str:
    """The axis with that dotted key, or whose key ends so. A keyword of training comes first."""
    found = _axes_called(name, axes)
    if not found:
        raise EmdataError(f"{where}: `{name}` is not an axis. {suggestion(name, axes)}")
    if len(found) > 1:
        raise EmdataError(f"{where}: `{name}` may be {' or '.join(found)}. Write it in full.")
    return found[0]


def _axes_called(name: str, axes: Collection[str]) -> list[str]:
    exact = [axis for axis in axes if axis in (name, f"train.{name}", f"{name}.by")]
    return exact or [axis for axis in axes if axis.endswith(f".{name}")]


def every_axis(study: Study) -> dict[str, list[Any]]:
    """The values that each axis has in either protocol."""
    protocols = [_axes(study, name) for name in PROTOCOLS if name == "full" or study.reduced]
    return {axis: [value for axes in protocols for value in axes[axis]] for axis in protocols[0]}


def size_of(study: Study, protocol: str) -> int:
    """The number of cells."""
    return math.prod(map(len, _axes(study, protocol).values()))


def grid_of(study: Study, protocol: str | None, seed: Any = None) -> Grid:
    """The cells of a protocol, by default of the reduced one if there is one.

    `seed` is that of the catalog's ``[train]``, for a study without seeds.
    """
    protocol = choice("protocol", protocol or PROTOCOLS[bool(study.reduced)], PROTOCOLS)
    reduced = study.reduced if protocol == "reduced" else None
    if protocol == "reduced" and reduced is None:
        raise EmdataError("There is no [study.reduced]. Add one, or leave out --protocol.")
    if (size := size_of(study, protocol)) > MAX_CELLS:
        raise EmdataError(
            f"The {protocol} protocol has {size:,} cells, and the limit is {MAX_CELLS:,}. Take "
            "fewer values or seeds."
        )
    axes, known = _axes(study, protocol), every_axis(study)
    if seed is not None and not (study.seeds or (reduced and reduced.seeds)):
        axes[SEED] = [seed]
    cases = _cases("study", study.cases, known)
    cases += _cases("study.reduced", reduced.cases, known) if reduced else []
    cells = []
    for values in itertools.product(*axes.values()):
        place = dict(zip(axes, values, strict=True))
        bare = Cell(place, place)
        keywords = {k: v for when, sets in cases if bare.fits(when) for k, v in sets.items()}
        cells.append(Cell(place, keywords | place))
    return Grid(protocol, axes, cells)


def _axes(study: Study, protocol: str) -> dict[str, list[Any]]:
    axes = {_checked_key("study.axes", key): values for key, values in study.axes.items()}
    seeds = study.seeds or [0]
    if protocol == "reduced" and study.reduced:
        changed = study.reduced.axes.items()
        axes |= {axis_called("`study.reduced.axes`", key, axes): values for key, values in changed}
        seeds = study.reduced.seeds or seeds
    axes[SEED] = seeds
    for axis, values in axes.items():
        if not isinstance(values, list) or not values:
            raise EmdataError(f"The axis `{axis}` is {values!r:.60}. Give a list of values.")
        if len(values) <= MAX_CELLS and len(set(map(spelling, values))) < len(values):
            raise EmdataError(f"The axis `{axis}` has a value twice. Give each once.")
    return axes


def _checked_key(where: str, key: str) -> str:
    table, _, keyword = key.partition(".")
    if table not in TABLES or not keyword:
        raise EmdataError(
            f"`{where}.{key}` must be a table and its key, as in train.model, split.by or "
            f"train.options.depth. The tables are {', '.join(TABLES)}."
        )
    if key == SEED:
        raise EmdataError(f"`{where}.{key}`: give the seeds in `study.seeds`.")
    if key == "train.options":
        raise EmdataError(f"`{where}.{key}`: name the option, as in train.options.depth.")
    return key


def _cases(
    where: str, cases: Sequence[Mapping[str, Any]], axes: Mapping[str, Sequence[Any]]
) -> list[tuple[Condition, dict[str, Any]]]:
    """Each case's condition, and the keywords that it sets."""
    if len(cases) > MAX_CASES:
        raise EmdataError(f"`{where}.cases` has over {MAX_CASES} entries. Join some.")
    found: list[tuple[Condition, dict[str, Any]]] = []
    for number, case in enumerate(cases, 1):
        here, when, keywords = f"{where}.cases #{number}", {}, {}
        for key, value in case.items():
            if key.startswith("when."):
                axis = axis_called(f"`{here}`", key.removeprefix("when."), axes)
                values = value if isinstance(value, list) else [value]
                when[axis] = _known_values(f"`{here}`", axis, values, axes[axis])
            elif _checked_key(here, key) in axes:
                raise EmdataError(f"`{here}` sets `{key}`, which is an axis. Use one of them.")
            else:
                keywords[key] = value
        found.append((when, keywords))
    return found


def _known_values(where: str, axis: str, values: Iterable[Any], held: Sequence[Any]) -> set[str]:
    """The spellings of `values`, all of which the axis must have."""
    known, found = {spelling(value): label(value) for value in held}, set()
    for value in values:
        if spelling(value) not in known:
            raise EmdataError(
                f"{where}: the axis `{axis}` has no value {label(value)!r}. It has "
                f"{some(list(known.values()), 20)}."
            )
        found.add(spelling(value))
    return found
