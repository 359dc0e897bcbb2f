"""Cubes in emdata's own schema, as Zarr folders or NetCDF-4 files."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from emdata.cube import VARIABLES, block_chunks, conform, in_blocks
from emdata.errors import EmdataError
from emdata.formats.base import EXPORT_AGAIN, HDF5_MAGIC, MAX_FILE_BYTES, Digest, File, Reading
from emdata.formats.facts import Facts
from emdata.formats.hdf5 import check_self_contained
from emdata.store.manifest import CUBE, MANIFEST, read_manifest
from emdata.units import MAX_GRID_POINTS

NAME = "emdata cube"
PROVENANCE = "emdata_provenance"  # an export's history, which is the file's and not the cube's
# Masking would turn these into floats, which cannot hold a look id.
_INTEGERS = {"look_id": False, "split": False, "copy": False}
_PAIRS = ("complex", "ri", "_pfnc_complex")  # dimensions of a real and an imaginary part
_ONE_AT_A_TIME = threading.Lock()  # the NetCDF library is not safe on threads


def is_zarr(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("zarr.json", ".zgroup"))


def recognizes(file: File) -> bool:
    if not file.start.startswith(HDF5_MAGIC):
        return not file.start and is_zarr(file.path)
    if not file.may_hold(b"emdata_format", b"look_id"):
        return False
    import h5py

    with as_damage(file.path), h5py.File(file.path) as content:
        ours = "emdata_format" in content.attrs or "look_id" in list(content)
        if ours:
            check_self_contained(content)
        return ours


def is_export(path: Path) -> bool:
    """Whether `emdata export` wrote this cube's file."""
    import h5py

    if path.is_dir():
        return False
    with as_damage(path), h5py.File(path) as content:
        return PROVENANCE in content.attrs


def read(file: File, facts: Facts) -> Reading:
    """The cube stays lazy and its file open. Compare `digest` again after computing it."""
    before = digest(file.path)
    zarr = file.path.is_dir()
    engine = {"engine": "zarr", "consolidated": False} if zarr else {"engine": "netcdf4"}
    with _ONE_AT_A_TIME, as_damage(file.path):
        opened = xr.open_dataset(
            file.path, mask_and_scale=_INTEGERS, cache=False, create_default_indexes=False, **engine
        )
        try:
            _check_sizes(opened)
            cube = in_blocks(_plain(opened))
        except Exception:
            opened.close()
            raise
    if zarr:
        _check_chunks(file, cube, facts)
    cube.set_close(opened.close)
    return Reading((before,), cube=cube)


def _check_sizes(opened: xr.Dataset) -> None:
    """All but the data variables is read into memory, at whatever size its header claims."""
    for name, variable in opened.variables.items():
        too_large = name not in VARIABLES and variable.nbytes > MAX_FILE_BYTES
        if too_large or max(variable.shape, default=0) > MAX_GRID_POINTS:
            raise EmdataError(
                f"`{name}` claims the shape {variable.shape}. The limits are {MAX_GRID_POINTS:,} "
                f"values on an axis, and {MAX_FILE_BYTES >> 30} GiB in a coordinate. Save it in "
                "several parts."
            )


def _check_chunks(file: File, cube: xr.Dataset, facts: Facts) -> None:
    """Zarr reads a lost chunk as its fill value, which is often zero and would pass for data.

    It also leaves out chunks that hold only that value, as a cross-polar channel may.
    """
    import zarr

    if file.path.name == CUBE and file.path.with_name(MANIFEST).is_file():  # a stored version
        for key in read_manifest(file.path.parent)["files"]:
            accepted = facts.options.allow_gaps and key.partition("/")[0] in VARIABLES
            if not (accepted or (file.path / key).is_file()):
                raise file.error(f"has lost a chunk, {file.path / key}. Copy it again.")
    for name in (name for name in (*VARIABLES, "look_id", "ship", "label") if name in cube):
        array: Any = zarr.open_array(file.path / name, mode="r")
        if name in VARIABLES and np.isnan(array.fill_value or 0):
            continue
        size = array.shards or array.chunks
        for index in np.ndindex(*(-(-n // s) for n, s in zip(array.shape, size, strict=True))):
            chunk = file.path / name / array.metadata.encode_chunk_key(index)
            if chunk.is_file():
                continue
            if array.ndim >= 4:
                channels = cube["polarization"].values[index[-3] * size[-3] :][: size[-3]]
                if set(channels) <= {"HV", "VH"} or facts.options.allow_gaps:
                    facts.assume(f"Chunks that a Zarr cube lacks hold {array.fill_value}.")
                    continue
            raise file.error(
                f"has lost a chunk, {chunk}. Copy it again or, if that part of the data is all "
                "zero, pass --allow-gaps."
            )


def _plain(opened: xr.Dataset) -> xr.Dataset:
    """`opened` with its coordinates in memory, and nothing left of how it was stored."""
    small = ("theta", "phi", "label", "look_id", "scr", "snr", "copy", "split")
    cube = opened.drop_encoding().set_coords([name for name in small if name in opened])
    cube = cube.assign_coords({name: cube.variables[name].compute() for name in cube.coords})
    for variable in cube.variables.values():
        variable.attrs = {
            key: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
            for key, value in variable.attrs.items()
            if key != "_FillValue"
        }
    cube.attrs = {k: np.asarray(v).tolist() for k, v in cube.attrs.items() if k != PROVENANCE}
    if "look_id" in cube.coords and cube["look_id"].dtype != np.uint64:
        raise EmdataError(f"`look_id` is {cube['look_id'].dtype}, and must be uint64.")
    # The file is read in the cube's own blocks, which a first look at its shape gives.
    shape = conform(_with_complex(cube.chunk(-1)))
    main = next(name for name in VARIABLES if name in shape)
    sizes = dict(zip(shape[main].dims, block_chunks(shape, main), strict=True))
    for name in cube.data_vars:
        variable = cube.variables[name]
        variable.data = variable.chunk({dim: sizes.get(dim, -1) for dim in variable.dims}).data
    return _with_complex(cube)


def _with_complex(cube: xr.Dataset) -> xr.Dataset:
    """A lazy `cube`, with NetCDF's pairs of real numbers as complex ones.

    netCDF4's `auto_complex` does this too, but overruns a buffer on a chunked variable.
    """
    for name, held in list(cube.data_vars.items()):
        if len(held.dtype.names or ()) == 2:
            dims, parts = held.dims, [held.data[field] for field in held.dtype.names or ()]
        elif held.ndim and held.dims[-1] in _PAIRS and held.shape[-1] == 2:
            dims, parts = held.dims[:-1], [held.data[..., 0], held.data[..., 1]]
        else:
            continue
        values = parts[0].map_blocks(
            _complex, parts[1], dtype=np.result_type(parts[0].dtype, np.complex64)
        )
        cube = cube.assign({name: xr.Variable(dims, values, held.attrs)})
    return cube


def _complex(real: np.ndarray, imaginary: np.ndarray) -> np.ndarray:
    values = real.astype(np.result_type(real, np.complex64))
    values.imag = imaginary
    return values


@contextmanager
def as_damage(path: Path) -> Iterator[None]:
    """Whatever a storage library raises on a damaged file becomes an error that names it."""
    try:
        yield
    except EmdataError as error:
        raise EmdataError(f"{path}: is not a cube in emdata's schema. {error}") from None
    except Exception as error:
        raise EmdataError(f"{path}: is cut short or damaged ({error}). {EXPORT_AGAIN}") from None


def digest(path: Path) -> Digest:
    """A file's SHA-256 or, for a folder, that of its files' names and hashes."""
    if not path.is_dir():
        with path.open("rb") as stream:
            return Digest(path, hashlib.file_digest(stream, "sha256").hexdigest(), stream.tell())
    parts = [digest(each) for each in path.rglob("*") if each.is_file()]
    listing = sorted(f"{part.sha256}  {part.path.relative_to(path).as_posix()}\n" for part in parts)
    sha256 = hashlib.sha256("".join(listing).encode(errors="surrogatepass")).hexdigest()
    return Digest(path, sha256, sum(part.size for part in parts))
