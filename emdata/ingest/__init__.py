"""From solver exports to a cube. The formats themselves are in `emdata.formats`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from os import PathLike

import xarray as xr

from emdata import store
from emdata.formats.options import Options
from emdata.ingest.pipeline import ingest

_OPTIONS = {field.name for field in fields(Options)}


def read(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    ship: str | None = None,
    label: Mapping[str, str] | None = None,
    pattern: str | None = None,
    polarization: str | Sequence[str] | None = None,
    monostatic: bool | None = None,
    frequency_unit: str | None = None,
    center: str | float | None = None,
    bandwidth: str | float | None = None,
    theta: str | float | Sequence[float] | None = None,
    phi: str | float | Sequence[float] | None = None,
    angle_unit: str | None = None,
    amplitude: float | None = None,
    distance: float | None = None,
    columns: str | Sequence[str] | None = None,
    variable: str | Sequence[str] | None = None,
    dims: str | Sequence[str] | None = None,
    profiles: str | Sequence[str] | None = None,
    map: Mapping[str, str] | None = None,
    scale: str | None = None,
    exclude: str | Iterable[str] = (),
    allow_gaps: bool | None = None,
    into: str | store.Version | xr.Dataset | None = None,
    replace: bool = False,
) -> xr.Dataset:
    """Read solver exports as a lazy cube, which carries its sources' hashes and its assumptions.

    Every file is read and checked now. The samples wait in a temporary file, not in memory.
    An emdata.toml beside the files may state the same options; those passed here prevail.

    Parameters
    ----------
    paths
        Files, folders or patterns: CST, Feko and HFSS exports, delimited tables, MATLAB, NumPy
        and HDF5 arrays, Touchstone measurements, and Zarr or NetCDF cubes.
    ship, label
        The name of the one ship that the files describe, and a class for each ship name.
    pattern
        What the paths say, such as "{ship}/az{phi}_{polarization}.s1p".
    polarization
        "V" or "H" (incident) for files with both received components, or channels such as "VV".
    monostatic
        States that every row is backscatter, in files that look the same if they are bistatic.
    frequency_unit, center, bandwidth
        The unit of frequencies that have none, and the band of a file that has no frequencies.
    theta, phi
        Degrees to the radar, for a file that has no angles: one value, a list, or "0:359:1".
        For a run with one plane wave, the direction that it comes from.
    angle_unit
        "deg" or "rad", for angles without a unit.
    amplitude, distance
        For fields: the incident wave in V/m, and the metres at which E is given.
    columns
        What each column of a table holds, such as "frequency,theta,phi,VV.re,VV.im".
    variable, dims
        The array that holds the values, such as "data.Es" or "VV=a,HH=b", and its axes in
        order, such as "frequency,angle".
    profiles
        The columns, such as "r*", or the array that holds one range profile a row.
    map
        The column, variable or CST parameter that holds a thing: {"phi": "azimuth_deg"}.
    scale
        Of real values without a unit: "db", "linear", "amplitude" or "power".
    exclude
        Patterns of files and folders to leave out, such as "*.out".
    allow_gaps
        Keep a missing frequency as NaN, rather than refuse.
    into, replace
        A cube, or a version in the default store, to add the ships to; and whether they may
        replace ships of the same name.
    """
    options = {key: value for key, value in locals().items() if key in _OPTIONS}
    return ingest(
        [paths] if isinstance(paths, str | PathLike) else list(paths),
        options,
        into=store.open(into) if isinstance(into, str | store.Version) else into,
        replace=replace,
    ).cube
