"""Bounded work, and refusal of what makes no sense."""

import numpy as np
import pytest

from emdata.errors import EmdataError
from emdata.scattering.solver import prepare, scatter
from tests.scattering import targets
from tests.scattering.targets import VV, distance, scene_of, solve, wavenumber

F = [3e9]
BOX = targets.box((-1, -1, -1), (1, 1, 1))


def test_the_dropped_share_is_that_of_the_beams_under_the_tolerance():
    small = targets.plate(0.1, 0.1) + np.array([0, 2, 0])
    plates = np.concatenate([targets.plate(1.0, 1.0), small])
    assert scatter(scene_of(plates), 90, 0, F)[1] == 0
    assert scatter(scene_of(plates, tolerance=0.01), 90, 0, F)[1] == pytest.approx(0.01 / 1.01)


def test_a_beam_budget_drops_the_smallest_beams_and_says_so():
    bowl = targets.sphere(1.0, 2)
    bowl = bowl[bowl[..., 0].mean(axis=1) < 0.7]
    full, none = scatter(scene_of(bowl, bounces=6), 80, 5, F)
    bounded, some = scatter(scene_of(bowl, bounces=6, max_beams=100), 80, 5, F)
    assert none < 1e-6
    assert 1e-3 < some < 0.5
    assert 0 < distance(bounded, full) < 0.5


def test_endless_reflections_in_a_cavity_end():
    cavity = targets.sphere(1.0, 2)[1:]
    s, dropped = scatter(scene_of(cavity, bounces=1000, max_beams=5000), *look_at(0), F)
    assert np.isfinite(s).all()
    assert 0 < dropped < 0.02  # no more than the hole lets in


def look_at(facet):
    x, y, z = targets.sphere(1.0, 2)[facet].mean(axis=0)
    return np.degrees([np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)])


def grating(bars):
    """Crossed bars, each 0.4 of the pitch wide, in front of a unit plate."""
    edges = np.arange(bars) / bars - 0.5
    upright = [targets.sheet((0.2, y, -0.5), (0, 0.4 / bars, 0), (0, 0, 1)) for y in edges]
    level = [targets.sheet((0.1, -0.5, z), (0, 1, 0), (0, 0, 0.4 / bars)) for z in edges]
    return np.concatenate([*upright, *level, targets.plate(1, 1)])


def test_a_fine_grating_casts_its_exact_shadow():
    k = wavenumber(F[0])
    lit = 0.4 * np.exp(0.4j * k) + 0.6 * 0.4 * np.exp(0.2j * k) + 0.36
    s = solve(grating(100), 90, 0, F, edges=False)
    assert s[VV, 0, 0] == pytest.approx(-1j * k * lit / np.sqrt(np.pi), rel=1e-4)


def test_a_view_that_cannot_fit_is_refused():
    with pytest.raises(EmdataError, match="max_beams"):
        solve(grating(100), 90, 0, F, max_beams=1000)


def test_a_hole_with_many_sides_casts_its_exact_shadow():
    ring = np.exp(2j * np.pi * np.arange(701) / 700)
    rim = np.column_stack([np.ones(701), ring.real, ring.imag])
    outer = rim * [1.5, 3, 3]
    funnel = [np.stack(t, axis=1) for t in ((rim, outer, np.roll(rim, 1, 0)),)]
    funnel.append(np.stack([np.roll(rim, 1, 0), outer, np.roll(outer, 1, 0)], axis=1))
    funnel = np.concatenate(funnel)
    with_plate = np.concatenate([funnel, targets.plate(3, 3)])
    plain = {"edges": False, "bounces": 1}
    through = solve(with_plate, 90, 0, F, **plain) - solve(funnel, 90, 0, F, **plain)
    assert through[VV, 0, 0] == pytest.approx(-1j * wavenumber(F[0]) * np.sqrt(np.pi), rel=1e-4)


def test_a_sheet_seen_edge_on_without_edges_returns_nothing():
    s, dropped = scatter(scene_of(targets.plate(1, 1), edges=False), 90, 90, [1e9, 2e9, 5e9])
    assert not s.any()
    assert dropped == 0


@pytest.mark.parametrize(
    ("triangles", "options", "message"),
    [
        (BOX, {"bounces": 0}, "bounces"),
        (BOX, {"bounces": 2.5}, "bounces"),
        (BOX, {"bounces": 10**9}, "bounces"),
        (BOX, {"sea_state": 10}, "sea state"),
        (BOX, {"sea_state": -1}, "sea state"),
        (BOX, {"tolerance": np.nan}, "tolerance"),
        (BOX, {"max_beams": 10**12}, "max_beams"),
        (BOX - 1, {"sea_state": 2}, "under water"),
        (BOX * np.nan, {}, "not finite"),
        (BOX * 1e200, {}, "beyond"),
        (BOX * 0, {}, "any area"),
        (BOX * [1, 1e-12, 1e-12], {}, "any area"),
        (BOX[:0], {}, "at least one"),
    ],
)
def test_bad_scenes_are_refused(triangles, options, message):
    with pytest.raises(EmdataError, match=message):
        scene_of(triangles, **options)


@pytest.mark.parametrize("faces", [[[0, 1, 3]], [[0, 1, -1]], [[0.0, 1.0, 2.0]], [0, 1, 2]])
def test_bad_faces_are_refused(faces):
    with pytest.raises(EmdataError, match=r"[Ff]aces"):
        prepare(np.eye(3), faces)


@pytest.mark.parametrize(
    ("theta", "phi", "frequency", "message"),
    [
        ([90], [0], F, "under 90"),
        ([-1], [0], F, "from 0"),
        ([60], [np.inf], F, "phi"),
        ([60, 70], [0], F, "Each look"),
        ([60], [0], [], "frequency"),
        ([60], [0], [-3e9], "frequency"),
        ([60], [0], [3e18], "wavelengths"),
    ],
)
def test_bad_requests_are_refused(theta, phi, frequency, message):
    with pytest.raises(EmdataError, match=message):
        scatter(scene_of(BOX, sea_state=1), theta, phi, frequency)
