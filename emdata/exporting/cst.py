"""A folder of CST far-field tables, with a subfolder for each draw if there are several."""

from pathlib import Path

import numpy as np
import xarray as xr

from emdata.formats.cst_writer import write_cst


def write(cube: xr.Dataset, path: Path, provenance: str) -> None:
    """The provenance has no place in the tables. `export` puts it in the folder."""
    path.mkdir()
    if cube.sizes.get("draw", 1) == 1:
        write_cst(cube, path)
        return
    for index in range(cube.sizes["draw"]):
        draw = cube.isel(draw=[index])
        levels = {name: draw[name].item() for name in ("scr", "snr", "copy")}
        words = [f"{name}{level:.10g}" for name, level in levels.items() if not np.isnan(level)]
        write_cst(draw, path / "_".join(words))
