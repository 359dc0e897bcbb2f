"""Merge coplanar triangles into convex polygons, the facets that beams are traced against."""

import numpy as np

from emdata.scattering.compiling import entry, inline
from emdata.scattering.soup import MIRROR, area_vectors, edge_numbers
from emdata.scattering.tree import Tree, build_tree, search_near, search_space, slab_round
from emdata.scattering.vectors import VECTOR, Vector, cross, dot, length, load, minus

# A facet lies in the plane normal · p = offset, and its `count` corners, from `start` on, run
# anticlockwise round the normal. Facets that touch or overlap in one plane share a `plane` number.
FACET = np.dtype(
    [
        ("normal", VECTOR),
        ("offset", "f8"),
        ("start", "i4"),
        ("count", "i4"),
        ("plane", "i4"),
        ("two_sided", "?"),
    ],
    align=True,
)

MOST_FACET_CORNERS = 16

# A directed side of a polygon, from vertex `tail`. Its `twin` runs the other way in a polygon
# that it could merge with, or is −1.
_HALF_EDGE = np.dtype(
    [("tail", "i8"), ("next", "i8"), ("previous", "i8"), ("twin", "i8"), ("gone", "?")], align=True
)


def merge_facets(
    vertices: np.ndarray, faces: np.ndarray, exposed: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """Facets and their (n, 3) corners, from welded faces and the flags of their exposed sides."""
    faces = np.where(exposed[:, :1], faces, faces[:, ::-1])
    two_sided = exposed[:, 0] & exposed[:, 1]
    triangles = vertices[faces]
    areas = area_vectors(triangles)
    sizes = np.linalg.norm(areas, axis=1)
    own_normals = areas / sizes[:, None]

    planes = np.full(len(faces), -1)
    tree = build_tree(triangles)
    seeds, scratch = np.argsort(-sizes, kind="stable"), [search_space(len(faces)) for _ in range(2)]
    _flood_planes(triangles, own_normals, tree, seeds, tolerance, planes, *scratch)

    opposed = np.einsum("ij,ij->i", own_normals, own_normals[planes]) < 0
    faces = np.where((opposed & two_sided)[:, None], faces[:, ::-1], faces)
    opposed &= ~two_sided
    normals = np.where(opposed[:, None], -own_normals[planes], own_normals[planes])

    halves, joints = _half_edges(vertices, faces, 3 * planes + opposed + 2 * two_sided)
    _dissolve(vertices, normals, halves, joints, tolerance)
    corner_halves, starts = np.empty((2, len(halves) + 1), np.int64)
    count = _list_corners(vertices, normals, halves, tolerance, corner_halves, starts)
    corner_halves, starts = corner_halves[: starts[count]], starts[: count + 1]

    # Corners move onto their shared plane, so that facets are exactly flat.
    offsets = np.einsum("ij,ij->i", normals, triangles[planes, 0])
    corners, owners = vertices[halves["tail"][corner_halves]], corner_halves // 3
    heights = np.einsum("ij,ij->i", corners, normals[owners]) - offsets[owners]
    corners -= heights[:, None] * normals[owners]
    facets, owners = np.zeros(count, FACET), owners[starts[:-1]]
    facets["normal"], facets["offset"] = normals[owners], offsets[owners]
    facets["start"], facets["count"] = starts[:-1], np.diff(starts)
    facets["plane"], facets["two_sided"] = planes[owners], two_sided[owners]
    return facets, corners


def with_images(
    facets: np.ndarray, corners: np.ndarray, level: float
) -> tuple[np.ndarray, np.ndarray]:
    """The facets followed by their mirror images in the plane z = level."""
    images = facets.copy()
    images["normal"] *= MIRROR
    images["offset"] -= 2 * level * facets["normal"][:, 2]
    images["plane"] += facets["plane"].max() + 1
    # Reversing all the corners keeps each image anticlockwise.
    images["start"] = 2 * len(corners) - facets["start"] - facets["count"]
    image_corners = corners[::-1] * MIRROR + [0.0, 0.0, 2 * level]
    return np.concatenate([facets, images], dtype=FACET), np.vstack([corners, image_corners])


def facet_tree(facets: np.ndarray, corners: np.ndarray, by_side: bool) -> Tree:
    """A tree of the facets. One `by_side` finds only those with an exposed side to the searcher."""
    steps = np.minimum(np.arange(facets["count"].max()), facets["count"][:, None] - 1)
    backs = np.where(facets["two_sided"][:, None], -1.0, 1.0) * facets["normal"]
    normals = np.stack([facets["normal"], backs], axis=1) if by_side else None
    return build_tree(corners[facets["start"][:, None] + steps], normals)


@entry
def _flood_planes(
    triangles: np.ndarray,
    normals: np.ndarray,
    tree: Tree,
    seeds: np.ndarray,
    tolerance: float,
    planes: np.ndarray,
    pending: np.ndarray,
    found: np.ndarray,
) -> None:
    """Give each triangle the number of the largest one whose plane reaches it by neighbours."""
    for seed in seeds:
        if planes[seed] >= 0:
            continue
        normal, anchor = load(normals[seed]), load(triangles[seed, 0])
        planes[seed], pending[0], waiting = seed, seed, 1
        while waiting:
            waiting -= 1
            for i in range(search_near(tree, triangles[pending[waiting]], tolerance, found)):
                other = found[i]
                if planes[other] >= 0 or abs(dot(normal, load(normals[other]))) < 0.99:
                    continue
                _, low, high = slab_round(triangles[other], normal, -tolerance)
                if high <= dot(normal, anchor) <= low:
                    planes[other], pending[waiting] = seed, other
                    waiting += 1


def _half_edges(
    vertices: np.ndarray, faces: np.ndarray, kinds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The half-edges, and one of each pair that joins faces of one kind, longest first."""
    numbers = np.arange(faces.size).reshape(-1, 3)
    halves = np.zeros(faces.size, _HALF_EDGE)
    halves["tail"], halves["twin"] = faces.ravel(), -1
    halves["next"] = np.roll(numbers, -1, axis=1).ravel()
    halves["previous"] = np.roll(numbers, 1, axis=1).ravel()
    edges, kinds, tails = edge_numbers(faces), np.repeat(kinds, 3), halves["tail"]
    order = np.lexsort((kinds, edges))
    same = np.r_[False, (np.diff(edges[order]) == 0) & (np.diff(kinds[order]) == 0), False]
    pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    a, b = order[pairs], order[pairs + 1]
    a, b = a[tails[a] != tails[b]], b[tails[a] != tails[b]]
    halves["twin"][a], halves["twin"][b] = b, a
    lengths = np.linalg.norm(vertices[tails[a]] - vertices[tails[b]], axis=1)
    return halves, a[np.argsort(-lengths, kind="stable")]


@inline
def _bulge(
    vertices: np.ndarray, normal: Vector, halves: np.ndarray, before: int, at: int, after: int
) -> float:
    """How far one half-edge's tail stands outside the line between the tails of two others."""
    a, b = load(vertices[halves[before].tail]), load(vertices[halves[at].tail])
    c = load(vertices[halves[after].tail])
    turn = dot(cross(minus(b, a), minus(c, b)), normal)
    if dot(minus(b, a), minus(c, b)) <= 0.0:  # a hairpin is never straight
        return 1e30 if turn > 0.0 else -1e30
    return turn / length(minus(c, a))


@entry
def _dissolve(
    vertices: np.ndarray,
    normals: np.ndarray,
    halves: np.ndarray,
    joints: np.ndarray,
    tolerance: float,
) -> None:
    """Remove the borders between polygons wherever the union is convex (Hertel and Mehlhorn)."""
    merging = True
    while merging:
        merging = False
        for joint in joints:
            if halves[joint].gone:
                continue
            # The border may be a straight run of several half-edges.
            first = last = joint
            while halves[halves[first].previous].twin == halves[halves[first].twin].next:
                first = halves[first].previous
            while halves[halves[last].next].twin == halves[halves[last].twin].previous:
                last = halves[last].next
            into_a, from_a = halves[first].previous, halves[halves[first].twin].next
            into_b, from_b = halves[halves[last].twin].previous, halves[last].next
            normal = load(normals[joint // 3])
            bulge_a = _bulge(vertices, normal, halves, into_a, from_a, halves[from_a].next)
            bulge_b = _bulge(vertices, normal, halves, into_b, from_b, halves[from_b].next)
            if min(bulge_a, bulge_b) < -tolerance:
                continue
            while first != from_b:
                halves[first].gone = halves[halves[first].twin].gone = True
                first = halves[first].next
            halves[into_a].next, halves[from_a].previous = from_a, into_a
            halves[into_b].next, halves[from_b].previous = from_b, into_b
            merging = True


@entry
def _list_corners(
    vertices: np.ndarray,
    normals: np.ndarray,
    halves: np.ndarray,
    tolerance: float,
    corners: np.ndarray,
    starts: np.ndarray,
) -> int:
    """List each polygon's half-edges that start at a true corner. Returns the number of polygons.

    A polygon with too many corners is cut into a fan of smaller ones.
    """
    count = used = starts[0] = 0
    for seed in range(len(halves)):
        if halves[seed].gone:
            continue
        normal = load(normals[seed // 3])
        # Start at the sharpest corner, which is surely a true one.
        apex, sharpest, half = seed, -1.0, seed
        while not halves[half].gone:
            this = halves[half]
            bulge = _bulge(vertices, normal, halves, this.previous, half, this.next)
            if bulge > sharpest:
                apex, sharpest = half, bulge
            this.gone, half = True, this.next
        corners[used], half = apex, halves[apex].next
        used += 1
        while half != apex:
            kept = corners[used - 1]
            if _bulge(vertices, normal, halves, kept, half, halves[half].next) > tolerance:
                if used - starts[count] == MOST_FACET_CORNERS:
                    count += 1
                    starts[count], corners[used], corners[used + 1] = used, apex, kept
                    used += 2
                corners[used] = half
                used += 1
            half = halves[half].next
        if used - starts[count] >= 3:
            count += 1
            starts[count] = used
        used = starts[count]
    return count
