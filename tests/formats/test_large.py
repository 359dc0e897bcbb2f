"""The shortcuts that large files take give what the general paths give."""

import tracemalloc

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.formats.base import File, sweep_from_rows
from tests.formats.exports import put
from tests.formats.more_exports import saved

BAND = {"center": "3GHz", "bandwidth": "40MHz", "polarization": "VV", "theta": 90}
ARRAY = {"variable": "Es", "dims": "frequency,angle", **BAND}


def echoes(*shape):
    return np.random.default_rng(0).normal(size=(*shape, 2)) @ [1, 1j]


@pytest.fixture
def small_slabs(monkeypatch):
    monkeypatch.setattr("emdata.ingest.spool._SLAB_BYTES", 1 << 14)


@pytest.mark.parametrize("phis", [[0], [np.nan], [0, 10, 20], [20, 0, 10], [360, 10, 0]])
@pytest.mark.parametrize("indexing", ["ij", "xy"])
def test_a_whole_grid_equals_its_shuffled_rows(tmp_path, phis, indexing):
    file = File(put(tmp_path / "tug.csv", b""))
    hertz, phi = (each.ravel() for each in np.meshgrid([1e9, 2e9, 3e9], phis, indexing=indexing))
    rows = hertz, np.full(phi.size, 90.0), phi.astype(float), echoes(phi.size)

    def sweep(order):
        *where, values = (column[order] for column in rows)
        return sweep_from_rows(file, *where, {"VV": values, "HV": 2 * values})

    nested, shuffled = sweep(slice(None)), sweep(np.roll(np.arange(phi.size), 1))
    for name in ("axis", "theta", "phi", "values"):
        np.testing.assert_array_equal(getattr(nested, name), getattr(shuffled, name))


@pytest.mark.parametrize("kind", ["mat73", "npy", "h5"])
@pytest.mark.parametrize("dtype", ["<c8", ">c16"])
def test_a_large_array_keeps_its_values(tmp_path, small_slabs, kind, dtype):
    values = echoes(250, 300).astype(dtype)
    cube = emdata.read(put(tmp_path / "tug.mat", saved(kind, Es=values)), **ARRAY, phi="0:299:1")
    np.testing.assert_array_equal(cube.scattering[0, 0], values.T.astype(np.complex64))


def test_a_conflict_in_a_later_slab_is_named(tmp_path, small_slabs):
    values = echoes(41, 300)
    put(tmp_path / "a.npy", saved("npy", Es=values))
    values[-1, 7] = 5
    put(tmp_path / "b.npy", saved("npy", Es=values))
    with pytest.raises(EmdataError, match=r"3\.02 GHz, θ = 90°, φ = 7°"):
        emdata.read(tmp_path, **ARRAY, phi="0:299:1", ship="tug")


@pytest.mark.parametrize("kind", ["npy", "h5"])
def test_an_array_is_held_once(tmp_path, small_slabs, kind):
    path = put(tmp_path / "tug.mat", saved(kind, Es=echoes(5000, 300).astype(np.complex64)))
    emdata.read(path, **ARRAY, phi="0:299:1")  # loads the libraries
    tracemalloc.start()
    try:
        emdata.read(path, **ARRAY, phi="0:299:1")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.3 * path.stat().st_size
