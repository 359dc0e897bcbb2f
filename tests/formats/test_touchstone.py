import re

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from tests.formats.exports import GIGAHERTZ, assert_right, put
from tests.formats.more_exports import touchstone_text


def read(tmp_path, content, name="tug/az30_el0_VV.s1p", **options):
    return emdata.read(put(tmp_path / name, content), **options)


def test_a_turntable_with_angles_in_the_names(tmp_path):
    for phi in (-7.5, 0, 30, 360):
        for channel in ("HH", "VV"):
            put(tmp_path / f"tug/{phi}deg_{channel}.S1P", touchstone_text(phi, [channel]))
    cube = emdata.read(tmp_path, theta=90)
    assert cube.phi.values.tolist() == [-7.5, 0, 30]
    assert_right(cube, "tug", rtol=1e-5)
    stored = emdata.Store().commit(emdata.derive(cube)).open()
    assert stored.attrs["calibration"] == stored.scattering.attrs["calibration"] == "uncalibrated"


def test_two_ports(tmp_path):
    name = "tug/az30_el0.s2p"
    falling = touchstone_text(terms=["VV", "HV", "VH", "HH"], gigahertz=GIGAHERTZ[::-1])
    with pytest.raises(EmdataError, match="--variable S21"):
        read(tmp_path, falling, name)
    cube = read(tmp_path, falling, name, variable="VV=S11,HV=S21,VH=S12,HH=S22")
    assert cube.scattering.shape == (1, 4, 1, 5)
    assert_right(cube, "tug", rtol=1e-5)
    noisy = touchstone_text(terms=[None, "VV", None, None]) + "3000 1.5 0.2 30 0.4\n"
    assert_right(read(tmp_path, noisy, name, polarization="VV"), "tug", rtol=1e-5)


def version_2(text, count=5, ports=1):
    keys = f"[Number of Ports] {ports}\n[Reference]\n50\n[Number of Frequencies] {count}"
    return "[Version] 2.0\n" + text.replace("R 50", f"R 50\n{keys}\n[Network Data]") + "[End]\n"


@pytest.mark.parametrize(
    "saved",
    [
        lambda t: t.replace("\n", " ! note\r\n").lower().encode("utf-16"),
        lambda t: t.replace(".", ","),
        lambda t: t.replace("MHz S RI R 50", "RI R 50 MHz"),
        lambda t: t.replace("R 50\n", "R 50\n0 1 0\n"),
        version_2,
    ],
)
def test_as_users_save_it(tmp_path, saved):
    cube = read(tmp_path, saved(touchstone_text()))
    assert cube.sizes["frequency"] == 5
    assert_right(cube, "tug", rtol=1e-5)


def test_decibels_and_degrees(tmp_path):
    cube = read(tmp_path, "# GHz S DB R 50\n3 -20 90\n")
    np.testing.assert_allclose(cube.scattering.values.item(), 0.1j, atol=1e-7)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: re.sub("#.*", "", t), "option line"),
        (lambda t: t[:-16], "line 7"),
        (lambda t: version_2(t, count=6), "announces"),
        (lambda t: version_2(t, ports=10**8), "1 to 64 ports"),
        (lambda t: t[: t.index("3000")] + "[Number of Ports] 1\n[Reference]", "no rows"),
    ],
)
def test_refusals(tmp_path, change, message):
    with pytest.raises(EmdataError, match=rf"VV\.s1p.*{message}"):
        read(tmp_path, change(touchstone_text()))
