"""Monostatic scattering from a perfectly conducting mesh, on plain arrays.

`prepare` a mesh once, then `scatter` at any looks and frequencies. docs/solver.md has the method.
"""

from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache, partial
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy.constants import speed_of_light

from emdata.errors import EmdataError
from emdata.scattering import sea
from emdata.scattering.look import radar_frame, trace_look
from emdata.scattering.routes import add_routes
from emdata.scattering.scene import Geometry, build_geometry
from emdata.scattering.sweep import Sweep
from emdata.scattering.workspace import Workspace, allocate

REVISION = 2
"""Raised whenever a change to the solver changes its results."""

MOST_BOUNCES = 1000

_MOST_WAVELENGTHS = 1e6
"""Across a larger mesh, rounding would spoil the phase."""

_BAND_RATIO = 16.0
"""One trace serves frequencies within this ratio. Beyond it the lowest would lose precision."""

_NO_REFLECTION = 1e-9
"""A sea that reflects less than this adds nothing that single precision could hold."""


@dataclass(frozen=True)
class Scene:
    """A mesh that is ready to trace. It can be pickled, and shared between threads."""

    geometry: Geometry
    centre: np.ndarray
    bounces: int
    sea_state: int | None
    tolerance: float
    max_beams: int

    def __setstate__(self, state: dict[str, object]) -> None:
        # A cluster may deliver read-only or unaligned arrays, for which Numba would compile anew.
        self.__dict__.update(deepcopy(state))


def prepare(
    vertices: ArrayLike,
    faces: ArrayLike,
    *,
    bounces: int = 3,
    edges: bool = True,
    sea_state: int | None = None,
    tolerance: float = 1e-11,
    max_beams: int = 400_000,
) -> Scene:
    """Make a scene from any triangle soup, welded or not, however its faces are wound.

    Parameters
    ----------
    vertices : (V, 3) metres
    faces : (F, 3) indices of vertices
    bounces : the most reflections on the mesh along one path
    edges : whether sharp edges diffract
    sea_state : 0 to 9 puts a sea at z = 0 and hides what is below it; None is free space
    tolerance : a beam is not followed if its cross-section is under this times the square of the
        mesh's radius
    max_beams : the most beams in one look, beyond four for each facet; the smallest are dropped
    """
    _require_whole("bounces", bounces, 1, MOST_BOUNCES)
    _require_whole("max_beams", max_beams, 100, 10_000_000)
    if sea_state is not None:
        _require_whole("The sea state", sea_state, 0, len(sea.WAVE_HEIGHT_M) - 1)
    if not 0 <= tolerance <= 1:
        raise EmdataError(f"tolerance must be from 0 to 1, not {tolerance}.")
    geometry, centre = build_geometry(_triangles(vertices, faces), edges, sea_state is not None)
    return Scene(geometry, centre, int(bounces), sea_state, float(tolerance), int(max_beams))


def scatter(
    scene: Scene, theta_deg: ArrayLike, phi_deg: ArrayLike, frequency_hz: ArrayLike
) -> tuple[np.ndarray, np.ndarray]:
    """The scattering amplitudes at A looks and N frequencies, on one thread.

    A look's result does not depend on which other looks are in the call.

    Parameters
    ----------
    theta_deg, phi_deg : (A,) the direction to the radar: θ from +z, φ from +x towards +y
    frequency_hz : (N,) in any order and spacing

    Returns
    -------
    s : (4, A, N) complex64 metres, for HH, HV, VH and VV. |s|² is the radar cross section, time
        goes as exp(jωt), and phase is referred to the mesh's origin.
    dropped : (A,) float32, the share of the incident power in beams too small to follow
    """
    theta, phi = _finite_list("theta", theta_deg), _finite_list("phi", phi_deg)
    frequency = _finite_list("frequency", frequency_hz)
    _check_request(scene, theta, phi, frequency)
    s = np.empty((4, len(theta), len(frequency)), np.complex64)
    dropped = np.zeros(len(theta), np.float32)
    work = allocate(scene.geometry, scene.max_beams + 4 * len(scene.geometry.facets))
    work.state["bounces"] = scene.bounces
    bands = np.floor(np.log(frequency / frequency.min()) / np.log(_BAND_RATIO))
    for band in np.unique(bands):
        chosen = np.flatnonzero(bands == band)
        sweep = Sweep(2 * np.pi * frequency[chosen] / speed_of_light)
        work.state["wavenumber"] = sweep.wavenumbers.max()
        reflection_at = lru_cache(64)(partial(_reflection, scene, frequency[chosen]))
        for look, angles in enumerate(zip(theta, phi, strict=True)):
            reflection = reflection_at(angles[0])
            s[:, look, chosen], share = _scatter_look(scene, work, sweep, reflection, *angles)
            dropped[look] = max(dropped[look], share)
    return s, dropped


def _reflection(scene: Scene, frequency_hz: np.ndarray, theta_deg: float) -> np.ndarray:
    """The sea's, as (2, N), or (2, 0) if it adds nothing."""
    if scene.sea_state is not None:
        reflection = sea.reflection(scene.sea_state, theta_deg, frequency_hz)
        if np.abs(reflection).max() > _NO_REFLECTION:
            return reflection
    return np.empty((2, 0), np.complex128)


def _scatter_look(
    scene: Scene,
    work: Workspace,
    sweep: Sweep,
    reflection: np.ndarray,
    theta_deg: float,
    phi_deg: float,
) -> tuple[np.ndarray, float]:
    """One look's (4, N) amplitudes, and the share of power dropped."""
    frames = [radar_frame(theta_deg, phi_deg)]
    if reflection.size:
        frames.append(radar_frame(180.0 - theta_deg, phi_deg))
    least_area = scene.tolerance * scene.geometry.radius**2
    echoes, dropped = trace_look(scene.geometry, work, frames, least_area)
    depths = np.array([frame[2] @ scene.centre for frame in frames])
    s = np.empty((4, len(sweep.wavenumbers)), np.complex64)
    add_routes(sweep(echoes, len(frames) ** 2), sweep.wavenumbers, depths, reflection, s)
    return s, dropped


def _require_whole(name: str, number: object, least: int, most: int) -> None:
    if not isinstance(number, Integral) or not least <= int(number) <= most:
        raise EmdataError(f"{name} must be a whole number from {least} to {most}, not {number}.")


def _triangles(vertices: ArrayLike, faces: ArrayLike) -> np.ndarray:
    points, indices = np.asarray(vertices, np.float64), np.asarray(faces)
    if points.shape[1:] != (3,) or indices.shape[1:] != (3,) or not indices.size:
        raise EmdataError(
            "A mesh needs (V, 3) vertices and at least one of (F, 3) faces, "
            f"not {points.shape} and {indices.shape}."
        )
    if indices.dtype.kind not in "iu" or indices.min() < 0 or indices.max() >= len(points):
        raise EmdataError(f"Faces must be whole numbers from 0 to {len(points) - 1}.")
    triangles = points[indices]
    if not (np.abs(triangles) < 1e12).all():
        raise EmdataError("The mesh has a corner that is not finite, or is beyond 1e12 m.")
    return triangles


def _finite_list(name: str, values: ArrayLike) -> np.ndarray:
    numbers = np.atleast_1d(np.asarray(values, np.float64))
    if numbers.ndim != 1 or not np.isfinite(numbers).all():
        raise EmdataError(f"{name} must be a flat list of finite numbers.")
    return numbers


def _check_request(scene: Scene, theta: np.ndarray, phi: np.ndarray, frequency: np.ndarray) -> None:
    if len(theta) != len(phi):
        raise EmdataError(f"Each look needs a theta and a phi: got {len(theta)} and {len(phi)}.")
    if ((theta < 0) | (theta > 180)).any():
        raise EmdataError("theta is measured from +z, and must be from 0° to 180°.")
    if scene.sea_state is not None and (theta >= 90).any():
        raise EmdataError(
            "Over a sea, theta must be under 90°: at zero grazing the direct and reflected waves "
            "cancel. Raise the radar (theta = 89°, say), or leave the sea out."
        )
    if not len(frequency) or frequency.min() < 1:
        raise EmdataError("Give at least one frequency, in hertz, and none under 1 Hz.")
    size = 2 * scene.geometry.radius
    if (wavelengths := size * frequency.max() / speed_of_light) > _MOST_WAVELENGTHS:
        raise EmdataError(
            f"The mesh is {size:.3g} m, or {wavelengths:.3g} wavelengths, across; the limit is "
            f"{_MOST_WAVELENGTHS:.0e}. Check the units of the mesh and of the frequency."
        )
