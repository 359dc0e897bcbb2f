import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import emdata
from emdata import DamagedDataError
from emdata.store.shards import reader_of
from emdata.store.zarr_cube import read_cube
from tests.cubes import random_cube


def commit_in_small_shards(folder):
    """Several shards to a ship and chunks to a shard, and a last one that is part empty."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("emdata.cube._BLOCK_BYTES", 20_000)
        patch.setattr("emdata.store.shards._CHUNK_BYTES", 1_000)
        cube = emdata.split(
            emdata.augment(random_cube(phi=range(-100, 101), points=12), scr=[3, 9])
        )
        return cube.compute(), emdata.Store(folder).commit(cube)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return commit_in_small_shards(tmp_path_factory.mktemp("store"))


def test_xarray_alone_reads_what_was_stored(stored):
    cube, version = stored
    plain = xr.open_zarr(version.path).compute()
    assert set(plain.coords) == set(cube.coords)
    assert plain.attrs["emdata_format"] == 1
    for name, var in cube.variables.items():
        np.testing.assert_array_equal(plain[name].values.tolist(), var.values.tolist())
        assert {"units", "long_name"} <= set(plain[name].attrs)
        assert var.dtype.kind == "O" or plain[name].dtype == var.dtype
    xr.testing.assert_identical(version.open().compute(), cube)


def test_any_slice_reads_as_numpy_slices(stored):
    cube, version = stored
    sweeps = read_cube(version.path, version.manifest["files"]).scattering.data
    assert sweeps.numblocks[3] > 1

    @given(st.tuples(*(st.slices(n) | st.integers(-n, n - 1) for n in sweeps.shape)))
    def check(key):
        np.testing.assert_array_equal(
            reader_of(sweeps)[key], cube.scattering.values[key], strict=True
        )

    check()


@pytest.mark.parametrize(
    "file", ["scattering/c/0/1/0/0/0", "features/c/1/2/0/1/0", "phi/c/0", "zarr.json"]
)
@pytest.mark.parametrize("harm", ["lost", "cut", "first bit", "last bit"])
def test_damage_is_an_error_and_never_data(tmp_path, file, harm):
    _, version = commit_in_small_shards(tmp_path)
    path = version.path / file
    data = bytearray(path.read_bytes())
    data[{"first bit": 0, "last bit": -1}.get(harm, 1)] ^= 1
    path.write_bytes(data[:-9] if harm == "cut" else data)
    if harm == "lost":
        path.unlink()
    with pytest.raises(DamagedDataError, match=file.split("/")[0]):
        version.open().compute()
