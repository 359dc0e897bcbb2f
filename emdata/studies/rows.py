"""Runs that differ only by seed, as one row of a table for each level."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from emdata.studies.intervals import Estimate, over_samples, over_seeds

SHARES = ("accuracy", "precision", "recall", "f1")
TITLES = {
    **{name: name for name in SHARES},
    "f1": "F1",
    "parameters": "parameters",
    "flops": "FLOPs",
    "seconds": "seconds",
    "cpu_seconds": "CPU seconds",
}
"""The measures, and how tables and plots call them."""

Run = Mapping[str, Any]
"""As `Run.summary` gives it. Its `split`, `levels`, `training` and `path` are read."""


@dataclass(frozen=True)
class Row:
    """`labels` say what was run, and each of the `runs` has that level's scores at its top.

    `published` has measures from elsewhere, shares as from 0 to 1.
    """

    labels: Mapping[str, Any]
    runs: Sequence[Run] = ()
    published: Mapping[str, float] = field(default_factory=dict)

    @property
    def seeds(self) -> list[int]:
        return [run["training"]["seed"] for run in self.runs]

    @property
    def epochs(self) -> list[int]:
        """How many each run went through, which early stopping can make fewer than were asked."""
        return [len(run["training"]["history"]) for run in self.runs]

    @property
    def samples(self) -> int | None:
        """In the test part."""
        return self.runs[0].get("samples") if self.runs else None

    @property
    def interval(self) -> str | None:
        """The kind of interval that the accuracy has."""
        if "accuracy" not in self.estimates:
            return None
        return "wilson" if len(self.runs) == 1 else "student-t"

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """Of the measures that every run has."""
        found = {}
        for name in TITLES if self.runs else ():
            sources = [run if name in SHARES else run["training"] for run in self.runs]
            values = [source[name] for source in sources if source.get(name) is not None]
            if len(values) == len(sources):
                found[name] = over_seeds(values, 1.0) if name in SHARES else over_seeds(values)
        if "accuracy" in found and len(self.runs) == 1:
            found["accuracy"] = over_samples(found["accuracy"].mean, self.runs[0]["samples"])
        return found


def rows_of(
    labels: Mapping[str, Any], runs: Sequence[Run], published: Mapping[str, float] | None = None
) -> list[Row]:
    """A row for each level of runs that have the same test part. No runs give one empty row."""
    runs = sorted(runs, key=lambda run: run["training"]["seed"])
    levels: dict[tuple[float | None, float | None], list[Run]] = {}
    for run in runs:
        for scores in run["levels"] or [{"scr": None, "snr": None}]:
            kept = {key: run[key] for key in ("training", "path")}
            levels.setdefault((scores["scr"], scores["snr"]), []).append(kept | scores)
    labels = {**labels, "split": runs[0]["split"] if runs else labels.get("split")}
    return [
        Row({**labels, "scr_db": scr, "snr_db": snr}, scored, published or {})
        for (scr, snr), scored in (levels or {(None, None): []}).items()
    ]
