import itertools
import re

import numpy as np
import pytest
import xarray as xr

import emdata
from emdata import EmdataError
from emdata.curation.splits import group_ids
from tests.cubes import random_cube

FULL = random_cube(phi=range(360), points=2)


def off_bow(cube):
    return np.abs((cube.phi.values + 180) % 360 - 180)


def shares(cube):
    return [float((cube.split == code).mean()) for code in (0, 1, 2)]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    "phi",
    [range(360), range(-60, 61), range(60, 121), range(0, 181, 5), range(0, 360, 30), range(31)],
)
def test_aspect_keeps_blocks_together_with_a_guard(phi, seed):
    theta = np.repeat([60, 90], len(phi))
    cube = emdata.split(random_cube(phi=[*phi, *phi], theta=theta, points=2), seed=seed)
    assert (cube.split == cube.split[0]).all()
    parts, angle = cube.split.values[0], off_bow(cube)
    for block in range(18):
        inside = parts[np.minimum(angle // 10, 17) == block]
        assert len(set(np.maximum(inside, 0))) <= 1
    distance = np.abs(angle[:, None] - angle[parts > 0]).min(axis=1)
    np.testing.assert_array_equal(parts == -1, (distance <= 1) & (parts <= 0))
    train, validation, test = shares(cube)
    assert train > 0.25
    assert 0.03 < validation < 0.35
    assert 0.1 <= test <= 0.4


def test_aspect_shares_are_right_on_average_and_seeds_differ():
    splits = [emdata.split(FULL, seed=seed, guard=0) for seed in range(60)]
    np.testing.assert_allclose(np.mean([shares(s) for s in splits], 0), [0.7, 0.1, 0.2], atol=0.015)
    assert len({s.split.values.tobytes() for s in splits}) > 50


@pytest.mark.parametrize("by", ["aspect", "look", "random"])
def test_a_look_keeps_its_part_at_every_level_and_when_ships_are_added(by):
    def run(ships, scr):
        cube = random_cube(ships, phi=range(360), points=2, label=["one class"] * len(ships))
        return emdata.split(emdata.augment(cube, scr=scr, copies=2), by).split

    before, after = run([2, 3], 10), run([1, 2, 3, 4], 20)
    np.testing.assert_array_equal(before, after.sel(ship=before.ship))


@pytest.mark.parametrize("seed", range(6))
def test_aspect_parts_stay_when_a_ship_brings_new_angles(seed):
    sweeps = np.ones((2, 1, 720, 2), complex)
    sweeps[0, :, 1::2] = sweeps[0, :, 361:] = np.nan
    options = {"frequency": [1, 2], "theta": 90, "polarization": "HH"}
    both = emdata.from_arrays(sweeps, phi=np.arange(720) / 2, **options)
    alone = emdata.from_arrays(sweeps[:1, :, :361:2], phi=np.arange(181), **options)
    parts = emdata.split(both, seed=seed).split.values[0]
    np.testing.assert_array_equal(parts[:361:2], emdata.split(alone, seed=seed).split[0])
    assert (parts[1::2] == -1).all()


def test_look_is_stratified_and_blind_to_order():
    cube = emdata.split(FULL, "look")
    assert cube.split.dims == ("ship", "angle")
    for code, count in enumerate([252, 36, 72]):
        assert ((cube.split == code).sum("angle") == count).all()
    backwards = {"angle": slice(None, None, -1)}
    xr.testing.assert_equal(emdata.split(FULL.isel(backwards), "look").split, cube.split[backwards])


def test_many_ships_with_few_looks_sum_to_the_asked_shares():
    cube = random_cube(600, phi=[0, 90, 180], points=2, label=["a", "b"] * 300)
    np.testing.assert_allclose(shares(emdata.split(cube, "look")), [0.7, 0.1, 0.2], atol=0.02)


@pytest.mark.parametrize("looks", [1, 3])
def test_classes_of_ships_with_few_looks_hold_the_shares(looks):
    cube = random_cube(100, phi=range(looks), points=2, label=np.arange(100) // 20)
    tests = (emdata.split(cube, "look").split == 2).values.reshape(5, -1).sum(axis=1)
    np.testing.assert_allclose(tests, 4 * looks, atol=1)


@pytest.mark.parametrize("seed", range(10))
def test_a_bow_sector_is_split_as_the_full_circle_is(seed):
    full, sector = (random_cube(phi=range(-n, n + 1), points=2) for n in (179, 60))
    expected = emdata.split(full, seed=seed).split[:, 120:-120]
    np.testing.assert_array_equal(emdata.split(sector, seed=seed).split[:, 1:-1], expected)


@pytest.mark.parametrize("seed", range(10))
def test_a_tiny_cube_fills_its_parts_whatever_the_seed(seed):
    cube = emdata.split(random_cube(2, phi=[0, 45, 90], points=2), "look", seed=seed)
    assert set(cube.split.values.ravel()) == {0, 1, 2}


def test_random_parts_copies_and_polarizations():
    cube = emdata.split(emdata.augment(FULL, scr=10, copies=3), "random")
    np.testing.assert_allclose(shares(cube), [0.7, 0.1, 0.2])
    for dim in ("draw", "polarization"):
        alike = cube.split.isel({dim: 0}) == cube.split.isel({dim: 1})
        assert alike.mean() == pytest.approx(0.7**2 + 0.1**2 + 0.2**2, abs=0.04)


def sisters(count):
    numbers = [10 * kind + hull for kind in (1, 2, 3) for hull in range(count)]
    theta, phi = (a.ravel() for a in np.meshgrid([50, 60, 70, 80, 90], range(0, 360, 5)))
    return random_cube(numbers, phi=phi, theta=theta, points=2, label=[n // 10 for n in numbers])


def test_ship_holds_out_whole_hulls_of_every_class_and_keeps_them_as_more_come():
    few, many = (emdata.split(sisters(count), "ship").split for count in (3, 10))
    assert (many == many[:, 0]).all()
    for label in "123":
        assert sorted(few[few.label == label][:, 0]) == [0, 1, 2]
        assert np.bincount(many[many.label == label][:, 0]).tolist() == [7, 1, 2]
    np.testing.assert_array_equal(many.sel(ship=few.ship), few)
    with pytest.raises(EmdataError, match="--validation 0"):
        emdata.split(sisters(2), "ship")


@pytest.mark.parametrize("seed", range(5))
def test_elevation_holds_out_whole_elevations_though_they_scatter(seed):
    cube = sisters(1)
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, cube.sizes["angle"])
    parts = emdata.split(
        cube.assign_coords(theta=cube.theta + jitter), "elevation", seed=seed
    ).split
    per_elevation = [np.unique(parts[:, cube.theta.values == t]) for t in np.unique(cube.theta)]
    assert len(np.concatenate(per_elevation)) == 5
    assert set(np.concatenate(per_elevation)) == {0, 1, 2}


@pytest.mark.parametrize("by", ["aspect", "elevation", "ship", "look", "random"])
def test_folds_test_every_sample_once(by):
    cube = sisters(5)
    folds = [emdata.split(cube, by, folds=5, fold=fold) for fold in range(5)]
    assert (sum((fold.split == 2).astype(int) for fold in folds) == 1).all()
    for fold in folds:
        assert 0.15 < shares(fold)[2] < 0.25
        groups, parts = group_ids(cube, fold.split.attrs), fold.split.values
        assert by == "random" or not set(groups[parts == 2]) & set(groups[parts < 2])


@pytest.mark.parametrize("by", ["aspect", "ship", "look", "random"])
def test_training_shares_nest_against_one_test_part(by):
    cube, asked = sisters(10), (0.2, 0.5, 0.9)
    splits = [emdata.split(cube, by, test=0.1, validation=0, train=share) for share in asked]
    for smaller, larger in itertools.pairwise(splits):
        np.testing.assert_array_equal(smaller.split == 2, larger.split == 2)
        assert ((smaller.split == 0) <= (larger.split == 0)).all()
    atol = 0.06 if by == "aspect" else 0.002  # a block is 1/18 of the data
    np.testing.assert_allclose([shares(s)[0] for s in splits], asked, atol=atol)


def test_groups_hold_across_cubes():
    attrs = emdata.split(FULL).split.attrs
    groups = group_ids(random_cube(phi=[11, 19.5, -12, 20], points=2), attrs)
    assert groups[0, 0] == groups[0, 1] == groups[0, 2] == group_ids(FULL, attrs)[0, 15]
    assert len(np.unique(groups)) == 6


@pytest.mark.parametrize("phi", [[0, 45, 135], range(8), np.arange(0, 2, 0.02), [0], [0, 180]])
def test_a_split_that_cannot_be_filled_names_options_that_work(phi):
    cube = random_cube(phi=phi, points=2)
    try:
        assert set(emdata.split(cube).split.values.ravel()) >= {0, 1, 2}
    except EmdataError as error:
        flags = dict(re.findall(r"--(\w+) ([\w.]*\w)", str(error)))
        options = {name: value if name == "by" else float(value) for name, value in flags.items()}
        assert (emdata.split(cube, **options).split == 0).any()


@pytest.mark.parametrize(
    ("cube", "options", "message"),
    [
        (random_cube(phi=[np.nan] * 20), {}, "--by look"),
        (random_cube(phi=range(8)), {}, "--block"),
        (FULL, {"test": 0.7, "validation": 0.3}, "nothing to train on"),
        (FULL, {"test": 20}, "--test"),
        (FULL, {"by": "ship"}, "hulls in a class.*--by look"),
        (FULL, {"by": "elevation"}, "too few elevations"),
        (FULL, {"train": 0.9}, "Lower --test"),
        (FULL, {"folds": 5, "fold": 5}, "--fold"),
        (FULL, {"folds": 5, "test": 0.1}, "Leave out --test"),
        (FULL, {"block": 0}, "--block"),
        (FULL, {"guard": 90}, "nothing to train on"),
        (FULL, {"by": "elevation angle"}, "--by"),
    ],
)
def test_bad_splits_are_refused(cube, options, message):
    with pytest.raises(EmdataError, match=message):
        emdata.split(cube, **options)
