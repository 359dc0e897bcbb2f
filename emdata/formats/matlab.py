"""MATLAB files, v4 to v7.3, and among them AFRL's phase histories (Gotcha)."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from emdata.formats import hdf5
from emdata.formats.base import EXPORT_AGAIN, HDF5_MAGIC, File, Reading, Sweep
from emdata.formats.facts import Facts
from emdata.formats.parsing import matfile
from emdata.formats.parsing.columns import VALUE
from emdata.formats.parsing.variables import Variable, in_memory, sweeps_from_variables

NAME = "MATLAB arrays"
_HDF5_AT = 512
_MOST_MEMBERS, _DEEPEST = 1_000_000, 32
# In AFRL's struct, th is the azimuth and phi the elevation.
_AFRL = {VALUE: "fp", "frequency[Hz]": "freq", "azimuth[deg]": "th", "elevation[deg]": "phi"}


def recognizes(file: File) -> bool:
    if file.path.suffix.lower() == ".mat" and matfile.level_4_order(file.start):
        return True
    return file.start.startswith(b"MATLAB") and b"MAT-file" in file.start[:32]


def read(file: File, facts: Facts) -> Reading:
    if file.start[_HDF5_AT:].startswith(HDF5_MAGIC):
        with hdf5.opened(file) as content:
            variables: dict[str, Variable] = {}
            for name, item in content.items():
                if not name.startswith("#"):
                    _add(file, variables, name, item, [])
            return Reading((file.digest(),), tuple(_sweeps(facts, variables)))
    try:
        arrays = matfile.arrays(file.data)
    except ValueError as error:
        raise file.error(
            f"this MATLAB file is cut short or damaged ({error}). {EXPORT_AGAIN}"
        ) from None
    variables = {name: in_memory(array) for name, array in arrays.items()}
    return Reading((file.digest(),), tuple(_sweeps(facts, variables)))


def _sweeps(facts: Facts, variables: Mapping[str, Variable]) -> list[Sweep]:
    for home in (name.removesuffix("fp") for name in variables if name.endswith("fp")):
        known = {meaning: home + field for meaning, field in _AFRL.items()}
        wanted = facts.options.variable in ((), (known[VALUE],))
        if wanted and all(name in variables for name in (*known.values(), home + "r0")):
            facts.assume(
                "AFRL phase histories are uncalibrated, with range 0 at the scene's centre. Their "
                "th is the azimuth and phi the elevation. Autofocus is not applied."
            )
            sweeps = sweeps_from_variables(facts, variables, NAME, known, ("frequency", "angle"))
            return [replace(sweep, calibrated=False) for sweep in sweeps]
    return sweeps_from_variables(facts, variables, "a MATLAB file")


def _add(
    file: File, variables: dict[str, Variable], name: str, item: Any, above: list[Any]
) -> None:
    """A v7.3 item under MATLAB's names. HDF5 holds its axes in reverse."""
    import h5py

    if item is None or item in above or len(above) > _DEEPEST or len(variables) > _MOST_MEMBERS:
        raise file.error(f"{name} is damaged, or nested without end. {EXPORT_AGAIN}")
    kind = np.asarray(item.attrs.get("MATLAB_class", b"")).astype(str).item()
    if isinstance(item, h5py.Group):
        for field, member in item.items():
            _add(file, variables, f"{name}.{field}", member, [*above, item])
    elif item.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in item.attrs:
        return
    elif h5py.check_ref_dtype(item.dtype):
        references = hdf5.variable(file, item).load().ravel()
        struct, _, field = name.rpartition(".")
        cells: dict[str, Variable] = {}
        for number, reference in enumerate(references, 1):
            member = f"{name}{{{number}}}" if kind == "cell" else f"{struct}({number}).{field}"
            _add(file, cells, member, item.file[reference], [*above, item])
        if kind == "cell" and all(cell.kind == "U" for cell in cells.values()):
            texts = matfile.gathered(
                name, {n: cell.load() for n, cell in cells.items()}, references.size
            )
            cells = {key: in_memory(array) for key, array in texts.items()}
        variables |= cells
    elif kind == "char":
        variables[name] = in_memory(matfile.text_rows(hdf5.variable(file, item).load().T))
    else:
        stored = hdf5.variable(file, item)
        variables[name] = Variable(stored.shape[::-1], stored.kind, lambda: stored.load().T)
