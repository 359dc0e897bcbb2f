"""HFSS SBR+ monostatic RCS as PyAEDT exports it: a JSON file and a pandas table in HDF5.

Either file of the pair leads to the other. The table's attributes are pickles, which are
searched as bytes and never loaded.
"""

import json
import re
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from emdata.formats.base import (
    EXPORT_AGAIN,
    HDF5_MAGIC,
    File,
    Reading,
    sweep_from_rows,
)
from emdata.formats.facts import Facts
from emdata.formats.hdf5 import contents, opened

NAME = "HFSS SBR+ export"
_AXES = ("Freq", "IWaveTheta", "IWavePhi")
_VALUES = "values_block_0"


def recognizes(file: File) -> bool:
    if file.start.startswith(HDF5_MAGIC):
        return b"IWaveTheta" in file.start and _VALUES.encode() in file.start
    return _is_metadata(file)


def read(file: File, facts: Facts) -> Reading:
    if _is_metadata(file):
        described: File | None = file
        table = File(_table_path(file))
        if not table.start:
            raise table.error(f"is empty. {EXPORT_AGAIN}")
    else:
        described, table = _metadata_of(file, facts), file
    metadata = _metadata(described) if described else {}
    rows, column = _rows(table)
    channel = facts.channel(column)
    frequency, theta, phi = (rows[name].astype(np.float64, copy=False) for name in _AXES)
    frequency = facts.hertz(frequency, metadata.get("frequency_units"))
    facts.assume("HFSS values are complex monostatic RCS in metres, with |s|² = σ.")
    columns = {channel: rows[_VALUES].ravel()}
    sweep = sweep_from_rows(table, frequency, theta, phi, columns, metadata.get("solution"))
    return Reading(tuple(each.digest() for each in (table, described) if each), (sweep,))


def _is_metadata(file: File) -> bool:
    like_json = file.head.lstrip().startswith("{") or file.path.suffix.lower() == ".json"
    return like_json and '"monostatic_file"' in file.head


def _metadata(file: File) -> dict[str, Any]:
    try:
        metadata = json.loads(file.data)
    except (ValueError, RecursionError) as error:
        raise file.error(f"is not valid JSON ({error}). {EXPORT_AGAIN}") from None
    for key in ("monostatic_file", "solution", "frequency_units"):
        if not isinstance(metadata.get(key) or "", str):
            raise file.error(f'"{key}" must be text. {EXPORT_AGAIN}')
    return metadata


def _table_name(file: File) -> str:
    # An export may hold the path that the table had on the machine that wrote it.
    return PureWindowsPath(_metadata(file).get("monostatic_file") or "").name


def _table_path(file: File) -> Path:
    name = _table_name(file)
    if not name or "\0" in name or not (file.path.parent / name).is_file():
        raise file.error(f"its table {name!r} is not beside it. Copy both files to one folder.")
    return file.path.parent / name


def _metadata_of(table: File, facts: Facts) -> File | None:
    """The JSON file beside `table` that names it."""
    usual = table.path.with_name(table.path.stem.replace("_data_", "_", 1) + ".json")
    for paths in ([usual], facts.selection.json_beside(table.path)):
        for file in (File(path) for path in sorted(paths) if path.is_file()):
            if _is_metadata(file) and _table_name(file) == table.path.name:
                return file
    return None


def _rows(file: File) -> tuple[np.ndarray, str | None]:
    """The table, and the channel that its column is named after."""
    with opened(file) as content:
        table = content["df/table"]
        rows = contents(file, table)
        if table.attrs.get("NROWS", len(rows)) != len(rows):
            raise file.error(f"its table claims {len(table):,} rows. {EXPORT_AGAIN}")
        pickled = bytes(table.attrs.get(f"{_VALUES}_kind", b""))
    kinds = {name: rows[name].dtype.kind for name in rows.dtype.names or ()}
    if {"Theta", "Phi"} & set(kinds):
        raise file.error("has observation angles, so it is bistatic. Export the monostatic RCS.")
    if kinds.get(_VALUES) != "c" or any(kinds.get(name) not in ("f", "i") for name in _AXES):
        raise file.error(
            f"needs the columns {', '.join(_AXES)} and complex values. Export "
            "ComplexMonostaticRCSTheta or ComplexMonostaticRCSPhi."
        )
    if not rows.size or rows[_VALUES].size != rows.size:
        raise file.error(f"must have one column of values, and at least one row. {EXPORT_AGAIN}")
    for name in (*_AXES, _VALUES):
        with np.errstate(all="ignore"):
            sound = np.abs(rows[name].ravel()) < 1e18
        if not sound.all():
            raise file.error(f"row {sound.argmin() + 1} has no finite {name}. {EXPORT_AGAIN}")
    named = re.search(rb"\nV([HV][HV])\n", pickled)
    return rows, named[1].decode() if named else None
