import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.cube import conform, contents
from emdata.looks import look_ids
from tests.cubes import C, random_cube


def test_arrays_are_sorted_and_copied():
    sweeps = np.arange(8).reshape(2, 2, 1, 2) + 0j
    cube = emdata.from_arrays(
        sweeps,
        frequency=[2e9, 1e9],
        polarization=["vv", "hh"],
        ship=["s10", "s2"],
        label=["a", "b"],
    )
    sweeps[:] = 0
    assert cube.ship.values.tolist() == ["s2", "s10"]
    assert cube.label.values.tolist() == ["b", "a"]
    assert cube.polarization.values.tolist() == ["HH", "VV"]
    assert cube.scattering.values.ravel().tolist() == [7, 6, 5, 4, 3, 2, 1, 0]


@pytest.mark.parametrize(("last", "looks"), [(1, 2), (5, 3)])
def test_a_repeated_angle_is_dropped_only_if_its_values_repeat(last, looks):
    cube = emdata.from_arrays(
        [[1], [2], [last]], frequency=1e9, theta=90, phi=[0, 180, 360], polarization="HH"
    )
    assert cube.sizes["angle"] == len(np.unique(cube.look_id)) == looks


def test_equal_looks_without_angles_are_all_kept():
    assert emdata.from_arrays(hrrp=np.ones((5, 8)), polarization="HH").sizes["angle"] == 5


def test_masked_values_are_missing():
    cube = emdata.from_arrays(hrrp=np.ma.masked_less([1, 2, -9999], 0), polarization="HH")
    np.testing.assert_array_equal(cube.hrrp.squeeze(), [1, 2, np.nan])


def test_look_ids_name_a_ship_and_a_direction():
    def one(ship, theta, phi):
        return look_ids([ship], [theta], [phi])[0, 0]

    assert one("a", 80, 300) == one("a", 80, -60) == one("a", -80, 120) == one("a", 80, 300.00004)
    assert one("a", 80, 0) == one("a", 80, 359.99996)
    others = [("a", 80, 300), ("b", 80, 300), ("a", 80, 300.0001), ("a", 80.0001, 300)]
    assert len({one(*look) for look in others}) == 4


def test_look_ids_never_change():
    # Checkpoints and random numbers depend on them.
    assert look_ids(["ship1"], [90], [0])[0, 0] == 772347072424253865


def test_contents_give_the_range_window_and_resolution():
    found = contents(random_cube(points=50))
    assert found["range_window_m"] == pytest.approx(C / 2e6)
    assert found["resolution_m"] == pytest.approx(C / (2 * 50e6))
    assert found["phi_deg"] == {"first": 0, "last": 350, "count": 36, "step": 10}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frequency": None}, "needs `frequency`"),
        ({"frequency": [1, 2, 3]}, "needs 2"),
        ({"frequency": [1, 1]}, "no repeats"),
        ({"polarization": "RR"}, "polarization is one of"),
        ({"polarization": ["HH", "VV"]}, "2 names"),
        ({"phi": [1, 2, 3]}, "a value for each"),
        ({"hrrp": [1, 2]}, "exactly one"),
        ({"scattering": [np.inf, 1]}, "infinite"),
        ({"scattering": None, "hrrp": [-3, 0]}, "negative"),
    ],
)
def test_bad_arrays_are_refused(options, message):
    good = {"scattering": [1j, 2], "frequency": [1, 2], "polarization": "HH"}
    with pytest.raises(EmdataError, match=message):
        emdata.from_arrays(**good | options)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda cube: cube.scattering, "not a DataArray"),
        (lambda cube: cube.drop_vars("look_id"), "look_id"),
        (lambda cube: cube.pad(angle=(0, 2)), "floating-point"),
        (lambda cube: cube.isel(angle=[]), "empty along"),
        (lambda cube: cube.isel(ship=[0, 0]), "twice"),
        (lambda cube: cube.expand_dims("time"), "dimensions"),
        (lambda cube: cube.assign_attrs(emdata_format=2), "Upgrade"),
    ],
)
def test_what_is_no_cube_is_refused(edit, message):
    with pytest.raises(EmdataError, match=message):
        conform(edit(random_cube()))
