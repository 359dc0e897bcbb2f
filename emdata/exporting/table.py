"""CSV: a row for each sample, with who it is and then its values."""

from pathlib import Path

import numpy as np
import xarray as xr

from emdata.cube import PARTS, SAMPLE_DIMS, VARIABLES
from emdata.exporting.contents import blocks, data_names
from emdata.looks import NO_LOOK
from emdata.outputs import inert

_IDENTITY = ("ship", "label", "polarization", "theta", "phi", "look_id", "scr", "snr", "copy")
_UNITS = {"theta": "_deg", "phi": "_deg", "scr": "_db", "snr": "_db"}
_PART_NAMES = {code: name for name, code in PARTS.items()}


def write(cube: xr.Dataset, path: Path, provenance: str) -> None:
    """The provenance has no place in a table. `export` puts it in a file beside it."""
    sizes = {dim: cube.sizes[dim] for dim in SAMPLE_DIMS if dim in cube.dims}
    identity = {
        name: cube.variables[name].set_dims(sizes).values
        for name in (*_IDENTITY, "split")
        if name in cube.coords
    }
    headings = [heading for name in data_names(cube) for heading in _headings(cube, name)]
    # Nine digits give back every single-precision number exactly.
    numbers = ",%.9g" * len(headings) + "\r\n"
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        columns = [name + _UNITS.get(name, "") for name in identity] + headings
        file.write(",".join(map(_text, columns)) + "\r\n")
        for place, block in blocks(cube):
            present = identity["look_id"][place] != NO_LOOK
            cells = [_cells(name, values[place][present]) for name, values in identity.items()]
            rows = np.hstack([values[present].view(np.float32) for values in block.values()])
            for *who, row in zip(*cells, rows, strict=True):
                file.write(",".join(who) + (numbers % tuple(row.tolist())).replace("nan", "NaN"))


def _headings(cube: xr.Dataset, name: str) -> list[str]:
    axis = cube[VARIABLES[name][0]]
    if name == "features":
        return [f"feature_{feature}" for feature in axis.values]
    unit = axis.attrs["units"].replace("1", "")
    places = [f"{np.format_float_positional(x, 6, trim='-')}{unit}" for x in axis.values]
    parts = {"scattering": ("re_", "im_"), "rcs": ("dbsm_",), "hrrp": ("",)}[name]
    return [f"{name}_{part}{place}" for place in places for part in parts]


def _cells(name: str, values: np.ndarray) -> list[str]:
    if name == "split":
        return [_PART_NAMES.get(code, str(code)) for code in values.tolist()]
    if values.dtype.kind == "O":
        return [_text(str(value)) for value in values]
    return [str(value).replace("nan", "NaN") for value in values.tolist()]


def _text(text: str) -> str:
    """A cell that a spreadsheet shows as it is, and never runs as a formula."""
    text = inert(text)
    if any(mark in text for mark in '",;\t\r\n'):
        text = '"' + text.replace('"', '""') + '"'
    return text
