"""The radar and solver settings of a simulation, from flags, keywords or a catalog."""

from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from emdata.cube import POLARIZATIONS
from emdata.errors import EmdataError
from emdata.looks import angle_keys, occurrences
from emdata.units import MAX_DEGREES, SPEED_OF_LIGHT, parse_frequency, parse_grid

MAX_POINTS = 100_000
MAX_ANGLES = 1_000_000
MAX_BOUNCES = 100


def _angles(grid: Any) -> tuple[float, ...]:
    angles = parse_grid(grid)
    if angles.size > MAX_ANGLES:
        raise ValueError(f"{angles.size:,} angles are over {MAX_ANGLES:,}; use a larger step")
    return tuple((angles + 0.0).tolist())


def _channels(asked: Any) -> tuple[str, ...]:
    pieces = asked if isinstance(asked, list | tuple) else [asked]
    names = {name.strip().upper() for piece in pieces for name in str(piece).split(",")}
    if not names or not names <= set(POLARIZATIONS):
        raise ValueError(f"choose among {', '.join(POLARIZATIONS)}, not {asked!r}")
    return tuple(name for name in POLARIZATIONS if name in names)


def _free_space_as_none(state: Any) -> Any:
    return None if str(state).lower() == "none" else state


Frequency = Annotated[float, BeforeValidator(parse_frequency)]
Grid = Annotated[tuple[float, ...], BeforeValidator(_angles)]
SeaState = Annotated[Annotated[int, Field(ge=0, le=9)] | None, BeforeValidator(_free_space_as_none)]


class Settings(BaseModel):
    """A catalog's ``[simulate]`` table. Frequencies are hertz, angles degrees, lengths metres."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    center: Frequency = Field(3e9, le=1e13)
    bandwidth: Frequency = 150e6
    points: int = Field(360, ge=1, le=MAX_POINTS)
    theta: Grid = (90.0,)
    phi: Grid = _angles("0:359:1")
    polarization: Annotated[tuple[str, ...], BeforeValidator(_channels)] = POLARIZATIONS
    bounces: int = Field(3, ge=1, le=MAX_BOUNCES)
    edges: bool = True
    sea_state: SeaState = None
    waterline: float = Field(0.0, ge=-1e8, le=1e8)
    roll: float = Field(0.0, ge=-180, le=180)
    pitch: float = Field(0.0, ge=-180, le=180)
    origin: Literal["auto", "mesh", "center"] = "auto"

    def check(self) -> None:
        """Refuse settings that do not go together, once flags have overridden the catalog's."""
        if (angles := len(self.theta) * len(self.phi)) > MAX_ANGLES:
            raise EmdataError(
                f"θ × φ makes {angles:,} angles, and the limit is {MAX_ANGLES:,}. Use larger steps."
            )
        if self.frequency_hz[0] < 1e3:
            raise EmdataError(
                f"The lowest frequency would be {self.frequency_hz[0]:g} Hz. Give --center with "
                "its unit, such as 3GHz, and a --bandwidth under twice that."
            )
        if self.points > 1 and self.bandwidth < self.points:
            raise EmdataError(
                f"{self.points:,} points do not fit in {self.bandwidth:g} Hz. Give --bandwidth "
                "with its unit, such as 150MHz, or use --points 1."
            )
        if not 0 <= min(self.theta) <= max(self.theta) <= 180:
            raise EmdataError("θ is measured from the zenith. Use --theta from 0 to 180.")
        if max(map(abs, self.phi)) > MAX_DEGREES:
            raise EmdataError(f"φ is in degrees. Use --phi from -{MAX_DEGREES} to {MAX_DEGREES}.")
        if self.sea_state is not None and max(self.theta) >= 90:
            raise EmdataError(
                "Over a sea, θ must be under 90°: at the horizon the direct and reflected waves "
                "cancel. Use --theta 85, say."
            )

    @property
    def span_hz(self) -> float:
        """The bandwidth in use: a single frequency has none."""
        return self.bandwidth if self.points > 1 else 0.0

    @property
    def frequency_hz(self) -> np.ndarray:
        """The sweep, both ends included."""
        return self.center + self.span_hz * np.linspace(-0.5, 0.5, self.points)

    @property
    def window_m(self) -> float:
        """The length of the range window, c/2Δf, beyond which echoes wrap round."""
        return SPEED_OF_LIGHT * (self.points - 1) / (2 * self.span_hz) if self.span_hz else np.inf

    @cached_property
    def looks(self) -> np.ndarray:
        """(θ, φ) rows: every φ at the first θ, then at the next. Repeats (0° and 360°) go."""
        grid = np.stack(np.meshgrid(self.theta, self.phi, indexing="ij"), axis=-1).reshape(-1, 2)
        return grid[occurrences(angle_keys(*grid.T)) == 0]

    def record(self) -> dict[str, Any]:
        """The settings as a manifest holds them."""
        return self.model_dump(mode="json") | {"bandwidth": self.span_hz}
