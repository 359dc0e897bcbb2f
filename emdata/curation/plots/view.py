"""Which part of a cube a plot shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.cube import VARIABLES, in_blocks
from emdata.errors import EmdataError
from emdata.looks import NO_LOOK, TICKS_PER_DEGREE, direction_ticks
from emdata.options import number, whole_number
from emdata.provenance import Step, step_of
from emdata.signal.derivation import frequency_step
from emdata.signal.profiles import range_axis, range_profiles, rcs_dbsm
from emdata.signal.windows import DEFAULT_WINDOW, window_weights
from emdata.wording import some

MOST_SHIPS = 10
_DEFAULT_SHIPS = 5
_DEFAULT_PHI = 30.0  # off the bow, where a profile has length and no flash
_MOST_LOOKS, _MOST_VALUES = 3600, 4_000_000


class Unplottable(EmdataError):
    """The cube lacks what this kind of plot needs."""


@dataclass(frozen=True, eq=False)
class Cut:
    """One ship's looks along one angle, in one channel and draw. Data is read when asked for."""

    cube: xr.Dataset  # with the dimensions (angle, cell)
    along: str  # "φ", "θ", or "look" where the angles are unknown
    positions: NDArray[np.float64]

    @property
    def ship(self) -> str:
        return str(self.cube["ship"].item())

    def looks(self, chosen: NDArray[np.intp] | list[int]) -> "Cut":
        return Cut(self.cube.isel(angle=chosen), self.along, self.positions[chosen])

    def thinned(self, most: int = _MOST_LOOKS) -> "Cut":
        """Evenly fewer looks, if there are more than a picture can show."""
        cells = max(self.cube[name].shape[-1] for name in VARIABLES if name in self.cube)
        most = max(1, min(_MOST_VALUES // cells, most))
        return self.looks(np.arange(0, self.positions.size, -(-self.positions.size // most)))

    def values(self, name: str) -> np.ndarray:
        """A variable, with NaN for whatever is not finite."""
        values = self.cube[name].values
        return np.where(np.isfinite(values), values, np.nan)

    def rcs(self) -> NDArray[np.float32]:
        """(look, frequency), in dBsm."""
        if "frequency" not in self.cube.dims:
            raise Unplottable("RCS needs frequency sweeps, and this cube has profiles alone.")
        if "scattering" not in self.cube:
            return self.values("rcs")
        return rcs_dbsm(self.values("scattering"))

    def profiles(self) -> tuple[NDArray[np.float64], NDArray[np.float32]]:
        """The range axis and (look, range) magnitudes: the cube's own, or else default ones."""
        if "hrrp" in self.cube:
            return self.cube["range"].values, np.abs(self.values("hrrp"))
        step, cells = self.frequency_step(), self.cube.sizes["frequency"]
        weights = window_weights(DEFAULT_WINDOW, cells)
        return range_axis(cells, step), range_profiles(self.values("scattering"), weights, cells)

    def frequency_step(self) -> float:
        """Δf of complex sweeps that can be transformed."""
        if "scattering" not in self.cube:
            raise Unplottable("This needs complex sweeps, and the cube has no phase.")
        try:
            return frequency_step(self.cube)
        except EmdataError as error:
            raise Unplottable(str(error)) from None


@dataclass(frozen=True, eq=False)
class View:
    """A user's choices, checked. A plot of one ship shows the first."""

    cube: xr.Dataset  # of one draw
    step: Step
    ships: tuple[int, ...]
    polarization: str
    theta: float | None
    phi: float | None

    @classmethod
    def of(
        cls,
        cube: xr.Dataset,
        ship: str | Sequence[str] | None = None,
        polarization: str | None = None,
        theta: float | None = None,
        phi: float | None = None,
        draw: int = 0,
    ) -> Self:
        step, cube = step_of(cube), in_blocks(cube)
        draw = whole_number("draw", draw, 0, cube.sizes.get("draw", 1) - 1)
        channels = cube["polarization"].values.tolist()
        if polarization is None:
            polarization = min(channels, key=lambda name: name[0] != name[1])
        if polarization.upper() not in channels:
            raise EmdataError(f"The cube has {', '.join(channels)}, but no {polarization}.")
        return cls(
            cube.isel(draw=draw, missing_dims="ignore"),
            step,
            _ships(cube, [ship] if isinstance(ship, str) else ship or []),
            polarization.upper(),
            None if theta is None else number("theta", theta, 0, 180),
            None if phi is None else number("phi", phi, -360, 360),
        )

    @cached_property
    def cuts(self) -> list[Cut]:
        """Each ship's looks at the elevation nearest `theta`, or at its fullest, in order."""
        return [self._cut(ship) for ship in self.ships]

    def nearest(self, cut: Cut) -> int:
        """The look of `cut` that is nearest to the chosen angle."""
        wanted = {"φ": _DEFAULT_PHI if self.phi is None else self.phi, "θ": self.theta}
        target = wanted.get(cut.along) or 0
        return int(np.abs((cut.positions - target + 180) % 360 - 180).argmin())

    def caption(self, *cuts: Cut) -> str:
        """What the cuts have in common, such as "VV, θ = 90°, SCR 10 dB"."""
        words = [self.polarization]
        for name, symbol in (("theta", "θ"), ("phi", "φ")):
            angles = np.concatenate([cut.cube[name].values for cut in cuts])
            swept = symbol == cuts[0].along and cuts[0].positions.size > 1
            if np.ptp(angles) < 1 and not swept:
                words.append(f"{symbol} {'≈' if np.ptp(angles) else '='} {angles[0]:.5g}°")
        levels = {name: self.cube[name].item() for name in ("scr", "snr") if name in self.cube}
        words += [f"{name.upper()} {db:g} dB" for name, db in levels.items() if not np.isnan(db)]
        return ", ".join(words)

    def _cut(self, ship: int) -> Cut:
        cube = self.cube.isel(ship=ship).sel(polarization=self.polarization)
        looks = np.flatnonzero(cube["look_id"].values != NO_LOOK)
        if not looks.size:
            raise Unplottable(f"{cube['ship'].item()} has no looks. Choose another --ship.")
        theta, phi = direction_ticks(cube["theta"].values[looks], cube["phi"].values[looks])
        elevations, counts = np.unique(theta, return_counts=True)
        if elevations.size > 1 and np.unique(phi).size == 1 and elevations[0] >= 0:
            along, positions = "θ", theta / TICKS_PER_DEGREE
        elif (phi < 0).any():
            along, positions = "look", np.arange(looks.size, dtype=float)
        else:
            # On a grid, elevations share their azimuths. Otherwise θ wanders, as in flight.
            on_grid = np.unique(phi).size < 0.75 * looks.size
            if on_grid or self.theta is not None:
                misses = np.abs(elevations / TICKS_PER_DEGREE - (self.theta or 0))
                wanted = elevations[(-counts if self.theta is None else misses).argmin()]
                chosen = np.abs(theta - wanted) <= (0 if on_grid else TICKS_PER_DEGREE / 2)
                looks, phi = looks[chosen], phi[chosen]
            along, positions = "φ", _unwrapped(phi / TICKS_PER_DEGREE)
        order = np.argsort(positions, kind="stable")
        return Cut(cube.isel(angle=looks[order]), along, positions[order])


def _unwrapped(phi_deg: np.ndarray) -> np.ndarray:
    """Azimuths with a sector that crosses the bow in one piece, as −5° to 5°."""
    ordered = np.sort(phi_deg)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    if gaps.max() < max(90, gaps[-1] + 1):
        return phi_deg
    return np.where(phi_deg > ordered[gaps.argmax()], phi_deg - 360, phi_deg)


def _ships(cube: xr.Dataset, asked: Sequence[str]) -> tuple[int, ...]:
    """The ships that were asked for, or the first of each of the first few classes."""
    names = cube["ship"].values.tolist()
    if unknown := [name for name in asked if name not in names]:
        raise EmdataError(f"There is no ship {unknown[0]!r}. The ships are {some(names)}.")
    if len(asked) > MOST_SHIPS:
        raise EmdataError(f"A plot shows {MOST_SHIPS} ships at most. Give fewer.")
    if asked:
        return tuple(names.index(name) for name in dict.fromkeys(asked))
    seen = np.flatnonzero((cube["look_id"].values != NO_LOOK).any(axis=1))
    firsts = np.unique(cube["label"].values[seen].astype(str), return_index=True)[1]
    return tuple(sorted(seen[firsts].tolist())[:_DEFAULT_SHIPS]) or (0,)
