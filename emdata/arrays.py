"""Cubes from plain arrays."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from emdata.cube import VARIABLES, assemble, in_blocks, natural_key
from emdata.errors import EmdataError
from emdata.looks import angle_keys, occurrences
from emdata.units import MAX_DEGREES, RCS_FLOOR_DBSM


def from_arrays(
    scattering: ArrayLike | None = None,
    *,
    frequency: ArrayLike | None = None,
    theta: ArrayLike = np.nan,
    phi: ArrayLike = np.nan,
    polarization: str | Sequence[str],
    ship: str | Sequence[str] | None = None,
    label: str | Sequence[str] | None = None,
    hrrp: ArrayLike | None = None,
    range: ArrayLike | None = None,
    rcs: ArrayLike | None = None,
) -> xr.Dataset:
    """Make a cube from one NumPy array, which is copied.

    Parameters
    ----------
    scattering, rcs, hrrp
        Exactly one, of shape (ship, polarization, angle, frequency or range): complex
        amplitudes in metres, RCS in dBsm, or linear profile magnitudes. Leading axes of length
        one may be left out. NaN marks what is missing.
    frequency, range
        The last axis, in Hz or metres. Profiles without `range` are numbered by cell.
    theta, phi
        Degrees, each one value, (angle,) or (ship, angle). Leave out what is unknown.
    polarization, ship, label
        Names along their axes. Ships are "ship1", "ship2", ... and their own class unless given.

    Ships, polarizations and frequencies are sorted. A look that repeats an earlier one in both
    angle and values, as φ = 360° repeats 0°, is dropped.
    """
    given = {"scattering": scattering, "rcs": rcs, "hrrp": hrrp}
    names = [name for name, array in given.items() if array is not None]
    if len(names) != 1:
        raise EmdataError("Give exactly one of scattering, rcs and hrrp.")
    name = names[0]
    data = _values(name, np.asanyarray(given[name]))
    n_ships, n_polarizations, n_angles, length = data.shape

    axis_name = VARIABLES[name][0]
    axis = range if name == "hrrp" else frequency
    if axis is None and name != "hrrp":
        raise EmdataError(f"{name} needs `frequency`, in Hz.")
    axis = np.arange(length) if axis is None else np.atleast_1d(_numbers(axis_name, axis))
    if axis.shape != (length,):
        raise EmdataError(f"`{axis_name}` has the shape {axis.shape}, but {name} needs {length}.")
    numbered = [f"ship{n + 1}" for n in np.arange(n_ships)]
    ships = _names("ship", numbered if ship is None else ship, n_ships)
    labels = ships if label is None else _names("label", label, n_ships)
    channels = np.strings.upper(_names("polarization", polarization, n_polarizations))
    theta, phi = _angles(theta, phi, n_ships, n_angles)

    present = ~np.isnan(data).all(axis=(1, 3)) & ~_repeats(data, theta, phi)
    if not present.any():
        raise EmdataError(f"Every value of {name} is NaN.")
    by_ship = sorted(np.arange(n_ships), key=lambda index: natural_key(str(ships[index])))
    by_channel, by_axis = np.argsort(channels), np.argsort(axis)
    kept = np.flatnonzero(present.any(axis=0) | np.isnan(data).all(axis=(0, 1, 3)))
    data = data[np.ix_(by_ship, by_channel, kept, by_axis)]
    present = present[np.ix_(by_ship, kept)]
    data.swapaxes(1, 2)[~present] = np.nan
    theta, phi = (a[kept] if a.ndim == 1 else a[np.ix_(by_ship, kept)] for a in (theta, phi))
    cube = assemble(
        {name: data},
        ship=ships[by_ship].tolist(),
        label=labels[by_ship].tolist(),
        polarization=channels[by_channel].tolist(),
        theta=theta,
        phi=phi,
        frequency=None if name == "hrrp" else axis[by_axis],
        range_m=axis[by_axis] if name == "hrrp" else None,
        present=present,
    )
    if name == "hrrp" and range is None:
        cube["range"].attrs.update(units="1", long_name="number of the range cell")
    return in_blocks(cube)


def _values(name: str, data: np.ndarray) -> np.ndarray:
    if not 1 <= data.ndim <= 4 or not data.size or data.dtype.kind not in "iufc":
        raise EmdataError(
            f"{name} must be numbers of shape (ship, polarization, angle, {VARIABLES[name][0]}), "
            f"not {data.dtype} of shape {data.shape}."
        )
    if np.ma.isMaskedArray(data):
        data = np.where(np.ma.getmaskarray(data), np.float32("nan"), np.ma.getdata(data))
    if name != "scattering" and data.dtype.kind == "c":
        raise EmdataError(f"{name} must be real. Complex sweeps belong in `scattering`.")
    if name == "hrrp" and (data < 0).any():
        raise EmdataError("hrrp has negative values. Convert dB to amplitudes: 10**(x / 20).")
    if name == "rcs":
        data = np.maximum(data, RCS_FLOOR_DBSM)
    with np.errstate(over="ignore"):
        data = np.array(data, VARIABLES[name][1], ndmin=4, copy=None)
    if np.isinf(data).any():
        raise EmdataError(f"{name} has infinite values. Mark what is missing with NaN.")
    return data


def _numbers(what: str, values: ArrayLike) -> NDArray[np.float64]:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise EmdataError(f"`{what}` takes numbers, not {repr(values)[:60]}.") from None


def _names(what: str, names: str | Sequence[str], count: int) -> NDArray[np.str_]:
    array = np.atleast_1d(np.asarray(names, str))
    if array.shape != (count,):
        raise EmdataError(f"`{what}` has {array.size} names, but the array has {count}.")
    return array


def _angles(
    theta: ArrayLike, phi: ArrayLike, ships: int, angles: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    theta, phi = _numbers("theta", theta), _numbers("phi", phi)
    if any((np.abs(degrees) > MAX_DEGREES).any() for degrees in (theta, phi)):
        raise EmdataError(
            f"`theta` and `phi` are degrees within ±{MAX_DEGREES}, or NaN if unknown."
        )
    shape = (ships, angles) if max(theta.ndim, phi.ndim) > 1 else (angles,)
    try:
        return np.broadcast_to(theta, shape), np.broadcast_to(phi, shape)
    except ValueError:
        raise EmdataError(
            f"`theta` and `phi` need a value for each of the {angles} looks, or one for all, "
            f"but have the shapes {theta.shape} and {phi.shape}."
        ) from None


def _repeats(data: np.ndarray, theta: np.ndarray, phi: np.ndarray) -> NDArray[np.bool_]:
    """(ship, angle): True for a look with the angles and the values of an earlier one."""
    keys = np.broadcast_to(angle_keys(theta, phi), (data.shape[0], data.shape[2]))
    repeats = np.zeros(keys.shape, bool)
    for ship, row in enumerate(keys):
        seen = set()
        # Looks whose angles are unknown repeat nothing.
        again = (occurrences(row) > 0) & (row != angle_keys(np.nan, np.nan))
        for angle in np.flatnonzero(np.isin(row, row[again])):
            look = (row[angle], data[ship, :, angle].tobytes())
            repeats[ship, angle] = look in seen
            seen.add(look)
    return repeats
