"""The cube: the one schema that every reader ends in and every step works on.

Time goes as exp(+jωt), so a point d metres beyond the origin contributes exp(−j4πfd/c).
`theta` and `phi` point to the radar. A polarization names the receiver, then the transmitter.
"""

import math
import re
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from emdata.errors import EmdataError
from emdata.looks import NO_LOOK, look_ids
from emdata.units import SPEED_OF_LIGHT, uniform_step

FORMAT = 1
POLARIZATIONS = ("HH", "HV", "VH", "VV")
SAMPLE_DIMS = ("draw", "ship", "polarization", "angle")
PARTS = {"train": 0, "validation": 1, "test": 2, "unused": -1}

# Each data variable's last dimension and type. Those higher up are the sources of those below.
VARIABLES: dict[str, tuple[str, type[np.generic]]] = {
    "scattering": ("frequency", np.complex64),
    "rcs": ("frequency", np.float32),
    "hrrp": ("range", np.float32),
    "features": ("feature", np.float32),
}

_MEANINGS = {
    "scattering": ("m", "complex scattering amplitude, whose squared magnitude is the RCS"),
    "rcs": ("dBsm", "radar cross section"),
    "hrrp": ("m", "magnitude of the range profile"),
    "features": ("1", "statistics of the range profile"),
    "frequency": ("Hz", "frequency"),
    "range": ("m", "range from the phase origin, rising away from the radar"),
    "feature": ("1", "name of the statistic"),
    "theta": ("degree", "direction to the radar, from +z"),
    "phi": ("degree", "direction to the radar, from +x (the bow) towards +y"),
    "polarization": ("1", "received, then transmitted polarization"),
    "ship": ("1", "name of the ship"),
    "label": ("1", "class of the ship"),
    "look_id": ("1", "identity of one ship at one angle; 0 where the ship has no such look"),
    "scr": ("dB", "signal-to-clutter ratio; NaN where no clutter was added"),
    "snr": ("dB", "signal-to-noise ratio; NaN where no noise was added"),
    "copy": ("1", "number of the copy"),
    "split": ("1", "0 train, 1 validation, 2 test, -1 unused"),
}

_BLOCK_BYTES = 8 << 20


def variable(name: str, dims: str | Sequence[Hashable], data: Any, **attrs: Any) -> xr.Variable:
    """One of the schema's variables or coordinates, with its `units` and `long_name`."""
    units, long_name = _MEANINGS[name]
    return xr.Variable(dims, data, {"units": units, "long_name": long_name, **attrs})


def assemble(
    data: Mapping[str, Any],
    *,
    ship: Sequence[str],
    polarization: Sequence[str],
    theta: ArrayLike,
    phi: ArrayLike,
    frequency: ArrayLike | None = None,
    range_m: ArrayLike | None = None,
    label: Sequence[str] | None = None,
    present: NDArray[np.bool_] | None = None,
) -> xr.Dataset:
    """A cube from arrays (NumPy or Dask) that are already in order.

    `data` maps variable names to arrays of shape (ship, polarization, angle, last dimension).
    `theta` and `phi` have shape (angle,) or (ship, angle), with NaN for unknown angles.
    `present`, of shape (ship, angle), is False where a ship has no look: padding, or an angle
    that only other ships have.
    """
    theta, phi = np.asarray(theta, np.float64), np.asarray(phi, np.float64)
    angle_dims = ("ship", "angle")[-theta.ndim :]
    ids = look_ids(ship, theta, phi)
    if present is not None:
        ids[~present] = NO_LOOK
    coords = {
        "ship": variable("ship", "ship", np.array(ship, object)),
        "label": variable("label", "ship", np.array(ship if label is None else label, object)),
        "polarization": variable("polarization", "polarization", np.array(polarization, object)),
        "theta": variable("theta", angle_dims, theta),
        "phi": variable("phi", angle_dims, phi),
        "look_id": variable("look_id", ("ship", "angle"), ids),
    }
    for name, axis in (("frequency", frequency), ("range", range_m)):
        if axis is not None:
            coords[name] = variable(name, name, np.asarray(axis, np.float64))
    variables = {
        name: variable(name, (*SAMPLE_DIMS[1:], VARIABLES[name][0]), array)
        for name, array in data.items()
    }
    return conform(xr.Dataset(variables, coords))


def conform(cube: xr.Dataset) -> xr.Dataset:
    """`cube` with the schema's dimensions, order and types, or an error that says what is off.

    Computes nothing. A dimension that a selection such as `sel(ship="tug")` dropped comes back.
    """
    if not isinstance(cube, xr.Dataset):
        raise EmdataError(f"A cube is an xarray.Dataset, not a {type(cube).__name__}.")
    if cube.attrs.get("emdata_format", FORMAT) != FORMAT:
        raise EmdataError(
            f"This cube has emdata_format {cube.attrs['emdata_format']}, and this emdata reads "
            f"format {FORMAT}. Upgrade emdata."
        )
    if "angle" in cube.coords and "theta" in cube.coords:  # as `set_xindex` leaves it
        joint = "theta" in cube.xindexes
        cube = (cube.reset_index("angle") if joint else cube).drop_vars("angle", errors="ignore")
    names = [name for name in VARIABLES if name in cube]
    if not names:
        raise EmdataError(f"A cube needs one of the variables {', '.join(VARIABLES)}.")
    for name in ("ship", "polarization", "theta", "phi", "label", "look_id"):
        if name not in cube.variables:
            raise EmdataError(f"The cube has no `{name}` coordinate. Use emdata.from_arrays.")

    dims = SAMPLE_DIMS if "copy" in cube.variables else SAMPLE_DIMS[1:]
    wanted = {name: (*dims, VARIABLES[name][0]) for name in names}
    wanted |= {name: (name,) for name in ("ship", "polarization")}
    wanted |= {VARIABLES[name][0]: (VARIABLES[name][0],) for name in names}
    wanted |= {name: ("draw",) for name in ("scr", "snr", "copy") if "draw" in dims}
    wanted |= {"label": ("ship",), "look_id": ("ship", "angle")}
    for name in ("theta", "phi"):
        wanted[name] = ("ship", "angle") if "ship" in cube[name].dims else ("angle",)
    if "split" in cube.variables:
        wanted["split"] = tuple(dim for dim in dims if dim in cube["split"].dims)

    variables = {str(name): var for name, var in cube.variables.items()}
    for name, name_dims in wanted.items():
        if name not in variables:
            raise EmdataError(f"The cube has no `{name}` coordinate. Use emdata.from_arrays.")
        variables[name] = _conformed(name, variables[name], name_dims)
    data = {str(name): variables.pop(str(name)) for name in cube.data_vars if name in names}
    data |= {str(n): variables.pop(str(n)) for n in cube.data_vars if n not in wanted}
    result = xr.Dataset(data, variables, {**cube.attrs, "emdata_format": FORMAT})
    result.encoding = dict(cube.encoding)
    _check_axes(result)
    return result


def _conformed(name: str, var: xr.Variable, dims: tuple[str, ...]) -> xr.Variable:
    if not set(var.dims) <= set(dims):
        raise EmdataError(f"`{name}` has the dimensions {var.dims}, and must have {dims}.")
    var = var.to_base_variable()
    if var.dims != dims:
        var = var.set_dims(dims)
    if name not in VARIABLES:
        return variable(name, dims, _typed(name, var.values), **var.attrs)
    dtype = VARIABLES[name][1]
    if var.dtype.kind == "c" and dtype is not np.complex64:
        raise EmdataError(f"`{name}` must be real. Complex sweeps belong in `scattering`.")
    return variable(name, dims, var.data.astype(dtype, copy=False), **var.attrs)


def _typed(name: str, values: np.ndarray) -> np.ndarray:
    """A coordinate's values in the schema's type."""
    if name in ("ship", "label", "polarization", "feature"):
        return np.array([str(value) for value in values.tolist()], object)
    if name == "look_id" and values.dtype.kind not in "iu":
        raise EmdataError(
            "`look_id` has become floating-point, which loses the looks' identities. That comes "
            "from padding or an outer join: join cubes with emdata.merge."
        )
    if name == "split" and not np.isin(values, list(PARTS.values())).all():
        raise EmdataError(f"`split` holds values other than those of {PARTS}.")
    types = {"look_id": np.uint64, "split": np.int8, "copy": np.int64}
    return values.astype(types.get(name, np.float64), copy=False)


def _check_axes(cube: xr.Dataset) -> None:
    for dim, size in cube.sizes.items():
        if size == 0:
            raise EmdataError(f"The cube is empty along `{dim}`.")
    for dim in ("ship", "polarization"):
        if not cube.indexes[dim].is_unique:
            raise EmdataError(f"The cube holds a {dim} twice: {cube[dim].values.tolist()}.")
    if unknown := set(cube["polarization"].values) - set(POLARIZATIONS):
        raise EmdataError(f"A polarization is one of {POLARIZATIONS}, not {unknown.pop()!r}.")
    if "frequency" in cube.dims:
        frequency = cube["frequency"].values
        if not (np.isfinite(frequency).all() and (np.diff(frequency) > 0).all()):
            raise EmdataError("`frequency` must be finite and rising, with no repeats.")


def block_chunks(cube: xr.Dataset, name: str) -> tuple[int, ...]:
    """The shape of one Dask block, and one shard, of the data variable `name`.

    A block holds one draw of one ship, with every polarization, and about 8 MB of the cube's
    main variable. All variables of a cube split at the same angles.
    """
    row_bytes = [cube[n].shape[-1] * cube[n].dtype.itemsize for n in VARIABLES if n in cube]
    # Moderate zero padding leaves the blocks alone, so that versions can share their shards.
    widest = max(row_bytes[0], max(row_bytes) // 4)
    angles = block_angles(cube.sizes["angle"], widest * cube.sizes["polarization"])
    sizes = {**cube.sizes, "draw": 1, "ship": 1, "angle": angles}
    return tuple(sizes[dim] for dim in cube[name].dims)


def block_angles(angles: int, look_bytes: int) -> int:
    """How many of `angles` looks, each of `look_bytes` over all polarizations, go in a block."""
    blocks = -(-angles // max(1, _BLOCK_BYTES // look_bytes))
    size = -(-angles // blocks)
    # A multiple of eight divides into a shard's inner chunks.
    return size if size < 64 else -(-size // 8) * 8


def in_blocks(cube: xr.Dataset) -> xr.Dataset:
    """`conform(cube)`, with its data variables as Dask arrays in blocks of `block_chunks`."""
    cube = conform(cube)
    for name in VARIABLES:
        if name in cube:
            var, chunks = cube.variables[name], block_chunks(cube, name)
            var.data = da.asarray(var.data, chunks=chunks).rechunk(chunks)
    return cube


def canonical(name: str) -> str:
    """One spelling on every system: macOS decomposes accents, and a name may not be UTF-8."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts names as people do: "ship2" before "ship10", whatever the case."""
    pieces = re.split(r"(\d+)", name.casefold())
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], name


def classes(cube: xr.Dataset) -> list[str]:
    """The cube's labels, once each, in natural order."""
    return sorted({str(label) for label in cube["label"].values}, key=natural_key)


def draw_key(level_db: ArrayLike) -> NDArray[np.uint64]:
    """A clutter or noise level as an integer that can key a generator or match another level."""
    rounded = np.round(np.asarray(level_db, np.float64), 6) + 0.0  # −0.0 becomes 0.0
    return np.where(np.isnan(rounded), np.inf, rounded).view(np.uint64)


def draw_keys(cube: xr.Dataset) -> list[tuple[int, ...]]:
    """What tells each draw from any other: its levels and its copy. Clean data is one draw."""
    if "draw" not in cube.dims:
        return [()]
    columns = draw_key(cube["scr"]), draw_key(cube["snr"]), cube["copy"].values
    return list(zip(*(column.tolist() for column in columns), strict=True))


def contents(cube: xr.Dataset) -> dict[str, Any]:
    """What a cube holds, from its coordinates alone, ready for JSON."""
    found: dict[str, Any] = {
        "sizes": {
            str(d): cube.sizes[d] for d in (*SAMPLE_DIMS, "frequency", "range") if d in cube.dims
        },
        "variables": [name for name in VARIABLES if name in cube],
        "bytes": int(cube.nbytes),
        "ships": cube["ship"].values.tolist(),
        "labels": cube["label"].values.tolist(),
        "classes": classes(cube),
        "polarizations": cube["polarization"].values.tolist(),
        "looks": int((cube["look_id"] != NO_LOOK).sum()),
        "theta_deg": _grid(cube["theta"].values),
        "phi_deg": _grid(cube["phi"].values),
    }
    if "frequency" in cube.dims:
        frequency = cube["frequency"].values
        found["frequency_hz"] = _grid(frequency)
        if step := uniform_step(frequency):
            found["range_window_m"] = SPEED_OF_LIGHT / (2 * step)
            found["resolution_m"] = found["range_window_m"] / frequency.size
    if "range" in cube.dims:
        found |= {name: cube["range"].attrs.get(name) for name in ("window", "align")}
    if "draw" in cube.dims:
        for name in ("scr", "snr"):
            levels = np.unique(cube[name].values)
            found[f"{name}_db"] = levels[np.isfinite(levels)].tolist()
        found["copies"] = np.unique(cube["copy"].values).size
    if "split" in cube.coords:
        found["split"] = {"by": cube["split"].attrs.get("by"), "samples": part_counts(cube)}
    return found


def part_counts(cube: xr.Dataset) -> dict[str, int]:
    """How many samples (one draw, ship, polarization and angle) each part of the split has."""
    parts = cube["split"].where(cube["look_id"] != NO_LOOK)
    repeats = math.prod(cube.sizes.get(dim, 1) for dim in SAMPLE_DIMS if dim not in parts.dims)
    return {part: int((parts == code).sum()) * repeats for part, code in PARTS.items()}


def _grid(values: NDArray[np.float64]) -> dict[str, Any] | None:
    distinct = np.unique(values[np.isfinite(values)])
    if not distinct.size:
        return None
    return {
        "first": float(distinct[0]),
        "last": float(distinct[-1]),
        "count": distinct.size,
        "step": uniform_step(distinct),
    }
