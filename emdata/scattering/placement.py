"""Setting a ship afloat, and fitting it into the range window."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from emdata.errors import EmdataError
from emdata.geometry.mesh import Mesh
from emdata.scattering.settings import Settings


@dataclass(frozen=True)
class Placement:
    """A mesh as the solver gets it, and what the user should know about that."""

    mesh: Mesh
    origin_m: tuple[float, ...]  # the phase origin, in the mesh's ship axes
    notes: tuple[str, ...]


def place(name: str, mesh: Mesh, settings: Settings) -> Placement:
    """Roll and pitch a ship about the middle of its waterline, and choose its phase origin.

    The origin stays where the mesh has it for as long as the ship fits the range window from
    there. Otherwise it moves to the ship's middle, which changes only the phase.
    """
    mesh = mesh.at(z=-settings.waterline)
    if settings.roll or settings.pitch:
        pivot = mesh.centre[:2]
        mesh = mesh.at(*-pivot).turned(roll=settings.roll, pitch=settings.pitch).at(*pivot)
    on_sea = settings.sea_state is not None
    notes = _check_afloat(name, mesh) if on_sea else []

    # The sea is the plane z = 0, so over it the origin moves only sideways.
    middle = np.round(mesh.centre, 3) * (1, 1, not on_sea) + 0.0
    origins = {"auto": [np.zeros(3), middle], "mesh": [np.zeros(3)], "center": [middle]}
    needed = np.inf
    for origin in origins[settings.origin]:
        placed = mesh.at(*-origin)
        needed = min(needed, _window_needed(placed.vertices, settings))
        if needed <= settings.window_m:
            where = tuple((origin + np.array([0, 0, settings.waterline])).tolist())
            if settings.origin == "auto" and origin.any():
                notes.append(
                    f"{name} does not fit the range window from its mesh's origin, so phase and "
                    f"range refer to its middle, at {where} m."
                )
            return Placement(placed, where, tuple(notes))

    points = math.ceil((settings.points - 1) * needed / settings.window_m) + 1
    other = "--origin center" if settings.origin == "mesh" else "--unit, if it is not in metres"
    raise WindowError(
        f"{name} would wrap round the range window: it needs {needed:.5g} m, and "
        f"{settings.points} points give {settings.window_m:.5g} m. Use --points {points} or more, "
        f"a smaller --bandwidth, or {other}.",
        points,
    )


class WindowError(EmdataError):
    """A ship is longer than the range window. `points` frequencies would hold it."""

    def __init__(self, message: str, points: int = 0) -> None:
        super().__init__(message)
        self.points = points


def _check_afloat(name: str, mesh: Mesh) -> list[str]:
    keel, top = mesh.vertices[:, 2].min(), mesh.vertices[:, 2].max()
    if top <= 0:
        raise EmdataError(f"{name} lies wholly under the sea. Check --waterline and --up.")
    if keel < -1e-3:
        return []
    return [
        f"No part of {name} is under water: its lowest point is {abs(keel):.4g} m above the sea. "
        "--waterline sets the sea's height."
    ]


def _window_needed(vertices: np.ndarray, settings: Settings) -> float:
    """Twice the greatest range of a vertex from the origin, or the window if that is longer."""
    theta, phi = np.radians(settings.looks.T)
    towards = np.array([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)])
    if settings.sea_state is not None:
        # The radar sees what is above the water, and its mirror image.
        above = np.maximum(vertices, (-np.inf, -np.inf, 0))
        vertices = np.concatenate([above, above * (1, 1, -1)])
    radii = np.linalg.norm(vertices, axis=1)
    beyond = radii > settings.window_m / 2
    if not beyond.any():
        return settings.window_m
    # A vertex has its greatest range at the look that is most nearly in line with it.
    directions = np.concatenate([towards.T, -towards.T])
    nearest = KDTree(directions).query(vertices[beyond] / radii[beyond, None])[1]
    reach = np.einsum("ij,ij->i", vertices[beyond], directions[nearest]).max()
    return max(settings.window_m, 2 * float(reach))
