"""CST's field tables, far-field sources and 1D results."""

import cmath
import csv
import math

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.formats import cst, cst_source
from emdata.formats.base import File
from emdata.formats.parsing import bases
from emdata.looks import angle_keys
from tests.formats.exports import C, assert_right, cst_text, put
from tests.formats.more_exports import ROOT, curves_text, field_table, source_text

RUNS = {"map": {"phi": "aspect"}, "theta": 90}


def read(tmp_path, content, name="tug/VP/farfield (f=3) [pw].txt", **options):
    return emdata.read(put(tmp_path / name, content), **options)


@pytest.mark.parametrize(
    "basis", ["Theta/Phi", "Horiz/Verti", "Left/Right", "Azimu/Eleva", "Alpha/Epsil"]
)
def test_every_basis(tmp_path, basis):
    cube = read(tmp_path, field_table(basis))
    assert cube.scattering.shape == (1, 2, 6, 1)
    assert_right(cube, "tug", rtol=5e-3)


def test_a_field_at_a_distance(tmp_path):
    assert_right(read(tmp_path, field_table("Theta/Phi", metres=1)), "tug")
    assert_right(read(tmp_path, field_table("Theta/Phi", metres=37.5), distance=37.5), "tug")
    with pytest.raises(EmdataError, match="antenna pattern"):
        read(tmp_path, field_table("Theta/Phi"), "tug/VP/farfield (f=3) [1].txt")


def test_one_run_for_each_incident_direction(tmp_path):
    for phi in (0, 60):
        put(tmp_path / f"tug/from {phi}/farfield (f=3) [pw].txt", cst_text())
    cube = emdata.read(tmp_path, pattern="{ship}/from {phi}/*", theta=80, polarization="V")
    assert (cube.theta.values.tolist(), cube.phi.values.tolist()) == ([80, 80], [0, 60])
    assert_right(cube, "tug")


def test_a_far_field_source(tmp_path):
    options = {"name": "tug.ffs", "polarization": "V", "theta": 90, "phi": 30}
    cube = read(tmp_path, source_text(volts=-2), amplitude=-2, **options)
    assert (cube.scattering.shape, cube.phi.item()) == ((1, 2, 1, 5), 30)
    assert_right(cube, "tug", rtol=1e-5)
    for text, more, message in [
        (source_text(), {"phi": None}, "bistatic"),
        (source_text(), {"phi": 45}, "no row at θ = 90°, φ = 45°"),
        (source_text(stimulated=0.5), {}, "antenna pattern"),
        (source_text().replace("3 2", "3000000000 2"), {}, "announces"),
        (source_text().replace("1.0 0.0 0.0", "0.0 1.0 0.0"), {}, "rotated"),
    ]:
        with pytest.raises(EmdataError, match=message):
            read(tmp_path, text, **options | more)


@pytest.mark.parametrize(
    "files",
    [
        {"tug.txt": ["[Real Part]", "[Imaginary Part]"]},
        {"tug_re.txt": ["[Real Part]"], "tug_im.txt": ["[Imaginary Part]"]},
        {"mag/tug.txt": ["[Magnitude]"], "phase/tug.txt": ["[Phase in Degrees]"]},
        {"tug/a.txt": ["[Magnitude]"], "tug/b.txt": ["[Phase in Degrees]"]},
    ],
)
def test_parametric_runs_in_parts(tmp_path, files):
    for name, parts in files.items():
        put(tmp_path / name, curves_text(*parts))
    cube = emdata.read(tmp_path, scale="db", **RUNS)
    assert cube.scattering.shape == (1, 1, 3, 5)
    assert_right(cube, "tug", rtol=1e-5)


def test_curves_saved_again_by_a_spreadsheet(tmp_path):
    rows = csv.reader(curves_text("[Real Part]", "[Imaginary Part]").splitlines(), delimiter="\t")
    with (tmp_path / "tug.txt").open("w", newline="") as file:
        csv.writer(file, delimiter="\t").writerows(rows)
    assert_right(emdata.read(tmp_path, **RUNS), "tug")


def test_what_curves_do_not_say(tmp_path):
    text = curves_text("[Magnitude]")
    for content, options, message in [
        (text, RUNS, "--scale db"),
        (text, {"scale": "db"}, "differ in aspect.*--map phi=aspect"),
        (text.replace("Monostatic", "My"), {"scale": "db", **RUNS}, "--monostatic"),
        (curves_text("[Phase in Degrees]"), RUNS, "no one file holds the magnitude"),
    ]:
        with pytest.raises(EmdataError, match=message):
            read(tmp_path, content, "tug.txt", **options)
    assert list(read(tmp_path, text, "tug.txt", scale="db", **RUNS).data_vars) == ["rcs"]


def test_a_field_probe_in_the_older_layout(tmp_path):
    text = curves_text(
        "/abs,dB",
        "/arg,degrees",
        label="E_Field (Farfield) (Spherical) (90 30 20000)(Theta) [pw]",
        phis=[30],
        factor=lambda f: cmath.exp(-2j * math.pi * f * 1e9 * 20 / C) / 20 / ROOT,
    )
    options = {"name": "tug.txt", "polarization": "V"}
    with pytest.raises(EmdataError, match="faces the source"):
        read(tmp_path, text, **options)
    with pytest.raises(EmdataError, match="--distance"):
        read(tmp_path, text, monostatic=True, **options)
    cube = read(tmp_path, text, theta=90, phi=30, distance=20, **options)
    assert (cube.polarization.item(), cube.phi.item()) == ("VV", 30)
    assert_right(cube, "tug", rtol=1e-5)


def test_the_real_table_and_source_of_one_run_agree(reference_data):
    options = {"monostatic": True, "polarization": "V", "center": "20MHz", "ship": "a"}
    table, source = (
        emdata.read(reference_data / f"samples/cst/{name}_20M.txt", **options)
        for name in ("RCS", "E")
    )
    assert table.look_id.equals(source.look_id) and table.sizes["angle"] == 37 * 72
    np.testing.assert_allclose(table.scattering, source.scattering, rtol=7e-3, atol=1e-6)


@pytest.mark.parametrize(
    "name",
    ["L3_lin_pos180", "azel_lin_sym180", "spherical_circ_pos180", "spherical_lin_pos180",
     "spherical_lin_sym360"],
)  # fmt: skip
def test_the_real_tables_hold_the_sources_field(reference_data, name):
    source = cst_source.parse(File(reference_data / "samples/cst/FF.ffs"))
    first = source.frequency == 1e9
    rows = dict(
        zip(angle_keys(source.theta, source.phi)[first], source.field.T[first], strict=True)
    )
    table = cst.parse(File(reference_data / f"samples/cst/FF_{name}.txt"))
    keys = angle_keys(*bases.directions(table.basis, table.angles))
    shared = np.isin(keys, list(rows))
    assert shared.sum() > (300 if "azel" in name else 2600)
    listed = [rows[key] for key in keys[shared]]
    np.testing.assert_allclose(cst.spherical_field(table).T[shared], listed, atol=0.01)
