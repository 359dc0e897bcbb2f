"""Bringing a cube's derived variables up to date after it was edited in Python."""

import xarray as xr

from emdata.cube import in_blocks
from emdata.errors import EmdataError
from emdata.execution import compute
from emdata.provenance import edited_variables
from emdata.signal.derivation import options_in_use, with_derived
from emdata.units import uniform_step


def up_to_date(cube: xr.Dataset) -> xr.Dataset:
    """`in_blocks(cube)`, refreshed if it was edited."""
    return refresh(cube) if edited_variables(cube) else in_blocks(cube)


def refresh(cube: xr.Dataset) -> xr.Dataset:
    """`cube` with nothing stale in it: what derives from an edited variable is made anew.

    An edit to a derived variable stands, as long as its source is untouched.
    """
    edited, cube = edited_variables(cube), in_blocks(cube)
    if "scattering" in cube:
        cube = cube.drop_vars("rcs", errors="ignore")
    if "scattering" in edited and "hrrp" in cube and "window" in cube["range"].attrs:
        if uniform_step(cube["frequency"].values) is None:
            return cube.drop_dims(["range", "feature"], errors="ignore")
        fresh = with_derived(cube, **options_in_use(cube))
        if "hrrp" not in edited or _profiles_are_stale(cube, fresh):
            return fresh
    if "features" not in cube:
        return cube
    if "hrrp" in edited:
        return with_derived(cube).sel(feature=cube["feature"].values)
    if "scattering" in edited and "hrrp" not in cube:
        return cube.drop_dims("feature")
    return cube


def _profiles_are_stale(cube: xr.Dataset, fresh: xr.Dataset) -> bool:
    """After a selection or `load()`, only the values tell whether anything was edited."""
    names = [name for name in ("hrrp", "features") if name in cube]
    (agree,) = compute({n: _agree(cube[n], fresh[n]) for n in names}, description="Checking")
    if not agree["hrrp"] and agree.get("features"):
        raise EmdataError(
            "`hrrp` no longer matches `scattering`, and either may hold your edit. Drop "
            "`scattering` to store these profiles, or drop `hrrp` and derive it again."
        )
    return not agree["hrrp"]


def _agree(held: xr.DataArray, fresh: xr.DataArray) -> xr.DataArray:
    axis = held.dims[-1]
    fresh = fresh.reindex({axis: held[axis]})
    scale = abs(fresh).max(axis) if axis == "range" else abs(fresh)
    return ((abs(held - fresh) <= 1e-4 * scale) | (held.isnull() & fresh.isnull())).all()
