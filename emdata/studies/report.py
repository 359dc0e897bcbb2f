"""A study's table, beside the published figures, and the files that it ends in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from emdata.catalog import suggestion
from emdata.errors import EmdataError
from emdata.outputs import vacant, written_aside
from emdata.studies.grid import SEED, Cell, Condition, Grid, axis_called
from emdata.studies.labels import spelling
from emdata.studies.rows import SHARES, TITLES, Run, rows_of
from emdata.studies.tables import Comparison
from emdata.study_schema import Published, Study
from emdata.wording import count, some

_MOST_NAMED = 12

Figure = tuple[Condition, str, float]
"""The cells that a published figure is for, its measure, and its value."""


@dataclass(frozen=True)
class Report:
    """How a study's results are shown. `across` is the axis that its plots run along."""

    study: Study
    grid: Grid
    title: str
    across: str | None
    published: Sequence[Figure]

    @classmethod
    def of(cls, study: Study, grid: Grid, title: str) -> Self:
        """Refuses a wrong measure, axis or published figure."""
        for name in study.measures:
            if name not in TITLES:
                raise EmdataError(f"`study.measures` has {name!r}. {suggestion(name, TITLES)}")
        axes = [axis for axis in grid.axes if axis != SEED]
        across = study.across and axis_called("`study.across`", study.across, axes)
        published = [
            figure
            for place, table in enumerate(study.published, 1)
            for figure in _figures(f"`study.published #{place}`", table, axes)
        ]
        return cls(study, grid, title, across, published)

    def check_destination(self, folder: Path, overwrite: bool) -> None:
        """Refuse a folder that `write` should not write to."""
        for name in ("table.csv", "table.tex", *(f"{name}.png" for name in self.study.measures)):
            vacant(folder / name, overwrite)

    def table(self, runs: Sequence[Run | None], failed: Sequence[str]) -> Comparison:
        """From each cell's scores, or None if it has none, and the names of those that `failed`."""
        seeds, rows = len(self.grid.axes[SEED]), []
        for start in range(0, len(runs), seeds):
            cell = self.grid.cells[start]
            published = {name: value for when, name, value in self.published if cell.fits(when)}
            done = [run for run in runs[start : start + seeds] if run]
            rows += rows_of(self._labels(cell, done), done, published)
        return Comparison(rows, self.study.measures, list(self._remarks(runs, failed)))

    def write(self, table: Comparison, folder: Path) -> list[Path]:
        """The table as CSV and LaTeX, and a plot of each measure."""
        from emdata.studies.plots import plot

        files = {"table.csv": table.csv().encode(), "table.tex": table.latex().encode()}
        title = f"{self.title}, {self.grid.protocol} protocol"
        for name in table.measures:
            files[f"{name}.png"] = plot(table, name, self.across and self._key(self.across), title)
        for name, content in files.items():
            with written_aside(folder / name, overwrite=True) as draft:
                draft.write_bytes(content)
        return [(folder / name).expanduser().absolute() for name in files]

    def _key(self, axis: str) -> str:
        """Its label, which is in full where the short one heads a column of results."""
        name = self.grid.name(axis)
        return axis if name in (*TITLES, "epochs", "seeds", "samples", "interval") else name

    def _labels(self, cell: Cell, done: Sequence[Run]) -> dict[str, Any]:
        labels = {self._key(axis): value for axis, value in cell.place.items() if axis != SEED}
        known = {key: done[0][key] if done else None for key in ("model", "split")}
        held = [each["polarization"] for each in done[0]["polarizations"]] if done else []
        known["polarization"] = held or None
        return labels | {key: value for key, value in known.items() if key not in labels}

    def _remarks(self, runs: Sequence[Run | None], failed: Sequence[str]) -> Iterator[str]:
        grid = self.grid
        seeds = some([str(seed) for seed in grid.axes[SEED]], 20)
        yield (
            f"{self.title}, {grid.protocol} protocol, seed{'s' * (len(grid.axes[SEED]) > 1)} "
            f"{seeds}: {sum(map(bool, runs)):,} of {count(len(runs), 'cell')} done."
        )
        missing = [grid.words(cell) for cell, run in zip(grid.cells, runs, strict=True) if not run]
        left = [name for name in missing if name not in failed]
        for heading, names in (("Failed", failed), ("Not run", left)):
            if len(names) > _MOST_NAMED:
                yield f"{heading}: {len(names):,} cells, in the rows that lack seeds."
            elif names:
                yield f"{heading}: {'; '.join(names)}."
        for source in dict.fromkeys(table.source for table in self.study.published if table.source):
            yield f"Published figures are from “{source}”, on its own data and protocol."


def _figures(where: str, table: Published, axes: Sequence[str]) -> Iterator[Figure]:
    """With `across`, the header's last column stands once for each of that axis' values."""
    columns: list[tuple[str, Condition]] = [
        (name if name in TITLES else axis_called(where, name, axes), {}) for name in table.header
    ]
    for name, values in table.across.items():
        if len(table.across) > 1 or not isinstance(values, list) or columns[-1][0] not in TITLES:
            raise EmdataError(
                f"{where}: `across` takes one axis with a list of values, and a header that ends "
                "in a measure."
            )
        axis, (measure, _) = axis_called(where, name, axes), columns.pop()
        columns += [(measure, {axis: {spelling(value)}}) for value in values]
    for row in table.rows:
        if len(row) != len(columns):
            raise EmdataError(f"{where}: the row {row!r:.60} needs {count(len(columns), 'value')}.")
        pairs = list(zip(columns, row, strict=True))
        when = {name: {spelling(value)} for (name, _), value in pairs if name not in TITLES}
        for (name, more), value in pairs:
            if name in TITLES:
                yield {**when, **more}, name, _value(where, name, value)


def _value(where: str, measure: str, value: Any) -> float:
    most = 100 if measure in SHARES else 1e30
    if type(value) not in (int, float) or not 0 <= value <= most:
        unit = " in %" * (measure in SHARES)
        raise EmdataError(f"{where}: the {measure} {value!r:.60} must be a number{unit}.")
    return round(value / 100, 12) if measure in SHARES else value
