"""The searches and cuts that work eight at a time, against plain NumPy."""

import numba
import numpy as np
import pytest
from scipy.spatial import ConvexHull, HalfspaceIntersection

from emdata.scattering.boxes import index_outlines, search_outlines
from emdata.scattering.polygons import area, intersection
from emdata.scattering.workspace import NODE_ROWS, OBSTACLE_POINTS, OUTLINE, POINT


@numba.njit
def search(outlines, index, among, box, far, found):
    index_outlines(outlines, len(outlines), index)
    return search_outlines(index, among, box, far, found)


@numba.njit
def shared_area(points, polygon, window):
    return area(points, intersection(points, polygon, window, 1e-11))


@pytest.mark.parametrize("count", [0, 1, 8, 9, 64, 65, 513, 5000])
def test_a_search_lists_just_the_overlapping_outlines_of_a_range_in_order(count):
    rng, outlines = np.random.default_rng(count), np.zeros(count, OUTLINE)
    outlines["x0"], outlines["y0"] = np.sort(rng.random(count)), rng.random(count)
    outlines["x1"], outlines["y1"] = outlines["x0"] + 0.1, outlines["y0"] + 0.3
    outlines["near"] = rng.random(count)
    index, found = np.zeros((NODE_ROWS * (count // 4 + 2), 8)), np.zeros(2 * count + 16, "u4")
    for first, last in [(0, count), *np.sort(rng.integers(count + 1, size=(40, 2))).tolist()]:
        x, y, far = rng.random(3)
        start, end = search(outlines, index, (first, last), (x, x + 0.3, y, y + 0.3), far, found)
        met = (outlines["x0"] < x + 0.3) & (outlines["x1"] > x) & (outlines["near"] < far)
        met &= (outlines["y0"] < y + 0.3) & (outlines["y1"] > y)
        np.testing.assert_array_equal(found[start:end], first + np.flatnonzero(met[first:last]))


@pytest.mark.parametrize("corners", [3, 4, 5, 13])
@pytest.mark.parametrize("sides", [3, 7, 8, 9, 70])
def test_polygons_with_any_number_of_sides_intersect_as_qhull_has_it(corners, sides):
    rng, points = np.random.default_rng(sides), np.full(2000, np.nan, POINT)
    polygons = (OBSTACLE_POINTS, corners), (OBSTACLE_POINTS + 100, sides)
    for _ in range(10):
        halves = []
        for start, count in polygons:
            turns = rng.random() + np.arange(count) / count
            outline = np.exp(2j * np.pi * turns) + rng.uniform(-0.3, 0.3, 2) @ [1, 1j]
            points.view(complex)[start : start + count] = outline
            halves += [*ConvexHull(outline.view(float).reshape(-1, 2)).equations]
        shared = HalfspaceIntersection(np.array(halves), np.zeros(2)).intersections
        assert shared_area(points, *polygons) == pytest.approx(ConvexHull(shared).volume)
    points["x"][OBSTACLE_POINTS : OBSTACLE_POINTS + corners] += 3
    assert shared_area(points, *polygons) == 0
