import gc
import pickle
import shutil
import tempfile

import dask
import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.looks import look_ids
from emdata.provenance import step_of
from tests.formats.exports import assert_right, cst_text, cst_tree, put

TABLE = "farfield (f={f:g}) [pw].txt"


@pytest.mark.parametrize(
    "pattern",
    [
        "{ship}/{pol}P/" + TABLE,
        "{pol}P/{ship}/" + TABLE,
        "{ship}_{pol}P/" + TABLE,
        "navy/{ship}/{pol}P/Export/Farfield/" + TABLE,
        "{ship}/(f = {f}), theta = (80,90,10), phi = (0,60,30), {pol}P (1) (Total) [pw].txt",
        "{ship}/{mhz:g}MHz/{pol}P.txt",
        "{ship}/{pol}P/my run f={f}.txt",
        "{ship}/{pol}P/step{mhz:g} f={f}.txt",
        "{ship}_{pol}P_{f}GHz.txt",
        "{pol}P/{ship} " + TABLE,
    ],
)
def test_folder_arrangements(tmp_path, pattern):
    ships = ["ship 2", "ship 10", "货船 [b]"]
    cube = emdata.read(cst_tree(tmp_path / "cst export", ships, pattern))
    assert cube.ship.values.tolist() == ships
    assert cube.scattering.shape == (3, 4, 6, 5)
    for ship in ships:
        assert_right(cube, ship)


def test_a_folder_called_h_is_a_ship_beside_hp_and_else_a_polarization(tmp_path):
    assert emdata.read(cst_tree(tmp_path / "a", "GH")).ship.values.tolist() == ["G", "H"]
    plain = cst_tree(tmp_path / "b", pattern="{ship}/{pol}/" + TABLE)
    assert_right(emdata.read(plain, monostatic=True), "tug")


def test_a_ship_is_named_from_inside_its_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(cst_tree(tmp_path) / "tug/HP")
    assert emdata.read(".").ship.item() == "tug"
    assert emdata.read("farfield (f=3.0?) [pw].txt").sizes["frequency"] == 4


def test_the_id_follows_content_and_labels_but_not_paths_or_order(tmp_path):
    def version(paths, **options):
        return step_of(emdata.read(paths, **options)).id

    here = cst_tree(tmp_path / "here", ["tug", "ferry"])
    there = shutil.copytree(here, tmp_path / "there")
    files = sorted(there.rglob("*.txt"), reverse=True)
    same = [here, there, files, [there / "tug", there / "ferry", there]]
    assert len({version(paths) for paths in same}) == 1
    others = [version(here, label={"tug": "small"}), version(here, frequency_unit="MHz")]
    put(files[0], cst_text("other", "V", 3.04))
    assert len({version(here), version(there), *others}) == 4


def test_a_cube_holds_the_bytes_that_were_hashed(tmp_path):
    cube = emdata.read(cst_tree(tmp_path / "export"))
    cst_tree(tmp_path / "export", model="changed")
    assert_right(cube, "tug")
    assert_right(pickle.loads(pickle.dumps(cube)), "tug")


def test_the_spool_goes_with_the_cube(tmp_path, monkeypatch):
    export = cst_tree(tmp_path / "export")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    data = emdata.read(export).scattering.data
    gc.collect()
    assert len(list(tmp_path.glob("*.spool"))) == 1
    del data
    gc.collect()
    assert not list(tmp_path.glob("*.spool"))


def test_one_ship_computes_only_that_ship(tmp_path, monkeypatch):
    from emdata.ingest.spool import Spooled

    cube = emdata.read(cst_tree(tmp_path, ["a", "b", "c"]))
    loaded, mapped = [], Spooled.mapped
    monkeypatch.setattr(Spooled, "mapped", lambda self: loaded.append(self) or mapped(self))
    assert_right(cube, "b")
    assert len(loaded) == 1


def test_blocks_and_workers_change_nothing(tmp_path, monkeypatch):
    whole = emdata.read(cst_tree(tmp_path, ["a", "b"])).compute()
    monkeypatch.setattr("emdata.cube._BLOCK_BYTES", 400)
    with dask.config.set(num_workers=1):
        cube = emdata.read(tmp_path)
    assert cube.scattering.data.npartitions == 6
    assert cube.compute().identical(whole)


def test_ships_on_nearly_one_grid_share_its_union(tmp_path):
    cst_tree(tmp_path, ["a"], angles=[(90, 350), (90, 0), (90, 20)])
    cst_tree(tmp_path, ["b"], angles=[(90, -10), (90, 360.00001), (90, 10)], incident="V")
    cube = emdata.read(tmp_path)
    assert cube.phi.values.tolist() == [0, 10, 20, 350]
    present = np.array([[1, 0, 1, 1], [1, 1, 0, 1]], bool)
    np.testing.assert_array_equal(cube.look_id, look_ids("ab", cube.theta, cube.phi) * present)
    assert_right(cube.isel(angle=present[0]), "a")
    assert_right(cube.isel(angle=present[1], polarization=[1, 3]), "b")
    assert np.isfinite(cube.scattering).sum() == 3 * 5 * (4 + 2)
    assert {"b has no HH or VH.", "a lacks 1 of the 4 angles."} <= set(step_of(cube).assumptions)


def test_ships_on_their_own_angles_are_ragged(tmp_path):
    for ship, phis in {"a": [1, 2], "b": [3, 4, 5], "c": [6]}.items():
        cst_tree(tmp_path, [ship], angles=[(90, phi) for phi in phis])
    cube = emdata.read(tmp_path)
    np.testing.assert_array_equal(cube.phi, [[1, 2, np.nan], [3, 4, 5], [6, np.nan, np.nan]])
    np.testing.assert_array_equal(cube.look_id == 0, np.isnan(cube.phi))
    for ship in "abc":
        assert_right(cube, ship)


def test_a_repeat_is_dropped_if_equal_and_another_look_if_not(tmp_path):
    cst_tree(tmp_path, angles=[(90, 0), (90, 180), (90, 360)])
    assert emdata.read(tmp_path).phi.values.tolist() == [0, 180]
    changed = cst_text(angles=[(90, 0), (90, 180)]) + cst_text("other", angles=[(90, 360)])
    put(tmp_path / "tug/VP/farfield (f=3) [pw].txt", changed)
    cube = emdata.read(tmp_path)
    assert cube.phi.values.tolist() == [0, 180, 360]
    assert len(set(cube.look_id.values.ravel())) == 3
    assert_right(cube.isel(angle=[0, 1]), "tug")
    assert_right(cube.isel(frequency=slice(1, None)), "tug")


def test_a_second_file_counts_once_if_equal_and_conflicts_if_not(tmp_path):
    copy = put(cst_tree(tmp_path) / "tug/VP/farfield (f=3.00) [pw] rerun.txt", cst_text())
    assert_right(emdata.read(tmp_path), "tug")
    put(copy, cst_text("other"))
    with pytest.raises(EmdataError, match=r"conflict: both hold tug .V at 3 GHz") as caught:
        emdata.read(tmp_path)
    assert copy.name in str(caught.value) and "(f=3) [pw].txt" in str(caught.value)


def test_sectors_in_separate_files_join(tmp_path):
    for phi in (20, 10):
        cst_tree(tmp_path, pattern=f"{{ship}}/phi={phi}/{{pol}}P/{TABLE}", angles=[(90, phi)])
    cube = emdata.read(tmp_path)
    assert cube.phi.values.tolist() == [10, 20]
    assert_right(cube, "tug")


@pytest.mark.parametrize("lost", ["a/HP/*3.02*", "a/*/*3.04*", "*/*/*3.02*"])
def test_a_missing_frequency(tmp_path, lost):
    for path in list(cst_tree(tmp_path, "ab").glob(lost)):
        path.unlink()
    with pytest.raises(EmdataError, match=r"missing: a HH has no 3\.0[24] GHz.*--allow-gaps"):
        emdata.read(tmp_path)
    cube = emdata.read(tmp_path, allow_gaps=True)
    np.testing.assert_allclose(cube.frequency, np.linspace(3e9, 3.04e9, 5))
    gap = 4 if "4" in lost else 2
    assert np.isnan(cube.scattering[0, 0, :, gap]).all()
    assert_right(cube.drop_isel(frequency=gap), "a")


@pytest.mark.parametrize("decimals", [4, 5, 6])
def test_rounded_frequencies_are_even_until_one_is_lost(tmp_path, decimals):
    rounded = np.round(3 + np.arange(30) * 0.15 / 359, decimals).tolist()
    cst_tree(tmp_path, pattern="{ship}/VP/f={f}.txt", gigahertz=rounded, incident="V")
    assert emdata.derive(emdata.read(tmp_path)).sizes["range"] == 30
    for lost in rounded[1:-1:3]:
        with pytest.raises(EmdataError, match="A frequency is missing"):
            emdata.read(tmp_path, exclude=f"f={lost}.txt")


def test_a_file_cut_between_two_cuts_is_caught_by_its_neighbours(tmp_path):
    path = cst_tree(tmp_path) / "tug/VP/farfield (f=3.01) [pw].txt"
    put(path, "".join(path.read_text().splitlines(keepends=True)[:-2]))
    with pytest.raises(EmdataError, match=r"VP.farfield \(f=3.01\) \[pw\].txt is cut short"):
        emdata.read(tmp_path)


@pytest.mark.parametrize(
    "other",
    [
        [9.0, 9.01, 9.02],
        [3.0, 3.02, 3.04],
        [3.005, 3.015, 3.025, 3.035],
        [3.02, 3.03, 3.04, 3.05, 3.06],
    ],
)
def test_frequency_grids_never_mix(tmp_path, other):
    cst_tree(cst_tree(tmp_path), ["ferry"], gigahertz=other)
    with pytest.raises(EmdataError, match="frequency grids differ") as caught:
        emdata.read(tmp_path, allow_gaps=True)
    assert "ferry" in str(caught.value) and "tug" in str(caught.value)


def test_an_uneven_sweep_is_kept_and_said_to_be(tmp_path):
    cube = emdata.read(cst_tree(tmp_path, gigahertz=[1.0, 1.37, 2.2, 5.9]))
    assert cube.frequency.values.tolist() == [1e9, 1.37e9, 2.2e9, 5.9e9]
    assert any("unevenly" in note for note in step_of(cube).assumptions)
