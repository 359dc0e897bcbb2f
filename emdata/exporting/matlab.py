"""MATLAB files. Arrays keep the cube's order of dimensions, and names are cell arrays.

Version 5, which every reader knows, must be written from memory and holds 2 GB at most. Larger
cubes are streamed as version 7.3: HDF5, with reversed axes and a class on every array.
"""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from emdata.exporting.contents import blocks, data_names, described

LARGEST_VERSION_5 = 200_000_000  # bytes

_USER_BLOCK = 512
_HEADER = b"MATLAB 7.3 MAT-file, Created by: emdata, HDF5 schema 1.00 .".ljust(116)
_SIGNATURE = bytes(8) + b"\x00\x02IM"  # no subsystem data; version 0x0200; little-endian
_CLASSES = {"float32": "single", "complex64": "single", "float64": "double", "bool": "logical"}
_COMPLEX = np.dtype([("real", "<f4"), ("imag", "<f4")])


def write(cube: xr.Dataset, path: Path, provenance: str) -> None:
    writer = _write_version_5 if cube.nbytes <= LARGEST_VERSION_5 else _write_version_7_3
    writer(cube, path, described(cube, provenance))


def _write_version_5(cube: xr.Dataset, path: Path, small: dict[str, np.ndarray]) -> None:
    from scipy.io import savemat

    arrays = {name: np.empty(cube[name].shape, cube[name].dtype, "F") for name in data_names(cube)}
    for place, block in blocks(cube):
        for name, values in block.items():
            arrays[name][place] = values
    for name, array in small.items():
        arrays[name] = array.astype(object) if array.dtype.kind == "U" and array.ndim else array
    with path.open("wb") as file:
        savemat(file, arrays, oned_as="column")


def _write_version_7_3(cube: xr.Dataset, path: Path, small: dict[str, np.ndarray]) -> None:
    import h5py

    with h5py.File(path, "w", userblock_size=_USER_BLOCK) as file:
        for name, array in small.items():
            _add_small(file, name, array)
        for name in data_names(cube):
            data = cube[name].data
            chunk = (*[1] * (data.ndim - 2), *data.chunksize[-2:])
            dtype = _COMPLEX if data.dtype.kind == "c" else data.dtype
            stored = file.create_dataset(name, data.shape[::-1], dtype, chunks=chunk[::-1])
            _set_class(stored, _CLASSES[data.dtype.name])
        for place, block in blocks(cube):
            *leading, _, angles = place
            for name, values in block.items():
                for channel, rows in enumerate(values.reshape(values.shape[-3:])):
                    where = (slice(None), angles, channel, *(s.start for s in reversed(leading)))
                    file[name][where] = np.ascontiguousarray(rows.T).view(file[name].dtype)
    with path.open("r+b") as raw:
        raw.write(_HEADER + _SIGNATURE)


def _add_small(file: Any, name: str, array: np.ndarray) -> Any:
    """Store numbers, one text as a `char` row, or several as a `cell` array."""
    import h5py

    if array.dtype.kind == "U" and not array.ndim:
        units = np.frombuffer((str(array) or " ").encode("utf-16-le", "surrogatepass"), "<u2")
        stored = _set_class(file.create_dataset(name, data=units[:, None]), "char")
        stored.attrs["MATLAB_int_decode"] = np.int32(2)
        return stored
    matlab_class = _CLASSES.get(array.dtype.name, array.dtype.name)
    if array.dtype.kind == "U":
        texts = [
            _add_small(file, f"#refs#/{name}{i}", np.array(x)) for i, x in enumerate(array.flat)
        ]
        array = np.array([text.ref for text in texts], h5py.ref_dtype).reshape(array.shape)
        matlab_class = "cell"
    elif array.dtype.kind == "b":
        array = array.astype(np.uint8)
    return _set_class(file.create_dataset(name, data=np.atleast_2d(array.T)), matlab_class)


def _set_class(stored: Any, matlab_class: str) -> Any:
    stored.attrs["MATLAB_class"] = np.bytes_(matlab_class)
    return stored
