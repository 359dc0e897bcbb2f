"""From solver exports to a cube. The formats themselves are in `emdata.formats`."""

from collections.abc import Iterable, Mapping
from os import PathLike

import xarray as xr

from emdata import store
from emdata.formats.facts import Options
from emdata.ingest.pipeline import ingest


def read(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]],
    *,
    ship: str | None = None,
    label: Mapping[str, str] | None = None,
    polarization: str | None = None,
    monostatic: bool = False,
    frequency_unit: str | None = None,
    center: str | float | None = None,
    exclude: str | Iterable[str] = (),
    allow_gaps: bool = False,
    into: str | store.Version | xr.Dataset | None = None,
    replace: bool = False,
) -> xr.Dataset:
    """Read solver exports as a lazy cube, which carries its sources' hashes and its assumptions.

    Every file is read and checked now. The samples wait in a temporary file, not in memory.

    Parameters
    ----------
    paths
        Files, folders or patterns: CST far-field RCS tables, Feko .ffe files, HFSS SBR+ exports,
        and Zarr or NetCDF cubes.
    ship, label
        The name of the one ship that the files describe, and a class for each ship name.
    polarization
        "V" or "H" (incident) for files with both received components, or a channel such as "VV".
    monostatic
        States that CST tables are monostatic, where no HP or VP in their paths does.
    frequency_unit, center
        The unit of frequencies that have none, and the frequency of a table whose path has none.
    exclude
        Patterns of files and folders to leave out, such as "*.out".
    allow_gaps
        Keep a missing frequency as NaN, rather than refuse.
    into, replace
        A cube, or a version in the default store, to add the ships to; and whether they may
        replace ships of the same name.
    """
    return ingest(
        [paths] if isinstance(paths, str | PathLike) else list(paths),
        Options(ship, polarization, monostatic, frequency_unit, center, allow_gaps),
        labels=label or {},
        exclude=[exclude] if isinstance(exclude, str) else list(exclude),
        into=store.open(into) if isinstance(into, str | store.Version) else into,
        replace=replace,
    ).cube
