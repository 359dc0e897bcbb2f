import re

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.formats import cst, write_cst
from emdata.formats.base import File
from tests.formats.exports import ANGLES, CST_HEADINGS, assert_right, cst_text, cst_tree, put

NAME = "tug/VP/farfield (f=3) [pw].txt"


def read(tmp_path, content, name=NAME, **options):
    return emdata.read(put(tmp_path / name, content), **options)


@pytest.mark.parametrize("linear", [False, True])
def test_values_in_decibels_and_square_metres(tmp_path, linear):
    cube = emdata.read(cst_tree(tmp_path, linear=linear))
    assert cube.polarization.values.tolist() == ["HH", "HV", "VH", "VV"]
    assert cube.frequency.values.tolist() == [3e9, 3.01e9, 3.02e9, 3.03e9, 3.04e9]
    assert_right(cube, "tug")


def separated(text, by):
    return "\n".join(re.sub(r"(?<=[\]\d]) +(?=\S)", by, line).strip() for line in text.split("\n"))


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "tabs": lambda text: separated(text, "\t"),
    "commas": lambda text: separated(text, ","),
    "semicolons and decimal commas": lambda text: re.sub(r"(?<=\d)\.", ",", separated(text, ";")),
    "decimal commas": lambda text: re.sub(r"(?<=\d)\.", ",", text),
    "full-width characters": lambda text: text.translate(str.maketrans("[(0-", "［（０−")),
    "upper case": str.upper,
    "empty rows": lambda text: text.replace("\n", "\n\n"),
    "title": lambda text: (
        "Tug, run 3\n2024\n# by me\n".encode("cp1252") + b"\xb0\n" + text.encode()
    ),
    "no last newline": str.rstrip,
    "joined cuts": lambda _: cst_text(angles=ANGLES[:2]) + "\ufeff" + cst_text(angles=ANGLES[2:]),
}


@pytest.mark.parametrize("form", SAVED)
def test_as_users_save_it(tmp_path, form):
    clean = read(tmp_path / "a", cst_text())
    assert read(tmp_path / "b", SAVED[form](cst_text())).equals(clean)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.replace("RCS ", "Dir."), r"line 1: .*antenna pattern"),
        (lambda t: t.replace("(Theta)", "(Copol)"), r"line 1: .*spherical"),
        (lambda t: t.replace("dB(m^2)", "dB"), r"line 1: .*absolute unit"),
        (lambda t: t.replace("dB(m^2)", "m^2").replace(" 1.2", "-1.2"), r"line 3: .*impossible"),
        (lambda t: t[:-60], r"line 8: the row has \d numbers"),
        (lambda t: t.rstrip()[:-1], r"line 8: .*last number"),
        (lambda t: t[: t.rindex("  90.000")], r"line 7: .*1 of 2 angles"),
        (lambda t: t.replace("30.000", "3O.000"), r"line 5: .*not a row of numbers"),
        (lambda t: t.replace("1.267e+01", "1.867e+01", 1), r"line 3: .*add up"),
        (lambda t: t.replace("90.000", "#N/A", 1), r"line 4: .*not a row of numbers"),
        (lambda t: t.replace("80.000", "80,000"), r"line 3: .*mixes decimal"),
        (lambda t: t[:300], "no rows"),
        (lambda t: t[:30], "cut short"),
        (lambda t: "", "empty"),
        (lambda t: "\0" * len(t), "damaged"),
        (lambda t: t.split("\n", 2)[2], "without headings"),
        (lambda t: t + cst_text(linear=True), r"line 9: .*differ"),
    ],
)
def test_refusals_name_the_file_line_and_cause(tmp_path, change, message):
    with pytest.raises(EmdataError, match=rf"\[pw\]\.txt.*{message}"):
        read(tmp_path, change(cst_text()))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("tug/farfield (f=3) [pw].txt", {"polarization": "V"}, "--monostatic"),
        ("bistatic VP/farfield (f=3) [pw].txt", {}, "--monostatic"),
        ("HP laptop/tug/farfield (f=3) [pw].txt", {}, "--monostatic"),
        ("tug/farfield (f=3) [pw].txt", {"monostatic": True}, "--polarization"),
        (NAME, {"polarization": "H"}, "its path says VP"),
        ("tug/VP/farfield (broadband) [pw].txt", {}, "--center"),
        ("tug/VP/farfield (f=3000) [pw].txt", {}, "--frequency-unit"),
    ],
)
def test_nothing_is_guessed(tmp_path, name, options, message):
    with pytest.raises(EmdataError, match=message):
        read(tmp_path, cst_text(), name, **options)


def test_options_supply_what_the_path_lacks(tmp_path):
    stated = {"monostatic": True, "polarization": "vv", "center": "3GHz", "ship": "tug"}
    cube = read(tmp_path, cst_text(), "result.txt", **stated)
    assert (cube.polarization.item(), cube.frequency.item()) == ("VV", 3e9)
    assert_right(cube, "tug")
    assert_right(read(tmp_path, cst_text(), "tug/VP/f=3000.txt", frequency_unit="MHz"), "tug")


def test_the_floor_is_no_signal(tmp_path):
    cube = read(tmp_path, CST_HEADINGS.format("dB(m^2)") + "90 0 20 20 45 -2.000e+02 0 40\n")
    np.testing.assert_allclose(abs(cube.scattering.values.ravel()), [0, 10], rtol=1e-6)


def test_a_table_without_phase_is_given_none(tmp_path):
    headings = CST_HEADINGS.format("dB(m^2)")
    cube = read(tmp_path, headings + "90 0 12.5 12.5 0 12.5 0 0\n90 1 -3 -3 0 -3 0 0\n")
    assert (list(cube.data_vars), cube.polarization.item()) == (["rcs"], "VV")
    np.testing.assert_allclose(cube.rcs.values.ravel(), [12.5, -3], rtol=1e-5)
    put(tmp_path / "tug/VP/farfield (f=4) [pw].txt", cst_text())
    with pytest.raises(EmdataError, match="with and without phase"):
        emdata.read(tmp_path)


@pytest.mark.parametrize("theta", [-80, 280])
def test_negative_theta_is_the_opposite_azimuth_with_the_other_sign(tmp_path, theta):
    headings = CST_HEADINGS.format("m^2")
    signed = read(tmp_path / "a", headings + f"{theta} 10 5 4 30 1 70 0\n")
    plain = read(tmp_path / "b", headings + "80 190 5 4 210 1 250 0\n")
    assert (signed.theta.item(), signed.phi.item()) == (80, 190)
    np.testing.assert_allclose(signed.scattering, plain.scattering, rtol=1e-5)


def test_the_real_table(reference_data):
    path = reference_data / "samples/cst/RCS_20M.txt"
    table = cst.parse(File(path))
    assert table.angles[0].size == 37 * 72
    for theta, phi, decibels, phase in [
        (50, 50, [6.423, -25.06], [290.529, 112.650]),
        (0, 225, [-27.34, -23.76], [320.841, 140.793]),
    ]:
        (row,) = np.flatnonzero(([theta, phi] == table.angles.T).all(axis=1))
        np.testing.assert_allclose(10 * np.log10(table.power[:, row]), decibels, atol=1e-4)
        np.testing.assert_allclose(table.phase_deg[:, row], phase, atol=1e-4)
    with pytest.raises(EmdataError, match="may be bistatic"):
        emdata.read(path)
    # The same run's far-field source has Eθ = 0.41455093 − 0.421177447j V there, with no lag.
    cube = emdata.read(path, monostatic=True, polarization="VV", center="20MHz")
    got = cube.scattering.values[0, 0, (cube.theta == 50) & (cube.phi == 50), 0]
    np.testing.assert_allclose(got, np.sqrt(4 * np.pi) * (0.41455093 - 0.421177447j), rtol=3e-4)


@pytest.fixture
def cube():
    random = np.random.default_rng(0)
    values = (
        random.normal(size=(2, 4, 5, 3, 2)) @ [1, 1j] * 10 ** random.uniform(-4, 3, (2, 4, 5, 3))
    )
    values[0, :, 4] = np.nan
    return emdata.from_arrays(
        values,
        frequency=[3e9, 3.0004166667e9, 3.0008333333e9],
        theta=90,
        phi=[-120.5, 0, 0.0125, 99.9999, 200],
        polarization=["HH", "HV", "VH", "VV"],
        ship=["a/b: c", "货船 [2]"],
    )


def test_written_tables_read_back(tmp_path, cube):
    assert len(write_cst(cube, tmp_path)) == 12
    back = emdata.read(tmp_path)
    assert back.ship.values.tolist() == ["a_b_ c", "货船 [2]"]
    np.testing.assert_array_equal(back.phi, cube.phi)
    np.testing.assert_array_equal(back.frequency, cube.frequency)
    np.testing.assert_allclose(back.scattering.values, cube.scattering.values, rtol=1e-5)
    with pytest.raises(EmdataError, match="exists already"):
        write_cst(cube, tmp_path)


def test_the_writer_prints_what_python_prints(tmp_path):
    write_cst(
        emdata.read(cst_tree(tmp_path / "in", angles=sorted(ANGLES))), tmp_path / "out", digits=4
    )
    written, original = (
        np.loadtxt(tmp_path / side / NAME, str, skiprows=2) for side in ("out", "in")
    )
    np.testing.assert_array_equal(written[:, [0, 1, 3, 4, 5, 6]], original[:, [0, 1, 3, 4, 5, 6]])
