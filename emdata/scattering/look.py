"""One look: from a direction to a list of echoes, in bounded memory."""

import math
from itertools import product

import numpy as np

from emdata.errors import EmdataError
from emdata.scattering.beams import trace
from emdata.scattering.compiling import HUGE, entry
from emdata.scattering.diffraction import diffract
from emdata.scattering.edge_shadows import find_spans
from emdata.scattering.physical_optics import radiate
from emdata.scattering.polygons import area, polygon_of
from emdata.scattering.scene import Geometry
from emdata.scattering.workspace import Workspace


def radar_frame(theta_deg: float, phi_deg: float) -> np.ndarray:
    """Rows H = φ̂, V = θ̂, and the direction in which the radar's wave travels."""
    theta, phi = math.radians(theta_deg % 360), math.radians(phi_deg % 360)
    sin_t, cos_t, sin_p, cos_p = math.sin(theta), math.cos(theta), math.sin(phi), math.cos(phi)
    return np.array(
        [
            [-sin_p, cos_p, 0.0],
            [cos_t * cos_p, cos_t * sin_p, -sin_t],
            [-sin_t * cos_p, -sin_t * sin_p, -cos_t],
        ]
    )


def trace_look(
    geometry: Geometry, work: Workspace, frames: list[np.ndarray], least_area: float
) -> tuple[np.ndarray, float]:
    """The echoes of a look with one frame for each view, and the share of power dropped.

    Beams of less than the least area are dropped. If the rest overfill the workspace, the look
    starts again with a higher limit. The echoes last until the workspace is next used.
    """
    state = work.state[0]
    while least_area < HUGE:
        _start(work, frames, least_area)
        spans = _survey(geometry, work)
        if state["full"]:
            break
        seen_pieces = int(state["pieces"])
        _follow_reflections(geometry, work)
        if not state["full"]:
            radiate(geometry, work, seen_pieces)
            for (sender, lit), (receiver, seen) in product(enumerate(spans), repeat=2):
                diffract(geometry, work, 2 * sender + receiver, lit, seen)
        if not state["full"]:
            incident = _areas(work, len(frames), seen_pieces).sum()
            dropped = min(state["dropped_area"] / incident, 1.0) if incident > 0 else 0.0
            return work.echoes[: state["echoes"]], dropped
        areas = _areas(work, len(frames), state["pieces"])
        followed = areas[areas >= least_area]
        least_area = 2 * max(np.median(followed), 1e-30) if len(followed) else HUGE
    raise EmdataError(
        f"The radar sees more of this mesh at once than fits in {len(work.pieces):,} beams. "
        "Simplify its gratings and railings, or raise max_beams."
    )


def _start(work: Workspace, frames: list[np.ndarray], least_area: float) -> None:
    """Empty the workspace, and give each view a beam whose one piece is the whole plane."""
    state, views = work.state[0], len(frames)
    state["points"], state["least_area"] = state["piece_points"], least_area
    state["views"] = state["beams"] = state["pieces"] = views
    state["spans"] = state["echoes"] = state["dropped_area"] = state["full"] = 0
    work.seen.view(np.int32).fill(0)
    for view, frame in enumerate(frames):
        work.pieces[view] = -HUGE, HUGE, -HUGE, HUGE, -HUGE, 0, 0
        work.beams[view] = (0.0, 0.0, 0.0), *frame, -1, view, view + 1, 0, view


def _survey(geometry: Geometry, work: Workspace) -> list[tuple[int, int]]:
    """Find the pieces and the spans of edges that each view sees. Returns the ranges of spans."""
    state, spans = work.state[0], []
    for view in range(state["views"]):
        first = int(state["spans"])
        trace(geometry, work, view, view + 1)
        find_spans(geometry, work, view)
        spans.append((first, int(state["spans"])))
    return spans


def _follow_reflections(geometry: Geometry, work: Workspace) -> None:
    state = work.state[0]
    first = int(state["views"])
    for _ in range(state["bounces"] - 1):
        last = int(state["beams"])
        if first == last or state["full"]:
            break
        trace(geometry, work, first, last)
        first = last


def _areas(work: Workspace, first: int, last: int) -> np.ndarray:
    areas = np.empty(last - first)
    _measure(work.points, work.pieces[first:last], areas)
    return areas


@entry
def _measure(points: np.ndarray, pieces: np.ndarray, areas: np.ndarray) -> None:
    for i in range(len(areas)):
        areas[i] = area(points, polygon_of(pieces[i]))
