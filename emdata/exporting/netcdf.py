"""NetCDF-4, with complex values along a last dimension named `complex`.

Every tool reads that as plain numbers, and `auto_complex=True` reads it as complex ones.
"""

import json
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from emdata.exporting.contents import blocks, data_names
from emdata.formats.native import PROVENANCE


def write(cube: xr.Dataset, path: Path, provenance: str) -> None:
    rest = cube.drop_vars(data_names(cube)).compute().drop_encoding()
    rest.attrs = _storable(rest.attrs)
    for variable in rest.variables.values():
        variable.attrs = _storable(variable.attrs)
    no_fill = {name: {"_FillValue": None} for name in rest.variables}
    rest.assign_attrs({PROVENANCE: provenance}).to_netcdf(path, engine="netcdf4", encoding=no_fill)

    auxiliary = " ".join(str(name) for name in cube.coords if name not in cube.dims)
    with netCDF4.Dataset(path, "a") as file:
        for name in data_names(cube):
            dims = list(map(str, cube[name].dims))
            if cube[name].dtype.kind == "c":
                dims.append(file.createDimension("complex", 2).name)
            # Under `auto_complex`, netCDF4 overruns a buffer when it reads such a variable's
            # chunk sizes, and can crash. A contiguous variable has none.
            stored = file.createVariable(name, "f4", dims, contiguous=True, fill_value=False)
            stored.setncatts(_storable(cube[name].attrs) | {"coordinates": auxiliary})
        for place, block_values in blocks(cube):
            for name, values in block_values.items():
                parts = values.dtype.kind == "c"
                file[name][place] = values[..., None].view(np.float32) if parts else values


def _storable(attrs: dict[Any, Any]) -> dict[str, Any]:
    """Attributes as NetCDF holds them. What is not text or numbers becomes JSON."""
    return {
        str(key): value
        if isinstance(value, str) or _is_numeric(value)
        else json.dumps(value, default=str)
        for key, value in attrs.items()
    }


def _is_numeric(value: Any) -> bool:
    items = value if isinstance(value, list | tuple | np.ndarray) else [value]
    return all(isinstance(x, int | float | np.number) and not isinstance(x, bool) for x in items)
