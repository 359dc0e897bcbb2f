import numpy as np
import pytest
import xarray as xr

import emdata
from emdata import EmdataError
from emdata.provenance import step_of
from tests.formats.exports import ANGLES, GIGAHERTZ, assert_right, cst_tree


@pytest.fixture
def old(tmp_path):
    return emdata.read(cst_tree(tmp_path / "old", ["ship 1", "ship 10"]), label={"ship 1": "tug"})


def test_old_ships_stay_exact_when_one_arrives_with_more_angles(tmp_path, old):
    new = cst_tree(tmp_path / "new", ["ship 2"], angles=[(70.0, 5.0), *ANGLES])
    cube = emdata.read(new, into=old)
    assert cube.label.values.tolist() == ["tug", "ship 2", "ship 10"]
    xr.testing.assert_identical(
        cube.isel(ship=[0, 2], angle=slice(1, None)).compute(), old.compute()
    )
    assert_right(cube, "ship 2")
    assert [parent.id for parent in step_of(cube).parents] == [step_of(old).id]


def test_a_ship_is_replaced_only_on_request_and_keeps_its_class(tmp_path, old):
    new = cst_tree(tmp_path / "new", ["ship 1"], model="again")
    with pytest.raises(EmdataError, match=r"already has ship 1\. Pass --replace"):
        emdata.read(new, into=old)
    cube = emdata.read(new, into=old, replace=True)
    assert_right(cube, "ship 1", "again")
    assert_right(cube, "ship 10")
    assert cube.label.values.tolist() == ["tug", "ship 10"]
    np.testing.assert_array_equal(cube.look_id, old.look_id)


def test_new_ships_get_the_parents_profiles_and_split(tmp_path, old):
    parent = emdata.split(emdata.derive(old, window="hann", cells=16), by="random")
    new = cst_tree(tmp_path / "new", ["ship 2"])
    cube = emdata.read(new, into=parent)
    at_once = emdata.derive(
        emdata.read([tmp_path / "old", new], label={"ship 1": "tug"}), window="hann", cells=16
    )
    at_once = emdata.split(at_once, by="random")
    xr.testing.assert_identical(cube, at_once)
    np.testing.assert_array_equal(cube.split.sel(ship=parent.ship), parent.split)

    by_hand = parent.assign_coords(split=parent.split.drop_attrs())
    cube = emdata.read(new, into=by_hand)
    assert "split" not in cube.coords
    assert any("emdata split" in note for note in step_of(cube).assumptions)


def test_refusals(tmp_path, old):
    new = cst_tree(tmp_path / "new", ["ship 2"], gigahertz=[*GIGAHERTZ, 3.05])
    with pytest.raises(EmdataError, match="augmented"):
        emdata.read(new, into=emdata.augment(old, scr=10))
    with pytest.raises(EmdataError, match="frequency grids differ"):
        emdata.read(new, into=old)
    with pytest.raises(EmdataError, match=r"missing: ship 2 HH has no 3\.04 GHz"):
        emdata.read(new, into=old, exclude=["*3.04*", "*3.05*"])
    with pytest.raises(EmdataError, match="--replace needs --into"):
        emdata.read(new, replace=True)
    with pytest.raises(EmdataError, match="--label names 'tug'"):
        emdata.read(new, label={"tug": "small"})
