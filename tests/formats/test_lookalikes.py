"""Files that look like something that they are not."""

import numpy as np
import pytest
import scipy.io

import emdata
from emdata import EmdataError
from tests.cubes import random_cube
from tests.formats.exports import cst_tree, put


def table(headings, row):
    return "\n".join([headings, *(row.format(f=f, phi=phi) for f in (3, 4) for phi in (0, 10))])


@pytest.mark.parametrize(
    "incident", ["Incident Azimuth,Incident Elevation", "inc_az,inc_el", "azimuth_i,elevation_i"]
)
def test_an_incident_azimuth_shows_whether_a_table_is_bistatic(tmp_path, incident):
    headings = f"f[GHz],phi,theta,{incident},Re(VV),Im(VV)"
    path = put(tmp_path / "tug.csv", table(headings, "{f},{phi},80,{phi},10,1,2"))
    assert emdata.read(path).phi.values.tolist() == [0, 10]
    with pytest.raises(EmdataError, match="bistatic"):
        emdata.read(put(path, table(headings, "{f},{phi},80,0,10,1,2")))


@pytest.mark.parametrize(
    ("headings", "row", "message"),
    [
        ("f[GHz],phi,theta,phi_tx,theta_tx,Re(VV),Im(VV)", "{f},{phi},80,0,80,1,2", "bistatic"),
        ("f[GHz],phi,theta,phi0,theta0,Re(VV),Im(VV)", "{f},{phi},80,0,80,1,2", "bistatic"),
        ("f[GHz],phi,theta,Re(Etheta),Im(Etheta),Gain(dBi)", "{f},{phi},80,1,2,3", "antenna"),
        ('"Freq [GHz]","Phi [deg]","Theta [deg]","dB(RCSTheta) []"', "{f},{phi},80,1", "bistatic"),
        ("# polarization: HH\nf[GHz],phi,theta,Re,Im", "{f},{phi},80,1,2", "no channel"),
    ],
)
def test_what_is_not_the_stated_backscatter_is_refused(tmp_path, headings, row, message):
    with pytest.raises(EmdataError, match=message):
        emdata.read(put(tmp_path / "tug.csv", table(headings, row)), polarization="V")


def test_a_title_gives_the_polarization_and_a_bare_phase_joins_the_only_channel(tmp_path):
    titled = table("# Polarization: HH\nf[GHz],phi,theta,Re,Im", "{f},{phi},80,1,2")
    assert emdata.read(put(tmp_path / "a.csv", titled)).polarization.values.tolist() == ["HH"]
    phased = table("f[GHz],phi,theta,RCS_VV(dBsm),Phase(deg)", "{f},{phi},80,20,90")
    np.testing.assert_allclose(emdata.read(put(tmp_path / "b.csv", phased)).scattering, 10j)


def test_arrays_are_checked_against_their_incident_angles(tmp_path):
    path, phi = tmp_path / "tug_VV.mat", [0.0, 10, 20]
    arrays = {"Es": np.ones((2, 3), complex), "freq": [3e9, 4e9], "theta": 90}
    for looks in ({"phi": phi, "phi_inc": phi}, {"phi_inc": phi}, {"angles": phi}):
        scipy.io.savemat(path, arrays | looks)
        assert emdata.read(path, dims="frequency,angle").phi.values.tolist() == phi
    scipy.io.savemat(path, arrays | {"phi": phi, "phi_inc": 0})
    with pytest.raises(EmdataError, match="bistatic"):
        emdata.read(path)


def test_a_ship_may_be_named_like_a_note(tmp_path):
    for name in ("Grace Note.csv", "tug.csv"):
        put(tmp_path / name, table("f[GHz],phi,theta,Re(VV),Im(VV)", "{f},{phi},80,1,2"))
    assert emdata.read(tmp_path).ship.values.tolist() == ["Grace Note", "tug"]


@pytest.mark.parametrize(
    "note", ["雷达数据 2024".encode("gbk"), b"L=100\nB=20", b"CST 2023, 3.00-3.07"]
)
def test_notes_are_skipped(tmp_path, note):
    put(cst_tree(tmp_path / "export") / "info.txt", note)
    assert emdata.read(tmp_path / "export").sizes["frequency"] == 5


def test_a_real_table_whose_total_is_off_in_many_rows_is_not_damaged(reference_data):
    path = reference_data / "samples/cst/FF_spherical_lin_pos180.txt"
    cube = emdata.read(path, polarization="V", theta=50, phi=50, center="1GHz")
    field = abs(cube.scattering.sel(polarization="VV").values.item()) / np.sqrt(4 * np.pi)
    assert field == pytest.approx(5.409, rel=1e-4)


def test_a_cube_saved_by_hand_is_checked_for_gaps_and_stale_profiles(tmp_path):
    cube = emdata.derive(random_cube())
    cube.drop_isel(frequency=3).to_netcdf(tmp_path / "gap.nc", auto_complex=True)
    with pytest.raises(EmdataError, match="lacks 1 of"):
        emdata.read(tmp_path / "gap.nc")
    cube.assign(scattering=cube.scattering * 2).to_netcdf(tmp_path / "edit.nc", auto_complex=True)
    np.testing.assert_allclose(emdata.read(tmp_path / "edit.nc").hrrp, 2 * cube.hrrp)
