import re

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from tests.formats.exports import assert_right, feko_text, put


def read(tmp_path, content, polarization="V"):
    return emdata.read(put(tmp_path / "run_FarField1.ffe", content), polarization=polarization)


@pytest.mark.parametrize(("incident", "volts"), [("V", 1), ("H", 1), ("V", 2)])
def test_values_and_signs_whatever_the_incident_amplitude(tmp_path, incident, volts):
    cube = read(tmp_path, feko_text(incident=incident, volts=volts), incident)
    assert cube.polarization.values.tolist() == ["H" + incident, "V" + incident]
    assert_right(cube, "tug", rtol=1e-6)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: re.sub(r"(?<=\d)\.", ",", text),
        lambda text: text.replace('"  "', '""').lower(),
        lambda text: "Run 4\n" + text + feko_text(gigahertz=[3.0]),
    ],
)
def test_as_users_save_it(tmp_path, saved):
    assert read(tmp_path / "b", saved(feko_text())).equals(read(tmp_path / "a", feko_text()))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.replace("Type: RCS", "Type: Gain"), "line 15: .*antenna pattern"),
        (lambda t: t.replace("(   8.0", "(   7.0", 1), "line 16: .*bistatic"),
        (lambda t: re.sub("#Incident.*\n", "", t), "may be bistatic"),
        (lambda t: t + feko_text(incident="H"), "second incident polarization"),
        (lambda t: t.replace("#Coord", "#U-Vector: (0, 1, 0)\n#Coord"), "rotated"),
        (lambda t: t[:-2], "last number"),
        (lambda t: t[: t.rindex("\n#Request")], "is missing"),
        (lambda t: t[: t.rindex("#Result")], "cut short"),
        (lambda t: t[: t.rindex('"') + 2], "0 rows"),
    ],
)
def test_refusals(tmp_path, change, message):
    with pytest.raises(EmdataError, match=rf"FarField1\.ffe.*{message}"):
        read(tmp_path, change(feko_text()))


def test_the_polarization_is_never_guessed(tmp_path):
    with pytest.raises(EmdataError, match="--polarization V"):
        read(tmp_path, feko_text(), None)


def test_a_long_file_is_read_whole_unless_it_is_past_the_limit(tmp_path, monkeypatch):
    text = feko_text(angles=[(90, phi / 2) for phi in range(600)])
    assert len(text) > 1 << 20
    cube = read(tmp_path, text)
    assert cube.scattering.shape == (1, 2, 600, 5)
    assert_right(cube, "tug", rtol=1e-6)
    monkeypatch.setattr("emdata.formats.base.MAX_FILE_BYTES", 1 << 20)
    with pytest.raises(EmdataError, match="several parts"):
        read(tmp_path, text)


def test_the_real_ship(reference_data):
    cube = emdata.read(reference_data / "samples/feko/1-boat*.ffe", polarization="V")
    assert cube.ship.item() == "1-boat-0du-2L-modelMesh-hrrp-lowphi-beside"
    assert (cube.phi.values.tolist(), cube.sizes["frequency"]) == ([0, 45, 90], 150)
    vv = cube.scattering.sel(polarization="VV")[0]
    assert abs(vv[0].sel(frequency=9.3e9).values) ** 2 == pytest.approx(1983.73, abs=0.01)
    listed = -np.sqrt(4 * np.pi) * (0.654294889 - 0.503114021j)
    assert vv[2].sel(frequency=9424832210).values == pytest.approx(listed, rel=1e-6)
