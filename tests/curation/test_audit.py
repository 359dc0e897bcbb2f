import csv

import numpy as np
import pytest
import trimesh

import emdata
from emdata.curation.audit.neighbours import nearest
from tests.cubes import C, random_cube, watched
from tests.curation.fleets import (
    FREQUENCY,
    PHI,
    awkward_cubes,
    cube_of,
    fleet_echoes,
    ship_echoes,
)

AWKWARD = awkward_cubes()


@pytest.fixture
def sweeps():
    return fleet_echoes()


def faults(cube):
    """Each warning's and error's severity, by check. Ships of points do differ in level."""
    found = [f for f in emdata.audit(cube).findings[::-1] if f.severity != "info"]
    return {f.check: f.severity for f in found if not f.check.startswith("shortcut")}


def message(cube, check):
    return " ".join(f.message for f in emdata.audit(cube).findings if f.check == check)


def edited(cube, place, value):
    values = cube["scattering"].values.copy()
    values[place] = value
    return cube.assign(scattering=cube["scattering"].copy(data=values))


@pytest.mark.parametrize(
    "options",
    [
        None,
        {"scr": 10, "copies": 2},
        {"scr": 0, "shape": 0.3},
        {"scr": 5, "clutter": "lognormal", "snr": 20},
        {"snr": 10, "reference": "dataset"},
    ],
)
def test_a_sound_fleet_has_no_fault(sweeps, options):
    cube = emdata.augment(cube_of(sweeps), **options) if options else cube_of(sweeps)
    assert faults(emdata.split(cube)) == {}


@pytest.mark.parametrize("kind", AWKWARD)
def test_every_kind_of_cube_is_audited(kind):
    expected = {
        "drawn and split": {"leak_copies", "leak_mirror"},
        "gaps": {"non_finite", "coverage"},
        "uneven": {"coverage"},
        "zeros": {"all_zero", "empty_class"},
    }
    assert set(faults(AWKWARD[kind])) == expected.get(kind, set())


@pytest.mark.parametrize(
    ("place", "factor", "expected"),
    [
        (np.s_[1, 0, 7, 3], np.nan, {"non_finite": "warning"}),
        (np.s_[1, 0, 7], np.nan, {"non_finite": "warning"}),
        (np.s_[1, 0, 7], 0, {"all_zero": "warning"}),
        (np.s_[1, 0, 7, 3], 0, {"zero_values": "warning"}),
        (np.s_[1, :, 7], 100, {"outlier": "warning"}),
        (np.s_[1, 0, 7], 0.01, {"outlier": "warning"}),
        (np.s_[1, 0, 7, 3], 100, {"outlier": "warning"}),
    ],
)
def test_one_bad_sample_is_found_and_named(sweeps, place, factor, expected):
    sweeps[place] *= factor
    cube = cube_of(sweeps)
    assert faults(cube) == expected
    assert "ship2 HH at θ = 90°, φ = 21°" in message(cube, *expected)


def test_an_outlier_is_found_at_the_bow_and_on_a_ship_that_fluctuates(sweeps):
    swinging = sweeps * 10 ** (np.sin(np.radians(7 * PHI))[:, None] * 6 / 20)
    assert "outlier" not in faults(cube_of(swinging))
    for data, angle in ((sweeps, 0), (swinging, 17)):
        data[1, :, angle] *= 100
        assert f"1 HH at θ = 90°, φ = {PHI[angle]:g}°" in message(cube_of(data[1:2]), "outlier")


def test_infinity_is_an_error(sweeps):
    assert faults(edited(cube_of(sweeps), np.s_[0, 0, 0, 0], np.inf)) == {"non_finite": "error"}


def test_a_ship_in_other_units_is_an_outlier(sweeps):
    sweeps[2] *= 1000
    assert "ship3 (+" in message(cube_of(sweeps), "outlier")


def test_silent_cross_polar_channels_are_no_fault(sweeps):
    sweeps[:, 1:3] = 0
    assert faults(cube_of(sweeps)) == {}
    assert "720 samples" in message(cube_of(sweeps), "all_zero")


def test_gaps_in_azimuth_differ_from_a_sector(sweeps):
    cube = cube_of(sweeps)
    holed = cube.isel(angle=(PHI < 100) | (PHI > 160))
    assert faults(holed) == {"coverage": "warning"}
    assert "99° to 162° (every ship)" in message(holed, "coverage")
    sector = cube.isel(angle=(PHI <= 30) | (PHI >= 330))
    assert faults(sector) == {}
    assert "330° to 30°" in message(sector, "coverage")


def test_class_imbalance_counts_looks():
    cube = cube_of(fleet_echoes(5), label=["a", "a", "a", "a", "b"])
    assert faults(cube) == {"class_imbalance": "warning"}
    assert "one guess scores 80%" in message(cube, "class_imbalance")


@pytest.mark.parametrize("scr", [None, 15])
@pytest.mark.parametrize("fault", ["too long", "on the seam"])
def test_a_wrapped_target_is_found(sweeps, fault, scr):
    if fault == "too long":
        sweeps[1] = ship_echoes(1, length=260)
    else:
        sweeps[1] *= np.exp(-4j * np.pi * FREQUENCY * 75 / C)
    cube = emdata.augment(cube_of(sweeps), scr=scr) if scr else cube_of(sweeps)
    assert faults(cube) == {"range_wrap": "warning"}
    assert "of ship2 (" in message(cube, "range_wrap")


@pytest.mark.parametrize("fault", ["swapped", "sign", "gain", "dead", "another ship's"])
def test_broken_reciprocity_is_found(sweeps, fault):
    hv, vv = sweeps[1, [1, 3]]
    wrong = {"swapped": vv, "sign": -hv, "gain": 2 * hv, "dead": 0 * hv}
    sweeps[1, 2] = wrong.get(fault, sweeps[0, 1])
    copied = {} if fault in wrong else {"identical_ships": "warning"}
    assert faults(cube_of(sweeps)) == {"reciprocity": "warning"} | copied
    assert "for ship2 (" in message(cube_of(sweeps), "reciprocity")


@pytest.mark.parametrize("scr", [None, 10])
def test_swapped_received_components_are_found(sweeps, scr):
    sweeps[:, 3] = sweeps[:, 0]  # so that HV = VH after the swap too
    sweeps[1] = sweeps[1, [1, 0, 3, 2]]
    cube = emdata.augment(cube_of(sweeps), scr=scr) if scr else cube_of(sweeps)
    assert faults(cube) == {"reciprocity": "warning"}
    assert "co-polar ones for ship2 (+" in message(cube, "reciprocity")


def test_faults_in_part_of_a_ship_are_found(sweeps):
    sweeps[1, 2, :30] *= -1
    assert "of ship2 (25%)" in message(cube_of(sweeps), "reciprocity")
    sweeps[2, 0] = sweeps[0, 0]
    assert faults(cube_of(sweeps)) == {"reciprocity": "warning", "identical_ships": "warning"}
    assert "33% of their samples: ship1 and ship3" in message(cube_of(sweeps), "identical_ships")


def test_rough_reciprocity_is_a_note(sweeps):
    sweeps[:, 2] *= np.exp(0.7j)  # a mismatch of 1 − cos 0.7
    assert faults(cube_of(sweeps)) == {}
    assert "mismatch 0.24" in message(cube_of(sweeps), "reciprocity")


def test_identical_ships_are_found_under_gain_and_clutter_too(sweeps):
    sweeps[2] = sweeps[0]
    assert faults(cube_of(sweeps)) == {"identical_ships": "error"}
    assert faults(cube_of(sweeps, label=["a", "b", "a"])) == {"identical_ships": "warning"}
    assert faults(cube_of(sweeps[..., :1], frequency=3e9)) == {"identical_ships": "error"}
    assert "ship1 and ship3" in message(emdata.augment(cube_of(sweeps), scr=10), "identical_ships")
    sweeps[2] *= 3
    assert "ship1 and ship3" in message(cube_of(sweeps), "identical_ships")


def test_a_random_split_leaks_copies(sweeps):
    cube = emdata.augment(cube_of(sweeps[:, :1], polarization="HH"), scr=10, copies=3)
    cube = emdata.split(cube, "random")
    parts = cube["split"].values[:, :, 0]
    both = ((parts == 0).any(axis=0) & (parts > 0).any(axis=0)).sum()
    assert faults(cube)["leak_copies"] == "error"
    assert message(cube, "leak_copies").startswith(f"{both} of {(parts > 0).any(axis=0).sum()} ")


def test_a_look_split_leaks_mirror_images_and_neighbours(sweeps):
    cube = emdata.split(cube_of(sweeps), "look")
    parts = cube["split"].values
    mirrored = ((parts > 0) & (parts[:, -np.arange(PHI.size)] == 0)).sum()
    assert faults(cube) == {"leak_mirror": "warning"}
    assert message(cube, "leak_mirror").startswith(f"{mirrored} of ")
    dense = cube_of(sweeps, phi=20 + PHI / 6)
    assert faults(emdata.split(dense, "look")) == {"leak_neighbours": "warning"}


@pytest.mark.parametrize(
    ("noise", "expected"),
    [(0, {"leak_duplicates": "error"}), (0.03, {"leak_near_duplicates": "warning"})],
)
def test_one_duplicate_across_the_split_is_found(sweeps, noise, expected):
    cube = emdata.split(cube_of(sweeps))
    test, train = (np.flatnonzero(cube["split"].values[0] == part)[2] for part in (2, 0))
    copy = sweeps[0, 0, train]
    if noise:
        copy = 2j * (copy + noise * copy.std() * np.random.default_rng(0).normal(size=copy.shape))
    cube = edited(cube, np.s_[1, 0, test], copy)
    assert faults(cube) == expected
    pair = f"ship2 HH at θ = 90°, φ = {PHI[test]:g}° and ship1 HH at θ = 90°, φ = {PHI[train]:g}°"
    assert pair in message(cube, *expected)


def test_a_hull_that_is_the_same_fore_and_aft_is_no_error(sweeps):
    sweeps[0, :, 31:61] = sweeps[0, :, 29::-1]
    assert faults(emdata.split(cube_of(sweeps))) == {"leak_near_duplicates": "warning"}


@pytest.mark.parametrize("by", ["aspect", "look"])
@pytest.mark.parametrize("body", ["round", "round, at any angles", "five-sided", "upside down"])
def test_a_symmetric_body_is_no_error(sweeps, body, by):
    period, angles = 1 if body.startswith("round") else 24, {}
    sweeps[0] = sweeps[0][:, np.arange(PHI.size) % period]
    if body == "round, at any angles":
        angles = {"phi": np.random.default_rng(0).uniform(0, 360, PHI.size)}
    elif body == "upside down":
        sweeps = np.tile(fleet_echoes(), (1, 1, 2, 1))
        angles = {"phi": np.tile(PHI, 2), "theta": np.repeat([60, 120], PHI.size)}
    assert emdata.audit(emdata.split(cube_of(sweeps, **angles), by)).ok


def test_simulated_solids_are_no_error():
    solids = {
        "box": trimesh.creation.box((2, 2, 3)),
        "cylinder": trimesh.creation.cylinder(1, 3, sections=36),
        "sphere": trimesh.creation.icosphere(1),
    }
    radar = {"points": 16, "bandwidth": "100MHz", "phi": "0:354:6", "theta": [60, 90, 120]}
    cube = emdata.simulate(solids, polarization=["HH", "HV", "VH", "VV"], **radar).compute()
    for by in ("aspect", "look", "elevation"):
        assert emdata.audit(emdata.split(cube, by)).ok


@pytest.mark.parametrize("copies", ["one look", "every held-out look", "a finer grid"])
def test_copies_within_a_ship_are_not_taken_for_symmetry(sweeps, copies):
    parts = emdata.split(cube_of(sweeps))["split"].values[0]
    test, train = (np.flatnonzero(parts == part) for part in (2, 0))
    if copies == "a finer grid":
        sweeps[:, :, 1::2] = sweeps[:, :, ::2]
    else:
        sweeps[0][:, test] = sweeps[0][
            :, train[[7]] if copies == "one look" else train[: test.size]
        ]
    cube = emdata.split(cube_of(sweeps), "look" if copies == "a finer grid" else "aspect")
    assert faults(cube)["leak_duplicates"] == "error"


def test_a_split_by_ship_leaks_only_if_a_hull_is_repeated():
    sweeps, labels = fleet_echoes(6), list("aaabbb")
    cube = emdata.split(cube_of(sweeps, label=labels), "ship", validation=0)
    assert faults(cube) == {}
    test, train = (
        np.flatnonzero(cube["split"].values.reshape(6, -1)[:3, 0] == n)[0] for n in (2, 0)
    )
    repeated = edited(cube, test, sweeps[train])
    assert faults(repeated) == {"identical_ships": "warning", "leak_duplicates": "error"}


def test_flashes_at_one_range_are_not_duplicates(sweeps):
    sweeps[:, [0, 3]] += 100
    assert faults(emdata.split(cube_of(sweeps))) == {}


def test_a_class_must_be_in_the_training_and_test_parts(sweeps):
    cube = emdata.split(cube_of(sweeps))
    for part, severity in ((2, "error"), (0, "warning")):
        changed = cube["split"].where(cube["ship"] != "ship1", part)
        assert faults(cube.assign_coords(split=changed)) == {"split": severity}


def test_close_pairs_are_found_among_many():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(60_000, 48))
    vectors[:1000] = vectors[-1000:] + 0.04 * rng.normal(size=(1000, 48))
    vectors = (2000 * vectors).astype(np.int16)
    found, distance = nearest(vectors, np.arange(1000), np.arange(1000, 60_000))
    assert (found == np.arange(59_000, 60_000)).mean() > 0.98
    exact = np.linalg.norm(vectors[:1000] - vectors[found].astype(float), axis=1)
    np.testing.assert_allclose(distance, exact, rtol=1e-5)


def profile_cube(seed=0, looks=(200, 200), level_db=0, floor_db=0, shift=0):
    """Two classes with one peak on a noise floor, alike but for what the second is given."""
    rng = np.random.default_rng(seed)
    profiles = np.full((2, 1, max(looks), 64), np.nan)
    for ship, count in enumerate(looks):
        rows = rng.rayleigh(0.01 * 10 ** (ship * floor_db / 20), (count, 64))
        rows[np.arange(count), rng.integers(16, 36, count) + ship * shift] = 1
        gain_db = rng.normal(ship * level_db, 2, (count, 1))
        profiles[ship, 0, :count] = rows * 10 ** (gain_db / 20)
    return emdata.from_arrays(hrrp=profiles, polarization="HH")


def shortcuts(cube):
    return {f.check for f in emdata.audit(cube).findings if f.check.startswith("shortcut")}


def test_each_shortcut_is_told_apart():
    assert shortcuts(profile_cube(shift=14)) == {"shortcut_peak_position"}
    assert shortcuts(profile_cube(floor_db=6)) == {"shortcut_noise_floor"}
    assert shortcuts(profile_cube(level_db=6, floor_db=-6)) >= {"shortcut_level"}


def test_a_shortcut_scores_what_the_best_rule_would():
    # Normal levels two deviations apart: the best rule is right with probability Φ(1).
    level = emdata.audit(profile_cube(looks=(4000, 1000), level_db=4)).shortcuts[0]
    assert (level.cue, level.chance) == ("level", 0.5)
    assert level.accuracy == pytest.approx(0.841, abs=0.025)


@pytest.mark.parametrize("looks", [(8, 8), (30, 30), (400, 20)])
def test_neither_luck_nor_a_large_class_makes_a_shortcut(looks):
    assert not any(shortcuts(profile_cube(seed, looks)) for seed in range(8))


def test_the_alignment_shortcut_in_mstar(reference_data):
    with (reference_data / "datasets/mstar_hrrp/mstar_hrrp.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    names = sorted({row[0] for row in rows})
    table = np.full((len(names), 300, 129), np.nan)
    for ship, name in zip(table, names, strict=True):
        mine = [row[2:] for row in rows if row[0] == name]
        ship[: len(mine)] = mine
    profiles = 10 ** (5 * table[:, None, :, 1:])
    known = {"phi": table[..., 0], "polarization": "HH", "ship": names}
    cube = emdata.split(emdata.from_arrays(hrrp=profiles, **known))
    assert emdata.audit(cube).ok
    assert "2S1, D7, T62, ZIL131, ZSU_23_4" in message(cube, "shortcut_peak_position")
    cells = (np.arange(128) + profiles.argmax(axis=-1, keepdims=True) - 64) % 128
    centred = emdata.from_arrays(hrrp=np.take_along_axis(profiles, cells, -1), **known)
    assert "shortcut_peak_position" not in shortcuts(centred)


def test_each_block_is_computed_once():
    cube, seen = watched(random_cube())
    emdata.audit(emdata.derive(cube))
    assert sorted(seen) == [0, 1, 2]


def test_blocks_do_not_change_the_audit(sweeps, monkeypatch):
    sweeps[1, 0, 100] = 0
    whole = emdata.audit(emdata.split(cube_of(sweeps), "look"))
    monkeypatch.setattr("emdata.cube._BLOCK_BYTES", 100_000)
    cube = emdata.split(cube_of(sweeps), "look")
    assert cube["scattering"].data.numblocks[2] > 1
    assert emdata.audit(cube) == whole
