"""A cube edited in Python commits as `external`, and holds nothing stale."""

import numpy as np
import pytest
import xarray as xr

import emdata
from emdata import EmdataError
from emdata.torch import Dataset
from tests.cubes import random_cube


@pytest.fixture
def version():
    return emdata.Store().commit(emdata.derive(random_cube(), window="hann", cells=64))


def doubled_in_place(cube):
    cube.load().scattering.values[:] *= 2
    return cube


def one_value_set(cube):
    cube.scattering[0, 0, 0, 5] = 100
    return cube


@pytest.mark.parametrize(
    "edit",
    [
        lambda cube: cube.assign(scattering=cube.scattering * 2),
        lambda cube: cube.assign(scattering=cube.scattering.conj()),
        lambda cube: cube.assign_coords(frequency=cube.frequency * 1000),
        lambda cube: cube.isel(frequency=slice(0, 20)),
        lambda cube: cube.sel(ship="ship2"),
        lambda cube: cube.isel(angle=[3, 1], polarization=0),
        lambda cube: cube.assign_coords(label=("ship", ["a", "a", "b"])),
        lambda cube: cube.transpose("frequency", ...).assign_attrs(note="mine"),
        lambda cube: cube.set_xindex(["theta", "phi"]).isel(ship=[0, 1]),
        lambda cube: cube.set_xindex(["theta", "phi"]).sel(theta=90, phi=30),
        lambda cube: cube.assign_coords(label=("ship", [1, 2, 1])),
        doubled_in_place,
        one_value_set,
    ],
)
def test_an_edit_is_stored_with_fresh_profiles(version, edit):
    edited = edit(version.open())
    new = emdata.Store().commit(edited)
    assert new.manifest["step"] == "external"
    assert new.id != version.id
    stored = new.open()
    sweeps = edited.scattering.transpose(..., "frequency")
    np.testing.assert_array_equal(stored.scattering.squeeze(), sweeps)
    expected = emdata.derive(stored, window="hann", cells=stored.sizes["range"])
    xr.testing.assert_equal(stored, expected)


def test_a_split_does_not_launder_stale_profiles(version):
    cube = version.open()
    new = emdata.Store().commit(emdata.split(cube.assign(scattering=cube.scattering * 2)))
    np.testing.assert_allclose(new.open().hrrp, 2 * cube.hrrp)


def test_edited_profiles_stand_and_their_features_follow(version):
    cube = version.open()
    stored = emdata.Store().commit(cube.assign(hrrp=cube.hrrp * 3)).open()
    np.testing.assert_allclose(stored.hrrp, 3 * cube.hrrp)
    np.testing.assert_allclose(stored.features[..., 0], 3 * cube.features[..., 0], rtol=1e-6)


def test_a_cropped_range_stands(version):
    cropped = version.open().sel(ship=["ship1"], range=slice(-20, 20))
    np.testing.assert_array_equal(emdata.Store().commit(cropped).open().hrrp, cropped.hrrp)


def test_an_edit_that_cannot_be_placed_is_refused_rather_than_lost(version):
    cube = version.open().load()
    cube["hrrp"] = cube.hrrp.roll(range=5)
    with pytest.raises(EmdataError, match="Drop `scattering`"):
        emdata.Store().commit(cube)
    np.testing.assert_array_equal(
        emdata.Store().commit(cube.drop_vars("scattering")).open().hrrp, cube.hrrp
    )


def test_an_edit_to_profiles_without_features_is_refused_rather_than_lost(version):
    cube = version.open().compute().drop_dims("feature")
    with pytest.raises(EmdataError, match="Drop `scattering`"):
        emdata.Store().commit(cube.assign(hrrp=cube.hrrp / cube.hrrp.max("range")))


def test_one_id_never_holds_two_sets_of_data(version, tmp_path, caplog):
    edited = version.open().assign(features=lambda cube: cube.features * 0)
    kept = emdata.Store().commit(emdata.split(edited))
    renewed = emdata.Store(tmp_path / "other").commit(emdata.split(edited.drop_encoding()))
    assert not kept.open().features.any()
    assert renewed.open().features.any()
    assert "derived anew" in caplog.text
    assert kept.id != renewed.id


def test_a_selection_keeps_the_steps_after_it(version):
    stored = emdata.Store().commit(emdata.split(version.open().isel(ship=[0, 2])))
    assert [step["step"] for step in stored.lineage()] == ["split", "external"]


def test_the_loader_serves_nothing_stale(version):
    cube = version.open().isel(ship=[0, 1])
    cube["scattering"] = cube.scattering.where(cube.frequency < 3.008e9, 0)
    expected = emdata.derive(cube, window="hann", cells=64)
    np.testing.assert_array_equal(Dataset(cube)[5][0]["hrrp"], Dataset(expected)[5][0]["hrrp"])


def test_profiles_of_a_sweep_made_uneven_are_dropped(version):
    stored = emdata.Store().commit(version.open().drop_isel(frequency=4)).open()
    assert list(stored.data_vars) == ["scattering"]


def test_an_untouched_cube_keeps_its_recipe(version):
    for cube in (version.open(), version.open().copy(deep=True), version.open().chunk(angle=4)):
        assert emdata.Store().commit(cube).id == version.id


def test_a_users_own_variables_are_kept(version):
    cube = version.open().assign(speed=("ship", [1.0, 2.0, 3.0]))
    assert emdata.Store().commit(cube).open().speed.values.tolist() == [1, 2, 3]
