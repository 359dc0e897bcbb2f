import csv
import json

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from scipy.io import loadmat, matlab

import emdata
from emdata import EmdataError
from emdata.provenance import step_of
from tests.cubes import random_cube, watched
from tests.curation.fleets import awkward_cubes

AWKWARD = awkward_cubes()
NAMES = ["=HYPERLINK(1)", 'a, "b"', "驱逐舰"]


@pytest.fixture
def cube(monkeypatch):
    """Draws, a split, odd names, and several blocks to a ship."""
    monkeypatch.setattr("emdata.cube._BLOCK_BYTES", 8000)
    clean = random_cube(ship=NAMES, label=["@x", "军舰", "军舰"], points=20)
    cube = emdata.split(emdata.augment(clean, scr=[5, 10]))
    assert cube["scattering"].data.numblocks[3] > 1
    return cube


def check_provenance(text, cube):
    record = json.loads(str(text))
    assert record["id"] == step_of(cube).id
    assert [step["step"] for step in record["lineage"]] == ["split", "augment", "external"]
    assert record["labels"]["驱逐舰"] == "军舰"


@pytest.mark.parametrize("kind", AWKWARD)
def test_netcdf_round_trips_every_kind_of_cube(tmp_path, kind):
    emdata.export(AWKWARD[kind], tmp_path / "a.nc")
    back = emdata.read(tmp_path / "a.nc")
    xr.testing.assert_identical(back.compute(), AWKWARD[kind].compute())
    assert {n: v.dtype for n, v in back.variables.items()} == {
        n: v.dtype for n, v in AWKWARD[kind].variables.items()
    }


def test_netcdf_that_another_tool_compressed_is_read(tmp_path, cube):
    emdata.export(cube, tmp_path / "a.nc")
    with xr.open_dataset(tmp_path / "a.nc") as plain:
        plain.to_netcdf(tmp_path / "b.nc", encoding={"scattering": {"zlib": True}})
    xr.testing.assert_identical(emdata.read(tmp_path / "b.nc").compute(), cube.compute())


def test_netcdf_opens_without_a_complex_type(tmp_path, cube):
    emdata.export(cube, tmp_path / "a.nc")
    with netCDF4.Dataset(tmp_path / "a.nc") as file:
        assert not file.cmptypes
        assert file["scattering"].dimensions == (*cube["scattering"].dims, "complex")
        parts = file["scattering"][:]
        np.testing.assert_array_equal(parts[..., 0] + 1j * parts[..., 1], cube["scattering"])
        assert file["ship"][:].tolist() == NAMES
        check_provenance(file.emdata_provenance, cube)
    with xr.open_dataset(tmp_path / "a.nc") as plain:
        assert plain.coords["look_id"].equals(cube["look_id"])


def test_npz_holds_every_array(tmp_path, cube):
    emdata.export(cube, tmp_path / "a.npz")
    with np.load(tmp_path / "a.npz", allow_pickle=False) as archive:
        for name, variable in cube.variables.items():
            np.testing.assert_array_equal(archive[name], variable.values)
        metadata = json.loads(str(archive["metadata"]))["variables"]
        assert metadata["hrrp"]["dims"] == list(cube["hrrp"].dims)
        check_provenance(archive["provenance"], cube)
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]


def test_matlab_version_5(tmp_path, cube):
    emdata.export(cube, tmp_path / "a.mat")
    file = loadmat(tmp_path / "a.mat", simplify_cells=True)
    for name, variable in cube.variables.items():
        np.testing.assert_array_equal(file[name], variable.values)
    check_provenance(file["provenance"], cube)


def test_a_large_cube_is_matlab_version_7_3(tmp_path, cube, monkeypatch):
    monkeypatch.setattr("emdata.exporting.matlab.LARGEST_VERSION_5", 1000)
    emdata.export(cube, tmp_path / "a.mat")
    assert matlab.matfile_version(tmp_path / "a.mat") == (2, 0)
    with h5py.File(tmp_path / "a.mat") as file:
        parts = file["scattering"][:].T
        np.testing.assert_array_equal(parts["real"] + 1j * parts["imag"], cube["scattering"])
        for name in ("hrrp", "look_id", "split"):
            np.testing.assert_array_equal(file[name][:].T, cube[name])
        assert [file[ref][:].tobytes().decode("utf-16-le") for ref in file["ship"][0]] == NAMES
        classes = [file[name].attrs["MATLAB_class"] for name in ("scattering", "ship", "split")]
        assert classes == [b"single", b"cell", b"int8"]
        check_provenance(file["provenance"][:].tobytes().decode("utf-16-le"), cube)


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_has_exact_values_and_no_formula(tmp_path, cube):
    table, beside = emdata.export(cube, tmp_path / "a.csv")
    rows, held = read_csv(table), cube.compute()
    assert len(rows) == 2 * 3 * 2 * 36
    assert {row["ship"] for row in rows} == {"'=HYPERLINK(1)", *NAMES[1:]}
    assert {row["label"] for row in rows} == {"'@x", "军舰"}
    for row in rows[::37]:
        sample = held.sel(ship=row["ship"].lstrip("'"), polarization=row["polarization"])
        sample = sample.isel(
            angle=int(float(row["phi_deg"])) // 10, draw=int(row["scr_db"] != "5.0")
        )
        parts = [np.float32(row[f"scattering_{part}_3002000000Hz"]) for part in ("re", "im")]
        assert complex(*parts) == sample["scattering"][2]
        assert np.float32(row["hrrp_0m"]) == sample["hrrp"][10]
        assert int(row["look_id"]) == sample["look_id"].item()
        assert row["split"] == ["train", "validation", "test", "unused"][sample["split"].item()]
    check_provenance(beside.read_text(), cube)


@pytest.mark.parametrize("kind", ["ragged", "rcs", "one look", "one frequency"])
def test_other_kinds_of_cube_go_into_every_file(tmp_path, kind):
    cube = AWKWARD[kind]
    main = next(iter(cube.data_vars))
    for suffix in ("npz", "mat", "csv"):
        emdata.export(cube, tmp_path / f"a.{suffix}")
    with np.load(tmp_path / "a.npz") as archive:
        np.testing.assert_array_equal(archive[main], cube[main])
    np.testing.assert_array_equal(loadmat(tmp_path / "a.mat")[main], cube[main])
    assert len(read_csv(tmp_path / "a.csv")) == cube[main][..., 0].notnull().sum()


def test_cst_tables_are_read_back_one_draw_at_a_time(tmp_path):
    channels = ["HH", "HV", "VH", "VV"]
    cube = emdata.augment(random_cube(2, channels, points=3), snr=[10, 20])
    emdata.export(cube, tmp_path / "draws", "cst")
    back = emdata.read(tmp_path / "draws" / "snr20_copy0")
    np.testing.assert_allclose(back["scattering"], cube["scattering"][1], rtol=1e-4)
    emdata.export(cube.isel(draw=[0]), tmp_path / "draws", "cst", overwrite=True)
    back = emdata.read(tmp_path / "draws")
    np.testing.assert_allclose(back["scattering"], cube["scattering"][0], rtol=1e-4)


def test_overwriting_tables_spares_what_the_user_put_beside_them(tmp_path):
    cube, out = random_cube(points=2), tmp_path / "tables"
    emdata.export(cube, out, "cst")
    notes = next(out.glob("*/*P")) / "notes.txt"
    notes.write_text("mine")
    with pytest.raises(EmdataError, match=r"notes\.txt is no part of an earlier export"):
        emdata.export(cube, out, "cst", overwrite=True)
    assert notes.read_text() == "mine"


def test_variables_are_chosen_and_derived(tmp_path):
    cube = random_cube()
    emdata.export(cube, tmp_path / "a.npz", variables=["rcs", "features"])
    with np.load(tmp_path / "a.npz") as archive:
        assert not {"scattering", "hrrp", "range"} & set(archive)
        assert archive["features"].shape == (3, 2, 36, 16)
        np.testing.assert_allclose(
            archive["rcs"], 20 * np.log10(abs(cube["scattering"])), atol=1e-4
        )


def test_each_block_is_computed_once(tmp_path):
    cube, seen = watched(random_cube())
    cube = emdata.derive(cube)
    assert step_of(cube).id  # hashing a cube that was made in Python reads it
    seen.clear()
    emdata.export(cube, tmp_path / "a.npz")
    assert sorted(seen) == [0, 1, 2]


def test_nothing_of_the_users_is_lost(tmp_path):
    cube, mine = random_cube(points=2), tmp_path / "a.csv.json"
    mine.write_text("mine")
    with pytest.raises(EmdataError, match="--overwrite"):
        emdata.export(cube, tmp_path / "a.csv")
    with pytest.raises(EmdataError, match="not an earlier export"):
        emdata.export(cube, tmp_path, "cst", overwrite=True)
    with pytest.raises(EmdataError, match="need `scattering`"):
        emdata.export(AWKWARD["rcs"], tmp_path / "new" / "tables", "cst")
    assert list(tmp_path.iterdir()) == [mine]
    assert mine.read_text() == "mine"


def test_a_failed_export_leaves_the_old_file(tmp_path):
    version = emdata.Store().commit(random_cube())
    cube, out = version.open(), tmp_path / "out" / "a.nc"
    emdata.export(cube, out)
    before = out.read_bytes()
    next((version.path / "scattering/c/2").rglob("0/0/0")).unlink()
    with pytest.raises(emdata.DamagedDataError):
        emdata.export(cube, out, overwrite=True)
    assert list(out.parent.iterdir()) == [out]
    assert out.read_bytes() == before
