import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.provenance import step_of
from tests.formats.exports import assert_right, hfss_pair


def test_either_file_of_a_pair_leads_to_both(tmp_path):
    pair = hfss_pair(tmp_path, channel="HV")
    cubes = [emdata.read(path) for path in (*pair, tmp_path)]
    assert len({step_of(cube).id for cube in cubes}) == 1
    assert len(step_of(cubes[2]).sources) == 2
    assert cubes[0].polarization.item() == "HV"
    assert_right(cubes[0], "tug", rtol=1e-6)


def test_a_table_alone_needs_its_unit(tmp_path):
    metadata, table = hfss_pair(tmp_path)
    metadata.unlink()
    with pytest.raises(EmdataError, match="--frequency-unit"):
        emdata.read(table)
    assert_right(emdata.read(table, frequency_unit="MHz", ship="tug"), "tug")


def test_metadata_alone_is_refused(tmp_path):
    hfss_pair(tmp_path)[1].unlink()
    with pytest.raises(EmdataError, match="not beside it"):
        emdata.read(tmp_path)


def test_a_name_that_contradicts_the_column(tmp_path):
    hfss_pair(tmp_path, channel="HV", column="VH")
    with pytest.raises(EmdataError, match="disagree: VH, HV"):
        emdata.read(tmp_path)


def test_attributes_are_not_unpickled(tmp_path):
    hfss_pair(tmp_path, column="VV\n0cno_such_module\nname\n(tR")
    assert_right(emdata.read(tmp_path), "tug")


def test_the_real_spheres_peak_at_their_faces(reference_data):
    cube = emdata.read(reference_data / "samples/hfss/*Spheres_Range.json")
    assert cube.polarization.values.tolist() == ["HH", "HV", "VH", "VV"]
    listed = cube.scattering.sel(frequency=9.460373576e9, method="nearest").values.ravel()
    np.testing.assert_allclose(listed[1], -0.000454820286 - 0.000743932861j, rtol=1e-6)
    sweep = cube.scattering.sel(polarization="VV").values.ravel()
    profile = abs(np.fft.ifft(sweep * np.hamming(201), 8192))
    metres = np.fft.fftfreq(8192, 2 * np.diff(cube.frequency).mean() / 299_792_458)
    peaks = [metres[np.argmax(profile * side)] for side in (metres > -2, metres < -2)]
    np.testing.assert_allclose(peaks, [-0.30, -3.20], atol=0.01)
