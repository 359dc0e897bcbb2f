"""Bringing a cube's derived variables up to date after it was edited in Python."""

import logging

import xarray as xr

from emdata.cube import in_blocks
from emdata.errors import EmdataError
from emdata.execution import compute
from emdata.provenance import edited_variables
from emdata.units import uniform_step

log = logging.getLogger(__name__)


def refresh(cube: xr.Dataset) -> xr.Dataset:
    """`in_blocks(cube)` with nothing stale: what derives from an edited variable is made anew.

    An edit to a derived variable stands, as long as its source is untouched. A selection or a
    `load()` touches every variable, and then only the values tell what was edited.
    """
    edited, cube = edited_variables(cube), in_blocks(cube)
    if "scattering" in cube and "rcs" in cube:
        cube = cube.drop_vars("rcs")
    if not edited:
        return cube

    from emdata.signal.derivation import options_in_use, with_derived  # loads Numba

    if "scattering" in edited and "hrrp" in cube and "window" in cube["range"].attrs:
        if uniform_step(cube["frequency"].values) is None:
            return cube.drop_dims(["range", "feature"], errors="ignore")
        fresh = with_derived(cube, **options_in_use(cube))
        cropped = cube["range"].attrs.get("frequencies") != cube.sizes["frequency"]
        if "hrrp" not in edited or cropped:
            return fresh
        agree = _agreement(cube, fresh, ["hrrp", "features"])
        if all(agree.values()):
            return cube
        if not agree["hrrp"]:
            if agree.get("features", True):
                raise EmdataError(
                    "`hrrp` no longer matches `scattering`, and either may hold your edit. Drop "
                    "`scattering` to keep these profiles, or drop `hrrp` and derive it again."
                )
            log.warning(
                "`hrrp` and `features` no longer matched `scattering`, and were derived anew."
            )
            return fresh
    if "features" not in cube:
        return cube
    if "hrrp" in edited:
        fresh = with_derived(cube).sel(feature=cube["feature"].values)
        if "features" in edited:
            if _agreement(cube, fresh, ["features"])["features"]:
                return cube
            log.warning("`features` no longer matched `hrrp`, and were derived anew.")
        return fresh
    return cube.drop_dims("feature") if "scattering" in edited and "hrrp" not in cube else cube


def _agreement(held: xr.Dataset, fresh: xr.Dataset, names: list[str]) -> dict[str, bool]:
    lazy = {name: _agree(held[name], fresh[name]) for name in names if name in held}
    (agree,) = compute(lazy, description="Checking")
    return {name: bool(verdict) for name, verdict in agree.items()}


def _agree(held: xr.DataArray, fresh: xr.DataArray) -> xr.Variable:
    axis = held.dims[-1]
    old, new = held.variable, fresh.reindex({axis: held[axis]}).variable
    scale = abs(new).max(axis) if axis == "range" else abs(new)
    return ((old == new) | (abs(old - new) <= 1e-4 * scale) | (old.isnull() & new.isnull())).all()
