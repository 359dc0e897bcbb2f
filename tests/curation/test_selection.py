"""select, merge and relabel."""

import numpy as np
import pytest
import xarray as xr

import emdata
from emdata import EmdataError
from emdata.provenance import step_of
from tests.cubes import random_cube


@pytest.fixture(scope="module")
def noisy():
    cube = emdata.derive(random_cube(label=["a", "b", "a"]), window="hann")
    return emdata.split(emdata.augment(cube, scr=[5, 10], copies=2), "random")


@pytest.mark.parametrize(
    ("options", "places"),
    [
        ({"classes": "a"}, {"ship": [0, 2]}),
        ({"classes": "b", "ship": ["ship3"]}, {"ship": [1, 2]}),
        ({"without": "ship1", "polarization": "vv"}, {"ship": [1, 2], "polarization": [1]}),
        ({"scr": 10}, {"draw": [2, 3]}),
        ({"copy": 1, "scr": [5, 10]}, {"draw": [1, 3]}),
        ({"phi": "20:40", "theta": 90}, {"angle": [2, 3, 4]}),
        ({"phi": (-10, 10)}, {"angle": [0, 1, 35]}),
        ({"phi": "350:10"}, {"angle": [0, 1, 35]}),
        ({"phi": "0:360"}, {}),
        ({"phi": "-90:90:90"}, {"angle": [0, 9, 27]}),
    ],
)
def test_a_selection_is_those_samples(noisy, options, places):
    xr.testing.assert_identical(emdata.select(noisy, **options), noisy.isel(places))


def test_equal_selections_have_one_id(noisy):
    ways = [{"classes": "a"}, {"ship": ["ship3", "ship1"]}, {"without": "ship2"}]
    assert len({step_of(emdata.select(noisy, **way)).id for way in ways}) == 1


def test_profiles_follow_a_cropped_band(noisy):
    cube = emdata.select(noisy, frequency="3.004GHz:3019MHz", ship="ship2")
    sweeps, window = noisy.scattering.values[:, 1:2, ..., 4:20], np.hanning(16)
    profiles = 16 * abs(np.fft.fftshift(np.fft.ifft(window * sweeps), axes=-1)) / window.sum()
    np.testing.assert_allclose(cube.hrrp, profiles, rtol=1e-3, atol=1e-5)
    xr.testing.assert_equal(cube.features, emdata.derive(cube, window="hann").features)
    assert list(emdata.select(noisy, frequency=3e9).data_vars) == ["scattering"]


def test_ships_with_angles_of_their_own():
    parts = [random_cube([n], phi=np.arange(4) * 10 + 3 * n) for n in (1, 2, 3)]
    cube = emdata.select(emdata.split(emdata.merge(parts), "look"), phi="5:8")
    np.testing.assert_array_equal(cube.scattering, parts[1].scattering[:, :, :1])
    cube = emdata.Store().commit(emdata.select(emdata.merge(parts), phi="5:14")).open()
    np.testing.assert_array_equal(cube.phi, [[np.nan, 13], [6, np.nan], [9, np.nan]])
    kept = np.isfinite(cube.scattering).all(["polarization", "frequency"])
    np.testing.assert_array_equal(kept, cube.look_id != 0)
    np.testing.assert_array_equal(kept, np.isfinite(cube.phi))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to select"),
        ({"ship": "tug"}, "no ship 'tug'. It has ship1"),
        ({"classes": "a", "without": ["ship1", "ship3"]}, "leaves no ship"),
        ({"scr": 7}, "has 5, 10"),
        ({"snr": 7}, "no --snr"),
        ({"phi": "1:2"}, "No look"),
        ({"theta": "90:80"}, "runs backwards"),
        ({"theta": "low:"}, "not a grid"),
        ({"frequency": "3:4"}, "The band is 3GHz:3.031GHz"),
    ],
)
def test_refusals(noisy, options, message):
    with pytest.raises(EmdataError, match=message):
        emdata.select(noisy, **options)


@pytest.mark.parametrize(
    ("option", "halves"),
    [
        ("classes", ("b", "a")),
        ("polarization", ("VV", "HH")),
        ("scr", (5, 10)),
        ("phi", ("0:90", "100:350")),
    ],
)
def test_merging_undoes_selecting(noisy, option, halves):
    merged = emdata.merge([emdata.select(noisy, **{option: half}) for half in halves])
    xr.testing.assert_identical(merged, noisy.drop_vars("split") if option == "phi" else noisy)


def test_a_merge_that_would_lose_or_mix_data_is_refused(noisy):
    clean = random_cube()
    for other, message in [
        (random_cube([3, 4]), "holds the ship ship3"),
        (emdata.select(clean, polarization="HH"), "no sample in common"),
        (random_cube([4], points=16), "frequency grids differ"),
        (emdata.augment(random_cube([4]), scr=10), "cannot mix"),
    ]:
        with pytest.raises(EmdataError, match=message):
            emdata.merge([clean, other])
    newer = random_cube([7], ship=["ship2"])
    merged = emdata.merge([clean, newer], replace=True)
    np.testing.assert_array_equal(merged.scattering[1], newer.scattering[0])


def test_the_commands(cli):
    emdata.Store().commit(random_cube(), "fleet")
    left = cli("select", "--ship", "ship1", "--phi", "-30:30", "--json").json
    right = cli("select", "fleet", "--class", "ship3", "--phi", "-30:30", "--name", "r", "--json")
    cli("merge", left["name"], "r")
    labelled = cli("relabel", "--label", "ship3=ship1", "--json").json
    assert (labelled["contents"]["labels"], labelled["contents"]["looks"]) == (["ship1"] * 2, 14)
    steps = cli("log", "--json").json["lineage"]
    assert [step["step"] for step in steps] == ["relabel", "merge", "select", "select", "external"]
    assert f"<- {left['id'][:12]} + {right.json['id'][:12]}" in cli("log").out
    assert cli("relabel", "--label", "tug=a").code == cli("merge", "fleet").code == 2


def test_added_ships_join_the_first_versions_folds():
    options = {"by": "look", "folds": 3, "fold": 1}
    merged = emdata.merge([emdata.split(random_cube(2), **options), random_cube([3])])
    xr.testing.assert_identical(merged, emdata.split(random_cube(), **options))


def test_profiles_that_are_aligned_differently_are_not_merged():
    one, other = (
        emdata.select(random_cube(), ship=name) for name in random_cube()["ship"].values[:2]
    )
    aligned = emdata.derive(one, align="peak")
    with pytest.raises(EmdataError, match="one window, length and alignment"):
        emdata.merge([aligned, emdata.derive(other)])
    assert emdata.merge([aligned, other])["range"].attrs["align"] == "peak"


def test_a_merge_says_when_ships_have_different_clutter():
    one, other = (emdata.select(random_cube(), ship=name) for name in ("ship1", "ship2"))
    for options, notes in (({"seed": 1}, 0), ({"shape": 5}, 1)):
        noisy = [emdata.augment(one, scr=5), emdata.augment(other, scr=5, **options)]
        assumed = step_of(emdata.merge(noisy)).assumptions
        assert ["different shape" in note for note in assumed] == [True] * notes


@pytest.mark.parametrize(
    "spans", [("-30.1:30", "329.9:30"), ("0:360", "-180:180"), ("-30,0", "330,360")]
)
def test_one_sector_has_one_id(spans):
    assert len({step_of(emdata.select(random_cube(), phi=span)).id for span in spans}) == 1
