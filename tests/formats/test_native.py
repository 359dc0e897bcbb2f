import pytest
import xarray as xr

import emdata
from emdata import EmdataError
from tests.formats.exports import assert_right, cst_tree


@pytest.fixture
def cube(tmp_path):
    return emdata.read(cst_tree(tmp_path / "export", ["tug", "货船"]), label={"tug": "small"})


def save(cube, path):
    if path.suffix == ".nc":
        cube.to_netcdf(path, auto_complex=True)
    else:
        cube.to_zarr(path, consolidated=False)
    return path


@pytest.mark.parametrize("name", ["cube.nc", "cube.zarr"])
def test_everything_survives(tmp_path, cube, name):
    full = emdata.split(emdata.augment(cube, scr=[5, 10]), by="random")
    xr.testing.assert_identical(emdata.read(save(full, tmp_path / name)).compute(), full.compute())


def test_a_stored_version_reads_as_it_opens(cube):
    version = emdata.Store().commit(emdata.split(emdata.derive(cube), by="random"), name="a")
    xr.testing.assert_identical(emdata.read(version.path).compute(), emdata.open("a").compute())


def test_cubes_and_exports_join(tmp_path, cube):
    paths = [save(cube.sel(ship=["tug"]), tmp_path / "a.nc"), cst_tree(tmp_path / "new", ["ferry"])]
    joined = emdata.read(paths)
    assert joined.label.values.tolist() == ["ferry", "small"]
    assert_right(joined, "tug")
    assert_right(joined, "ferry")
    with pytest.raises(EmdataError, match="both hold the ship tug"):
        emdata.read([paths[0], tmp_path / "export"])


def test_a_lost_or_damaged_chunk(tmp_path, cube):
    path = save(cube, tmp_path / "cube.zarr")
    chunk = path / "scattering/c/1/0/0/0"
    chunk.write_bytes(chunk.read_bytes()[:-9])
    with pytest.raises(EmdataError, match=r"cube\.zarr: is cut short or damaged"):
        emdata.read(path)
    chunk.unlink()
    with pytest.raises(EmdataError, match="lost a chunk"):
        emdata.read(path)


def test_a_stored_version_that_lost_a_shard(cube):
    path = emdata.Store().commit(cube).path
    (path / "scattering/c/1/0/0/0").unlink()
    with pytest.raises(EmdataError, match="lost a chunk"):
        emdata.read(path)


@pytest.mark.parametrize("name", ["other.nc", "other.zarr"])
def test_another_schema(tmp_path, name):
    with pytest.raises(EmdataError, match=r"other\..*schema"):
        emdata.read(save(xr.Dataset({"wind": ("x", [1.0, 2.0])}), tmp_path / name))
