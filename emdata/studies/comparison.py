"""`emdata.compare`: checkpoints side by side, over their seeds."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from emdata.errors import EmdataError
from emdata.identity import canonical_json
from emdata.options import choice
from emdata.outputs import PathLike
from emdata.recognition.record import (
    RECORD,
    UNFINISHED,
    Record,
    TrainingRecord,
    read_record,
    training_of,
)
from emdata.store import Store
from emdata.store.manifest import SHORT_ID
from emdata.store.versions import as_store
from emdata.studies.labels import label
from emdata.studies.rows import SHARES, TITLES, Run, rows_of
from emdata.studies.scoring import Wanted, scores_of
from emdata.studies.tables import Comparison
from emdata.wording import some


@dataclass(frozen=True)
class _Group:
    """Runs by their seeds. `record` is any one of theirs, and `setup` is how all were trained."""

    record: Record
    setup: Mapping[str, Any]
    runs: dict[int, Run]


def compare(
    *folders: PathLike | Iterable[PathLike],
    store: Store | PathLike | None = None,
    polarization: str | Sequence[str] | None = None,
    scr: ArrayLike | None = None,
    snr: ArrayLike | None = None,
    measures: str | Sequence[str] | None = None,
) -> Comparison:
    """Tabulate test scores. Checkpoints that differ only by seed make one row for each level.

    Parameters
    ----------
    folders
        Checkpoints, or folders that hold some at any depth.
    store
        Where to find a checkpoint's version, if it has to be scored.
    polarization, scr, snr
        Keep only these test samples.
    measures
        To show, by default the four scores. Also "parameters", "flops", "seconds", "cpu_seconds".
    """
    names = [measures] if isinstance(measures, str) else measures or SHARES
    shown = [choice("measure", str(name).replace("-", "_"), TITLES) for name in names]
    store = as_store(store)
    wanted = Wanted.of(polarization, scr, snr)
    groups: dict[str, _Group] = {}
    left_out: dict[str, list[str]] = defaultdict(list)
    for folder in dict.fromkeys(_checkpoints(folders)):
        try:
            _add(groups, folder, wanted, store)
        except EmdataError as error:
            left_out[str(error)].append(str(folder))
    remarks = [f"Left out {some(paths, 3)}. {why}" for why, paths in left_out.items()]
    if not groups:
        raise EmdataError(" ".join(["There is nothing to compare.", *remarks[:10]]))
    known, every = store.journal().names, [*groups.values()]
    rows = [
        row
        for group in every
        for row in rows_of(_labels(group, every, wanted, known), [*group.runs.values()])
    ]
    rows.sort(key=lambda row: (row.labels["data"], row.labels["model"]))
    return Comparison(rows, list(dict.fromkeys(shown)), remarks)


def _checkpoints(given: Iterable[PathLike | Iterable[PathLike]]) -> Iterator[Path]:
    paths = [p for each in given for p in ([each] if isinstance(each, str | os.PathLike) else each)]
    if not paths:
        raise EmdataError("Name the checkpoints to compare, or a folder that holds them.")
    for path in (Path(each).expanduser().resolve() for each in paths):
        if not path.is_dir():
            raise EmdataError(f"{path} is not a folder. Give those that `emdata train` reported.")
        found = [Path(top) for top, _, files in os.walk(path) if {RECORD, UNFINISHED} & {*files}]
        if not found:
            raise EmdataError(f"{path} holds no checkpoint: there is no {RECORD} in or under it.")
        yield from sorted(found)


def _add(groups: dict[str, _Group], folder: Path, wanted: Wanted, store: Store) -> None:
    record = read_record(folder)
    training = training_of(folder, record)
    setup = _setup(record, training)
    key = canonical_json([record.dataset, record.split, record.model, record.polarizations, setup])
    group = groups.get(key) or _Group(record, setup, {})
    if twin := group.runs.get(training.seed):
        raise EmdataError(f"It repeats the settings and the seed of {twin['path']}.")
    group.runs[training.seed] = {
        "path": str(folder),
        "split": record.split.get("by") or "custom",
        "training": training.model_dump(),
        "levels": scores_of(folder, record, wanted, store),
    }
    groups[key] = group


def _setup(record: Record, training: TrainingRecord) -> dict[str, Any]:
    """All that was chosen for a training, but for its data, its model and its seed."""
    own = {"origin": record.origin, "parameters": training.parameters} if record.origin else {}
    return {
        **(training.settings or {}),
        **(training.options or {}),
        **own,
        **training.model_dump(include={"epochs", "batch_size", "precision"}),
        "trained_on": record.polarizations,
        "stack": record.stack,
        "trained_scr": training.scr_db,
        "trained_snr": training.snr_db,
        "emdata": record.emdata_version,
        "settings_known": training.options is not None,
    }


def _labels(
    group: _Group, groups: Sequence[_Group], wanted: Wanted, names: Mapping[str, str]
) -> dict[str, Any]:
    record = group.record
    alike = [
        other.setup
        for other in groups
        if (other.record.dataset, other.record.model) == (record.dataset, record.model)
        and wanted.among(other.record) == wanted.among(record)
    ]
    # These are not what a reader would assume from the rest of the row.
    telling = {key: len(group.setup[key]) > 1 for key in ("trained_scr", "trained_snr")}
    telling["trained_on"] = len(wanted.among(record)) < len(record.polarizations)
    telling["stack"] = record.stack
    differing = [
        f"{key}={label(value, ',')}"
        for key, value in group.setup.items()
        if telling.get(key) or any(other.get(key, value) != value for other in alike)
    ]
    short = record.dataset[:SHORT_ID]
    return {
        "model": record.model,
        "options": " ".join(differing) or None,
        "data": f"{names[record.dataset]} ({short})" if record.dataset in names else short,
        "split": None,
        "polarization": wanted.among(record),
    }
