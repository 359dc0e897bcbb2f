"""Parts of a ship's name that look like facts, and facts that look like parts of a name."""

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.formats.names import parse_file_name
from emdata.provenance import step_of
from tests.formats.exports import cst_tree

TABLE = " (f={f}) [pw].txt"


def ships(cube):
    return cube.ship.values.tolist()


@pytest.mark.parametrize("ship", ["HP Endeavour", "VP_Explorer", "hp-tug", "VP-8"])
@pytest.mark.parametrize("name", ["{ship}" + TABLE, "f={f}_{ship}.txt"])
def test_the_start_of_a_name_says_neither_polarization_nor_monostatic(tmp_path, ship, name):
    root = cst_tree(tmp_path / "export", [ship], name, incident="V")
    with pytest.raises(EmdataError, match="--monostatic"):
        emdata.read(root, polarization="V")
    with pytest.raises(EmdataError, match="gives the incident polarization"):
        emdata.read(root, monostatic=True)
    cube = emdata.read(root, monostatic=True, polarization="V")
    assert (ships(cube), cube.polarization.values.tolist()) == ([ship], ["HV", "VV"])
    assert f"{ship[:2].upper()} is part of the name {ship}." in step_of(cube).assumptions


@pytest.mark.parametrize("name", ["{pol}P/{ship}" + TABLE, "{ship}_{pol}P" + TABLE])
def test_such_a_name_stays_whole_beside_a_polarization(tmp_path, name):
    cube = emdata.read(cst_tree(tmp_path, ["HP Endeavour", "tug"], name))
    assert (ships(cube), cube.sizes["polarization"]) == (["HP Endeavour", "tug"], 4)


@pytest.mark.parametrize("name", ["{pol}P_{ship}" + TABLE, "{pol}P/{pol}P {ship}" + TABLE])
def test_files_that_come_in_both_polarizations_are_one_ship(tmp_path, name):
    cube = emdata.read(cst_tree(tmp_path, ["ferry", "tug"], name))
    assert (ships(cube), cube.sizes["polarization"]) == (["ferry", "tug"], 4)


@pytest.mark.parametrize(
    "name",
    ["HP farfield (f=3).txt", "HP_export.txt", "HP_f3_tug.txt", "tug_HP_run2.txt", "HP_3.01.txt"],
)
def test_elsewhere_it_is_the_polarization(name):
    assert parse_file_name(name, ()).polarizations == {"HP"}


def sweep(path, first, last, points=5):
    path.parent.mkdir(exist_ok=True)
    rows = [f"{f},90,0,1,{f}" for f in np.linspace(first, last, points)]
    path.write_text("\n".join(["f[GHz],theta,phi,VV.re,VV.im", *rows, ""]))


@pytest.mark.parametrize(
    ("name", "band", "ship"),
    [
        ("tug_8-12GHz.csv", (8, 12), "tug"),
        ("tug_8-12GHz.csv", (9, 10), "tug"),
        ("tug_8-12GHz.csv", (3, 4), "tug"),
        ("tug 8.5 to 12 GHz_VV.csv", (8.5, 12), "tug"),
        ("tug (f=8~12GHz).csv", (8, 12), "tug"),
        ("8-12GHz_tug.csv", (8, 12), "tug"),
        ("tug_800MHz-2GHz.csv", (0.8, 2), "tug"),
        ("tug_8_12GHz.csv", (8, 12), "tug"),
        ("ship_2_8-12GHz.csv", (8, 12), "ship_2"),
        ("tug_8-12GHz/sweep.csv", (8, 12), "tug"),
        ("tug/8-12GHz.csv", (8, 12), "tug"),
        ("ship_2-10GHz.csv", (9.9, 10.1), "ship_2"),
        ("ship2-10GHz.csv", (3, 4), "ship2"),
        ("ship_20-10GHz.csv", (8, 12), "ship_20"),
    ],
)
def test_a_band_is_no_part_of_a_name(tmp_path, name, band, ship):
    sweep(tmp_path / name, *band)
    assert ships(emdata.read(tmp_path)) == [ship]


def test_the_parts_of_a_band_are_one_ship(tmp_path):
    sweep(tmp_path / "tug_8-10GHz.csv", 8, 10)
    sweep(tmp_path / "tug_10-12GHz.csv", 10, 12)
    cube = emdata.read(tmp_path)
    assert (ships(cube), cube.sizes["frequency"]) == (["tug"], 9)
