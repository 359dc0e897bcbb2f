import re

import dask
import numpy as np
import pytest
import trimesh

import emdata
from emdata.errors import EmdataError
from emdata.provenance import step_of
from emdata.scattering import solver

C = 299_792_458
SWEEP = {"center": "3GHz", "bandwidth": "150MHz", "points": 32, "theta": 80, "phi": "0:350:10"}


def box(size=(8, 2, 3), at=(0, 0, 0)):
    return trimesh.creation.box(size).apply_translation(at)


def values(ships, **options):
    return emdata.simulate(ships, **SWEEP | options)["scattering"].values


def version_id(ships, **options):
    return step_of(emdata.simulate(ships, **SWEEP | options)).id


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


@pytest.fixture
def traced(monkeypatch):
    """The number of looks in each call of the solver."""
    calls, scatter = [], solver.scatter

    def counting(scene, theta, *rest):
        calls.append(len(theta))
        return scatter(scene, theta, *rest)

    monkeypatch.setattr(solver, "scatter", counting)
    return calls


def test_a_face_has_the_closed_form_amplitude_and_phase():
    cube = emdata.simulate(box(), **SWEEP | {"theta": 90, "phi": [0, 90]}, edges=False)
    k = 2 * np.pi * np.linspace(2.925e9, 3.075e9, 32) / C
    for angle, (area, nearer) in enumerate([(6, 4), (24, 1)]):
        s = cube["scattering"].isel(ship=0, angle=angle).sel(polarization="VV")
        assert_close(s, -1j * k * area / np.sqrt(np.pi) * np.exp(2j * k * nearer))


def test_the_layout():
    ships = {"hull10": box(), "hull2": box((4, 2, 3))}
    options = {"theta": "60,80", "phi": "0:360:120", "polarization": ["vv", "HH"], "points": 1}
    cube = emdata.simulate(ships, label={"hull2": "small"}, **options)
    assert cube["ship"].values.tolist() == ["hull2", "hull10"]
    assert cube["label"].values.tolist() == ["small", "hull10"]
    assert cube["theta"].values.tolist() == [60, 60, 60, 80, 80, 80]
    assert cube["phi"].values.tolist() == [0, 120, 240] * 2
    assert cube["frequency"].values.tolist() == [3e9]
    assert cube["polarization"].values.tolist() == ["HH", "VV"]
    scene = solver.prepare(np.array(box().vertices), np.array(box().faces))
    direct, _ = solver.scatter(scene, cube["theta"].values, cube["phi"].values, np.array([3e9]))
    np.testing.assert_array_equal(cube["scattering"].sel(ship="hull10"), direct[[0, 3]])


def test_only_what_is_selected_is_traced(traced):
    cube = emdata.simulate({"a": box(), "b": box((4, 2, 3))}, **SWEEP)
    assert traced == []
    cube.sel(ship="b").compute()
    assert sum(traced) == 36


def test_a_commit_traces_each_look_once_and_a_repeat_none(traced):
    for _ in range(2):
        emdata.Store().commit(emdata.simulate(box(), **SWEEP), name="box")
        assert sum(traced) == 36


def test_dropped_power_is_the_solvers_for_each_look(monkeypatch):
    scatter = solver.scatter
    monkeypatch.setattr(
        solver, "scatter", lambda *given: (scatter(*given)[0], np.float32(given[2] / 1000))
    )
    emdata.Store().commit(emdata.simulate(box(), **SWEEP), name="box")
    np.testing.assert_allclose(emdata.open("box")["dropped_power"], [np.arange(36) / 100])


def test_workers_and_company_change_no_bit():
    with dask.config.set(num_workers=1):
        alone = values({"a": box()})
    with dask.config.set(num_workers=5):
        crowd = values({name: box() for name in "abcdefghijklmn"})
    np.testing.assert_array_equal(alone[0], crowd[0])


@pytest.mark.parametrize("sea_state", [None, 1])
def test_the_points_named_in_a_refusal_are_the_fewest_that_fit_every_ship(sea_state):
    ships = {"a": box((40, 2, 3)), "b": box((60, 2, 3)), "c": box()}
    with pytest.raises(EmdataError, match=r"^b would wrap") as refusal:
        values(ships, sea_state=sea_state, theta=85, phi=0)
    points = int(re.search(r"--points (\d+)", str(refusal.value))[1])
    depth = 60 * np.sin(np.radians(85)) + 3 * np.cos(np.radians(85))
    assert points == np.ceil(2 * depth * 150e6 / C) + 1
    emdata.simulate(ships, **SWEEP | {"points": points, "theta": 85}, sea_state=sea_state)
    with pytest.raises(EmdataError, match="wrap"):
        values(ships, sea_state=sea_state, theta=85, phi=0, points=points - 1)


def test_the_window_counts_only_the_looks_asked_for_and_the_seas_image():
    long, tall = box((60, 2, 3)), box((1, 1, 20), at=(0, 0, 10))
    assert values(long, phi=90).any()
    assert values(long, points=1).any()
    assert values(tall, theta=10).any()
    with pytest.raises(EmdataError, match="wrap"):
        values(tall, theta=10, sea_state=0)


def test_a_near_origin_is_kept_and_shifts_the_phase():
    theta, phi = np.radians(80), np.radians(np.arange(0, 360, 10))
    nearer = 3 * np.sin(theta) * np.cos(phi) + 0.5 * np.cos(theta)
    shift = np.exp(4j * np.pi / C * np.outer(nearer, np.linspace(2.925e9, 3.075e9, 32)))
    assert_close(values(box(at=(3, 0, 0.5))), values(box()) * shift)
    assert_close(values(box(at=(3, 0, 0.5)), origin="center"), values(box()))


@pytest.mark.parametrize("options", [{}, {"sea_state": 2, "roll": 5, "pitch": 2}])
def test_a_far_origin_moves_to_the_ship_and_says_so(options):
    far = box(at=(5e5, -6e6, 0))
    assert_close(values(far, **options), values(box(), **options))
    assert "its middle" in " ".join(step_of(emdata.simulate(far, **SWEEP)).assumptions)
    with pytest.raises(EmdataError, match="--origin center"):
        values(far, origin="mesh")


def test_roll_and_pitch_turn_the_ship():
    starboard_down = trimesh.transformations.rotation_matrix(np.radians(20), (1, 0, 0))
    bow_up = trimesh.transformations.rotation_matrix(np.radians(-7), (0, 1, 0))
    turned = box().apply_transform(bow_up @ starboard_down)
    assert_close(values(box(), roll=20, pitch=7), values(turned))


def test_the_waterline_of_a_ship_drawn_from_its_keel():
    on_keel = box(at=(0, 0, 1.5))
    assert_close(
        values(on_keel, waterline=1, sea_state=1), values(box(at=(0, 0, 0.5)), sea_state=1)
    )
    assert "--waterline" in step_of(emdata.simulate(on_keel, **SWEEP, sea_state=1)).assumptions[-1]


def test_the_id_follows_content_and_settings_but_not_paths(tmp_path, monkeypatch):
    for folder in ("here", "there"):
        (tmp_path / folder).mkdir()
        box().export(tmp_path / folder / "box.stl")
    path = tmp_path / "here" / "box.stl"
    first = version_id(path)
    assert first == version_id(
        tmp_path / "there", center=3e9, bounces=3, unit="m", sea_state="none"
    )
    assert first == version_id(str(tmp_path / "th*" / "*.stl"), phi=range(0, 360, 10))
    changes = [{"unit": "cm"}, {"edges": False}, {"roll": 1}, {"label": {"box": "x"}}, {"phi": 1}]
    ids = {first, *(version_id(path, **change) for change in changes)}
    box((8, 2, 3.1)).export(path)
    ids.add(version_id(path))
    monkeypatch.setattr(solver, "REVISION", solver.REVISION + 1)
    assert len(ids | {version_id(path)}) == 8


@pytest.mark.parametrize("name", ["demo", "ten-ships-3ghz", "six-ships-18ghz"])
def test_bundled_fleets_fit_their_windows_as_they_are(name):
    assert step_of(emdata.simulate(name, origin="mesh")).assumptions == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sea_state": 3, "theta": "80,90"}, "under 90"),
        ({"sea_state": 12}, "sea_state"),
        ({"sea_state": 1, "waterline": 9}, "under the sea"),
        ({"bandwidth": "7GHz"}, "lowest frequency"),
        ({"bandwidth": 0}, "--points 1"),
        ({"theta": -5}, "0 to 180"),
        ({"points": 0}, "points"),
        ({"bounces": 0}, "bounces"),
        ({"roll": float("nan")}, "roll"),
        ({"polarization": "V"}, "HH, HV, VH, VV"),
        ({"theta": "0:90:0.01", "phi": "0:359:0.01"}, "larger steps"),
        ({"phi": "0:359:0.001", "points": 100_000}, "1,000 GB"),
        ({"label": {"other": "x"}}, "no ship 'other'"),
        ({"bounce": 2}, "Did you mean `bounces`"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(EmdataError, match=message):
        emdata.simulate(box(), **SWEEP | options)


@pytest.mark.parametrize("ships", [[], "absent.stl", ["demo", "demo"], np.zeros((3, 3)), {"a": 1}])
def test_bad_ships(ships):
    with pytest.raises(EmdataError, match="Give"):
        emdata.simulate(ships)


@pytest.mark.parametrize(("distance", "edges"), [(100, False), (300, False), (20, True)])
def test_flush_parts_stay_flush_in_single_precision_far_from_the_origin(tmp_path, distance, edges):
    parts = box((2, 1, 1)) + box((1, 2, 1), at=(-0.5, 0.5, 0))
    parts.apply_transform(trimesh.transformations.rotation_matrix(0.7, (1, 2, 3)))
    options = {"points": 1, "theta": "0:180:30", "edges": edges}
    expected = np.abs(values(parts, **options))
    parts.apply_translation((distance, 0, 0)).export(tmp_path / "far.stl")
    actual = np.abs(values(tmp_path / "far.stl", **options))
    assert np.linalg.norm(actual - expected) < 0.005 * np.linalg.norm(expected)


@pytest.mark.parametrize("seed", range(8))
def test_solids_that_overlap_from_a_shared_edge_are_both_seen(seed):
    turn = trimesh.transformations.random_rotation_matrix(np.random.default_rng(seed).random(3))
    long = box((3, 1, 1), at=(1.5, 0.5, 0))
    overlapping = long + box((1, 2, 1), at=(0.5, 1, 0))
    touching = long + box((1, 1, 1), at=(0.5, 1.5, 0))
    assert_close(*(values(m.apply_transform(turn), points=1) for m in (overlapping, touching)))
