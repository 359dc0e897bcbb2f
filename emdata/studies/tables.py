"""A table of runs: for JSON, for reading, as CSV and as LaTeX."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from emdata.outputs import inert
from emdata.studies.intervals import Estimate
from emdata.studies.labels import label
from emdata.studies.rows import SHARES, TITLES, Row

_LEVELS = {"scr_db": "SCR", "snr_db": "SNR"}
_ALWAYS_SHOWN = ("model", "split")
_INTERVALS = {
    "student-t": "Student's t over the seeds, where there are several",
    "wilson": "Wilson's over the test samples, for one seed. That takes the samples as "
    "independent, so it is too narrow for copies or neighbours of a look",
}
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
    # After a row's end, LaTeX would take [ and * as its arguments.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "–": "--", "\n": " ", "\r": " "}
)


@dataclass(frozen=True)
class Comparison:
    """Rows with the same labels, the measures to show, and `remarks` to go under the table."""

    rows: Sequence[Row]
    measures: Sequence[str] = SHARES
    remarks: Sequence[str] = ()

    def records(self) -> list[dict[str, Any]]:
        """A flat dict for each row, with every measure. Shares run from 0 to 1."""
        published = [name for name in TITLES if self._published(name)]
        records = []
        for row in self.rows:
            record = {**row.labels, "seeds": row.seeds, "epochs": row.epochs}
            record |= {"samples": row.samples, "interval": row.interval}
            for name in TITLES:
                for suffix, end in (("", "mean"), ("_low", "low"), ("_high", "high")):
                    record[name + suffix] = getattr(row.estimates.get(name), end, None)
            record |= {f"published_{name}": row.published.get(name) for name in published}
            records.append(record | {"paths": [run["path"] for run in row.runs]})
        return records

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        return {"rows": self.records(), "notes": self.notes()}

    def csv(self) -> str:
        """`records`, with spaces between a list's items."""
        records = [{k: v for k, v in each.items() if k != "paths"} for each in self.records()]
        with io.StringIO() as text:
            writer = csv.writer(text, lineterminator="\n")
            writer.writerow(map(inert, records[0]))
            writer.writerows(map(_csv_cell, record.values()) for record in records)
            return text.getvalue()

    def latex(self) -> str:
        """A tabular that needs no package, and the notes under it."""
        (header, *body), first = self.cells()
        lines = [" & ".join(c.translate(_LATEX) for c in row) + r" \\" for row in (header, *body)]
        columns = "l" * first + "r" * (len(header) - first)
        table = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", lines[0], r"\hline", *lines[1:]]
        notes = " ".join(self.notes()).translate(_LATEX)
        ending = [r"\hline", r"\end{tabular}", "", rf"{{\footnotesize {notes}\par}}", ""]
        return "\n".join([*table, *ending])

    def cells(self) -> tuple[list[list[str]], int]:
        """The header and the rows for reading, and the number of the first column of figures."""
        columns = {self.title_of(key): self.column(key) for key in self.shown()}
        first = len(columns)
        figures = [
            ("epochs", [_span(row.epochs) for row in self.rows]),
            ("seeds", [str(len(row.runs)) for row in self.rows]),
            ("samples", [f"{row.samples:,}" if row.samples else "" for row in self.rows]),
        ]
        for name in self.measures:
            blank = "not run" if name == self.measures[0] else ""
            ours = [_figure(name, r.estimates.get(name)) if r.runs else blank for r in self.rows]
            figures.append((TITLES[name], ours))
            if self._published(name):
                theirs = (row.published.get(name) for row in self.rows)
                figures.append(("published", [_number(name, value) for value in theirs]))
        headed = ([title, *cells] for title, cells in [*columns.items(), *figures])
        return [list(row) for row in zip(*headed, strict=True)], first

    def notes(self) -> list[str]:
        """What holds for every row, how to read the figures, and the remarks."""
        notes = [f"In every row: {', '.join(common)}."] if (common := self.common()) else []
        if set(self.measures) & set(SHARES):
            macro = ", with macro precision, recall and F1" * bool({*self.measures} & {*SHARES[1:]})
            notes.append(f"Scores are in % of the test part{macro}.")
        if kinds := self.intervals(self.measures):
            told = "; ".join(_INTERVALS[kind] for kind in kinds)
            notes.append(f"Brackets hold 95% intervals: {told}.")
        return [*notes, *self.remarks]

    def intervals(self, measures: Sequence[str]) -> list[str]:
        """The kinds of interval that these measures have."""
        found = ((row, row.estimates.get(name)) for row in self.rows for name in measures)
        return sorted({row.interval or "student-t" for row, x in found if x and x.low != x.high})

    def column(self, key: str) -> list[str]:
        """One label of every row, as text."""
        return ["" if row.labels[key] is None else label(row.labels[key]) for row in self.rows]

    def shown(self) -> list[str]:
        """The labels that need a column."""
        return [key for key in self._told() if key in _ALWAYS_SHOWN or self._varies(key)]

    def common(self) -> list[str]:
        """The other labels, each with its one value."""
        values = {key: max(self.column(key)) for key in self._told() if key not in self.shown()}
        return [
            f"{_LEVELS[key]} {value} dB" if key in _LEVELS else f"{key} {value}"
            for key, value in values.items()
        ]

    @staticmethod
    def title_of(key: str) -> str:
        """A label's heading."""
        level = _LEVELS.get(key) or _LEVELS.get(f"{key}_db")
        return key if level is None else f"{'test ' * (key in _LEVELS)}{level} (dB)"

    def _told(self) -> list[str]:
        """The labels, less the empty ones and a tested level that only repeats an axis."""
        keys = [key for key in self.rows[0].labels if key == "split" or any(self.column(key))]
        return [key for key in keys if not self._repeats(key, key.removesuffix("_db"))]

    def _repeats(self, key: str, axis: str) -> bool:
        if key == axis or axis not in self.rows[0].labels:
            return False
        return all(row.labels[key] == row.labels[axis] for row in self.rows if row.runs)

    def _varies(self, key: str) -> bool:
        # A level is known only for the rows that were run.
        pairs = zip(self.column(key), self.rows, strict=True)
        return len({value for value, row in pairs if value or row.runs}) > 1

    def _published(self, name: str) -> bool:
        return any(name in row.published for row in self.rows)


def _number(name: str, value: float | None) -> str:
    if value is None:
        return ""
    return f"{100 * value:.2f}" if name in SHARES else f"{value:,.{int(name.endswith('seconds'))}f}"


def _figure(name: str, estimate: Estimate | None) -> str:
    if estimate is None:
        return "n/a"
    mean, low, high = (_number(name, x) for x in (estimate.mean, estimate.low, estimate.high))
    return f"{mean} [{low}, {high}]" if low != high else mean


def _span(counts: Sequence[int]) -> str:
    if not any(counts):
        return ""
    return "–".join(map(str, dict.fromkeys([min(counts), max(counts)])))


def _csv_cell(value: Any) -> Any:
    value = " ".join(map(label, value)) if isinstance(value, list) else value
    return inert(value) if isinstance(value, str) else value
