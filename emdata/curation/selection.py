"""Part of a cube: some ships, channels, angles, frequencies or levels."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.cube import PARTS, VARIABLES, canonical, draw_key, in_blocks
from emdata.errors import EmdataError
from emdata.looks import NO_LOOK, TICKS_PER_DEGREE, direction_ticks
from emdata.provenance import Step, stamp, step_of
from emdata.signal.refresh import refresh
from emdata.units import one_or_several, parse_frequency, parse_grid

REVISION = 1

Names = str | Sequence[str] | None
Levels = float | Sequence[float] | None
Span = str | float | Sequence[str | float] | None

_TURN = 360 * TICKS_PER_DEGREE


def select(
    cube: xr.Dataset,
    *,
    ship: Names = None,
    classes: Names = None,
    without: Names = None,
    polarization: Names = None,
    theta: Span = None,
    phi: Span = None,
    frequency: Span = None,
    scr: Levels = None,
    snr: Levels = None,
    copy: int | Sequence[int] | None = None,
) -> xr.Dataset:
    """The samples that meet every condition, lazily. Each keeps its values and its part.

    Parameters
    ----------
    ship, classes, without
        Ships to keep by name, further ships to keep by class, and ships to leave out.
    theta, phi
        Degrees: a range "LOW:HIGH" or (low, high) with both ends included, one value, or a grid
        as text. A range of `phi` may pass the bow, as "-30:30" and "330:30" do.
    frequency
        A range, as in "2.95GHz:3.05GHz", or one frequency. Profiles and features are derived
        anew from what is left of the band.
    scr, snr, copy
        The draws to keep.
    """
    parent, cube = step_of(cube), refresh(cube)
    options: dict[str, Any] = {}
    notes: list[str] = []
    if frequency is not None:
        options["frequency"] = _range("frequency", frequency, parse_frequency)
        cube = _in_band(stamp(cube, parent), options["frequency"], notes)
    if any(names is not None for names in (ship, classes, without)):
        cube = _take(cube, "ship", _ships(cube, ship, classes, without))
        options["ship"] = cube["ship"].values.tolist()
    if polarization is not None:
        asked = [str(name).upper() for name in one_or_several(polarization)]
        cube = _take(cube, "polarization", members("polarization", asked, cube["polarization"]))
        options["polarization"] = cube["polarization"].values.tolist()
    for name, levels in (("scr", scr), ("snr", snr), ("copy", copy)):
        if levels is not None:
            cube = _take(cube, "draw", _draws(cube, name, levels))
            options[name] = np.unique(cube[name].values).tolist()
    spans = {name: span for name, span in (("theta", theta), ("phi", phi)) if span is not None}
    if spans:
        options |= {name: _angles(name, span) for name, span in spans.items()}
        cube = _at_angles(cube, {name: options[name] for name in spans}, notes)
    if not options:
        raise EmdataError("Say what to select, as in --ship NAME, --polarization HH or --phi 0:90.")
    step = Step("select", REVISION, options, (parent,), assumptions=tuple(notes), title="selected")
    return stamp(cube, step)


def members(kind: str, asked: Any, held: xr.DataArray) -> NDArray[np.bool_]:
    """Which of the `held` names were asked for. Asking for one that is not there is an error."""
    names = {canonical(str(name)) for name in one_or_several(asked)}
    known = [canonical(name) for name in held.values]
    if not names:
        raise EmdataError(f"The list of {kind} names is empty. Name one, or leave the option out.")
    if unknown := names.difference(known):
        choices = textwrap.shorten(", ".join(dict.fromkeys(known)), 300, placeholder=" ...")
        raise EmdataError(f"The data has no {kind} {min(unknown)!r}. It has {choices}.")
    return np.array([name in names for name in known])


def _take(cube: xr.Dataset, dim: str, keep: NDArray[np.bool_]) -> xr.Dataset:
    if keep.all():
        return cube
    indices = np.flatnonzero(keep)
    taken = cube.isel({dim: indices})
    # A block holds one ship and one draw. Picking whole blocks lets the store link their shards.
    for name in VARIABLES if dim in ("ship", "draw") else ():
        if name in cube:
            whole = (slice(None),) * cube[name].dims.index(dim)
            taken.variables[name].data = cube[name].data.blocks[(*whole, indices)]
    return in_blocks(taken)


def _ships(cube: xr.Dataset, ship: Names, classes: Names, without: Names) -> NDArray[np.bool_]:
    keep = np.full(cube.sizes["ship"], ship is None and classes is None)
    if ship is not None:
        keep |= members("ship", ship, cube["ship"])
    if classes is not None:
        keep |= members("class", classes, cube["label"])
    if without is not None:
        keep &= ~members("ship", without, cube["ship"])
    if not keep.any():
        raise EmdataError("That selection leaves no ship. Keep at least one.")
    return keep


def _draws(cube: xr.Dataset, name: str, levels: Any) -> NDArray[np.bool_]:
    held = cube[name].values if "draw" in cube.dims else np.empty(0)
    known = ", ".join(f"{level:g}" for level in np.unique(held[np.isfinite(held)]))
    if not known:
        raise EmdataError(f"The data has no --{name} to select by. `emdata augment` adds draws.")
    asked = parse_grid(levels)
    if missing := asked[~np.isin(draw_key(asked), draw_key(held))].tolist():
        raise EmdataError(f"No draw has --{name} {missing[0]:g}. The data has {known}.")
    return np.isin(draw_key(held), draw_key(asked))


def _range(name: str, span: Any, parse: Callable[[Any], float]) -> list[float]:
    ends = span.split(":") if isinstance(span, str) else one_or_several(span)
    if len(ends) not in (1, 2):
        raise EmdataError(f"--{name} takes one value or a range LOW:HIGH, not {span!r}.")
    low, high = parse(ends[0]) + 0.0, parse(ends[-1]) + 0.0
    if low > high and name != "phi":
        raise EmdataError(f"The --{name} range {span!r} runs backwards. It reads LOW:HIGH.")
    return [low, high]


def _angles(name: str, span: Any) -> list[float] | str:
    """A range as [low, high], or a grid as the text of its values. Azimuths are wrapped."""
    if isinstance(span, str) and ("," in span or span.count(":") == 2):
        grid = parse_grid(span) + 0.0
        values = np.unique((grid % 360).round(9) if name == "phi" else grid).tolist()
        return ",".join(map(repr, values)) if len(values) > 1 else values * 2
    low, high = _range(name, span, lambda end: parse_grid(str(end)).item(0))
    if name != "phi":
        return [low, high]
    return [0.0, 360.0] if high - low >= 360 else [round(end % 360, 9) for end in (low, high)]


def _in_band(cube: xr.Dataset, band: list[float], notes: list[str]) -> xr.Dataset:
    if "frequency" not in cube.dims:
        raise EmdataError("This cube has profiles alone, so --frequency cannot apply.")
    held, (low, high) = cube["frequency"].values, band
    inside = np.flatnonzero((held >= low * (1 - 1e-9)) & (held <= high * (1 + 1e-9)))
    if not inside.size:
        raise EmdataError(
            f"No frequency lies from {low:g} to {high:g} Hz. The band is {held[0] / 1e9:.7g}GHz:"
            f"{held[-1] / 1e9:.7g}GHz."
        )
    if inside.size == held.size:
        return cube
    cropped = cube.isel(frequency=slice(inside[0], inside[-1] + 1))
    if "scattering" in cube and "range" in cube.coords and "window" in cube["range"].attrs:
        cropped = refresh(cropped)
    else:
        cropped = in_blocks(cropped.drop_dims(["range", "feature"], errors="ignore"))
    if "hrrp" in cube:
        fate = "derived anew" if "hrrp" in cropped else "left out: they cannot be derived"
        notes.append(f"Profiles and features are {fate} from the selected band.")
    if "draw" in cube.dims:
        notes.append("The SCR and SNR were set over the whole band, before it was cropped.")
    return cropped


def _at_angles(cube: xr.Dataset, spans: dict[str, Any], notes: list[str]) -> xr.Dataset:
    ticks = direction_ticks(cube["theta"].values, cube["phi"].values)
    keep = cube["look_id"].values != NO_LOOK
    for name, held in zip(("theta", "phi"), ticks, strict=True):
        if name in spans:
            keep = keep & (held >= 0) & _within(held, spans[name], wraps=name == "phi")
    if not keep.any():
        flags = " and ".join(f"--{name}" for name in spans)
        raise EmdataError(f"No look lies within that {flags}. `emdata show` gives the angles.")
    ships, angles = keep.any(axis=1), keep.any(axis=0)
    if not ships.all():
        notes.append(f"Left out, with no look there: {', '.join(cube['ship'].values[~ships])}.")
    cube = _take(_take(cube, "ship", ships), "angle", angles)
    if "ship" not in cube["phi"].dims:
        return cube
    return _padded(cube, xr.Variable(("ship", "angle"), keep[ships][:, angles]))


def _within(ticks: NDArray[np.int64], span: list[float] | str, wraps: bool) -> NDArray[np.bool_]:
    degrees = parse_grid(span).clip(-1e9, 1e9)
    asked = np.rint(degrees * TICKS_PER_DEGREE).astype(np.int64)
    if isinstance(span, str):
        return np.isin(ticks, asked % _TURN)
    low, high = asked
    if not wraps:
        return (low <= ticks) & (ticks <= high)
    return ((ticks - low) % _TURN <= (high - low) % _TURN) | (high - low >= _TURN)


def _padded(cube: xr.Dataset, keep: xr.Variable) -> xr.Dataset:
    """Where each ship has angles of its own, the looks that it loses become padding."""
    blanks = dict.fromkeys([*VARIABLES, "theta", "phi"], np.nan)
    cube = cube.copy()
    for name, blank in (blanks | {"look_id": NO_LOOK, "split": PARTS["unused"]}).items():
        if name in cube.variables:
            held = cube.variables[name]
            masked = held.where(keep, held.dtype.type(blank))
            masked.attrs = held.attrs
            (cube if name in VARIABLES else cube.coords)[name] = masked
    return cube
