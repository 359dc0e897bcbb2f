"""The records that one look is traced in, and the memory that holds them."""

from typing import NamedTuple

import numpy as np

from emdata.lanes import LANES
from emdata.scattering.scene import ROUNDING, Geometry
from emdata.scattering.vectors import VECTOR


def _record(**fields: object) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


POINT = _record(x="f8", y="f8")

# A convex polygon across a beam: `count` points from `start` on, anticlockwise, and their box.
# `near` is the least depth along the beam.
OUTLINE = _record(x0="f8", x1="f8", y0="f8", y1="f8", near="f8", start="u4", count="u4")

# The part of a facet in the way of one `piece` of a bundle. Its plane is at depth a·x + b·y + c,
# `facing` is the cosine between its normal and the beam, and `fill` is the share of its box that
# its outline covers.
OBSTACLE = _record(
    a="f8", b="f8", c="f8", facing="f8", fill="f8", facet="u4", plane="i4", piece="u4"
)

# A plane wave that leaves the pieces `first` to `last` of a facet after its `bounce`-th
# reflection. Its point (x, y, depth) is at origin + x·h + y·v + depth·direction. That frame is
# the radar's, mirrored at each bounce, so a piece keeps its x and y, depth is the whole path so
# far, and the fields sent as H and V are (−1)^bounce times h and v. The first beams come from
# the radar, with no facet: one for each view, which is 0 for direct and 1 for by way of the sea.
# `sender` is the view that a beam descends from.
BEAM = _record(
    origin=VECTOR,
    h=VECTOR,
    v=VECTOR,
    direction=VECTOR,
    facet="i4",
    first="i4",
    last="i4",
    bounce="i4",
    sender="i4",
)

# Part of an outline that has yet to be tested against the obstacles listed `first` to `last`.
FRAGMENT = _record(start="u4", count="u4", first="u4", last="u4")

RANGE = _record(first="u4", last="u4")

# The stretch of a wedge, in shares of its length, that a view sees.
SPAN = _record(low="f8", high="f8", weight="f8", wedge="i8")

# One term of s(k) = j/(k√π) · Σ weight · exp(−jk · path), with weights for HH, HV, VH and VV.
# `route` is 2 · (the view that transmits) + (the view that receives).
ECHO = _record(path="f8", weights=("f8", (4,)), route="i8")

# How much of each array is in use, and the look's settings and sums.
STATE = _record(
    points="i8",
    pieces="i8",
    beams="i8",
    obstacles="i8",
    obstacle_points="i8",
    spans="i8",
    echoes="i8",
    views="i8",
    bounces="i8",
    fragment_points="i8",
    piece_points="i8",
    rounding="f8",
    least_area="f8",
    dropped_area="f8",
    wavenumber="f8",
    full="?",
)

MOST_CORNERS = 128
"""No polygon has more: the tracer halves any that has a quarter of this."""

# `points` begins with three scratch polygons. The obstacles' outlines come next, then the
# fragments (from state.fragment_points), then the pieces (from state.piece_points).
SCRATCH = 2 * MOST_CORNERS + 2
OBSTACLE_POINTS = 3 * SCRATCH

NODE_ROWS = 5
"""The rows of one node in an index of boxes."""

BUNDLE = LANES
"""This many neighbouring pieces of one beam share one search for obstacles."""


class Workspace(NamedTuple):
    """Everything that a kernel writes. Each thread has its own."""

    state: np.ndarray
    points: np.ndarray
    pieces: np.ndarray  # every lit outline of the look
    piece_index: np.ndarray
    beams: np.ndarray
    seen: np.ndarray  # (view, facet): the pieces that the view sees
    bundle: np.ndarray  # the boxes of the pieces in hand, a lane for each
    stops: np.ndarray  # for each of those pieces, a depth that none of it passes
    obstacles: np.ndarray  # of the beam in hand
    outlines: np.ndarray  # of those obstacles
    outline_index: np.ndarray
    fragments: np.ndarray
    found: np.ndarray  # a stack of lists of indices
    spans: np.ndarray
    echoes: np.ndarray


def _index_space(outlines: int) -> np.ndarray:
    return np.empty((NODE_ROWS * (2 * outlines // LANES + 2), LANES))


def allocate(geometry: Geometry, pieces: int) -> Workspace:
    """Room for a look of that many pieces. Only the pages that get used take up memory."""
    facets = len(geometry.facets)
    fragments, obstacles = 4096 + facets, 65536 + 4 * facets
    state = np.zeros(1, STATE)
    state["rounding"] = ROUNDING * geometry.radius
    state["fragment_points"] = OBSTACLE_POINTS + 8 * obstacles
    state["piece_points"] = state["fragment_points"] + 16 * fragments
    return Workspace(
        state=state,
        points=np.empty(state["piece_points"][0] + 5 * pieces + SCRATCH + LANES, POINT),
        pieces=np.empty(pieces, OUTLINE),
        piece_index=_index_space(pieces),
        beams=np.empty(pieces, BEAM),
        seen=np.empty((2, facets), RANGE),
        bundle=np.zeros((4, BUNDLE)),
        stops=np.zeros(BUNDLE),
        obstacles=np.empty(obstacles, OBSTACLE),
        outlines=np.empty(obstacles, OUTLINE),
        outline_index=_index_space(obstacles),
        fragments=np.empty(fragments, FRAGMENT),
        found=np.empty(16 * obstacles + 2 * pieces, np.uint32),
        spans=np.empty(4 * len(geometry.wedges) + pieces, SPAN),
        echoes=np.empty(8 * (pieces + len(geometry.wedges)) + SCRATCH, ECHO),
    )
