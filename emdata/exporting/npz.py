"""NumPy's archive of arrays, which loads without pickle."""

import shutil
import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import xarray as xr
from numpy.lib import format as npy

from emdata.exporting.contents import blocks, data_names, described


def write(cube: xr.Dataset, path: Path, provenance: str) -> None:
    # An archive is written in order, and blocks do not come in an array's order. Each array is
    # therefore put together in a file of its own first.
    parts = {name: path.with_name(f"{name}.npy") for name in data_names(cube)}
    with ExitStack() as stack:
        files = {name: stack.enter_context(part.open("wb")) for name, part in parts.items()}
        for name, file in files.items():
            header = {"descr": cube[name].dtype.str, "fortran_order": False}
            npy.write_array_header_1_0(file, {**header, "shape": cube[name].shape})
        starts = {name: file.tell() for name, file in files.items()}
        for (*leading, _, angles), block in blocks(cube):
            for name, values in block.items():
                for channel, rows in enumerate(values.reshape(values.shape[-3:])):
                    first = (*(each.start for each in leading), channel, angles.start)
                    row = int(np.ravel_multi_index(first, cube[name].shape[:-1]))
                    files[name].seek(starts[name] + row * rows[0].nbytes)
                    files[name].write(rows.tobytes())

    with zipfile.ZipFile(path, "w") as archive:
        for name, array in described(cube, provenance).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)
        for part in parts.values():
            with part.open("rb") as held, archive.open(part.name, "w", force_zip64=True) as member:
                shutil.copyfileobj(held, member, 1 << 20)  # `archive.write` takes 8 kB at a time
            part.unlink()
