"""A damaged file gives an EmdataError or right numbers: never a traceback or wrong numbers.

A digit that becomes another digit is left out, since no reader can tell that from data.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emdata
from emdata import EmdataError
from tests.formats.exports import assert_right, cst_tree, feko_text, hfss_pair, put


def _cst(folder):
    return cst_tree(folder, incident="V") / "tug/VP/farfield (f=3.02) [pw].txt", {}


def _feko(folder):
    return put(folder / "a.ffe", feko_text()), {"polarization": "V", "ship": "tug"}


def _hfss_json(folder):
    return hfss_pair(folder)[0], {"ship": "tug"}


def _hfss_table(folder):
    return hfss_pair(folder)[1], {}


def _netcdf(folder):
    cube = emdata.read(cst_tree(folder.with_name(folder.name + "-tables")))
    cube.to_netcdf(folder / "cube.nc", auto_complex=True)
    return folder / "cube.nc", {}


def _export(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    path, options = request.param(folder)
    intact = path.read_bytes()

    def check(damage):
        path.write_bytes(damage(intact))
        try:
            cube = emdata.read(folder, **options)
        except EmdataError as error:
            assert str(folder) in str(error)
        else:
            assert np.isfinite(cube.scattering.values).all()
            assert_right(cube, "tug")

    return check


fixture = pytest.fixture(scope="module", params=[_cst, _feko, _hfss_json, _hfss_table, _netcdf])
check_any = fixture(_export)
check_text = pytest.fixture(scope="module", params=[_cst, _feko, _hfss_json])(_export)
PLACES = st.integers(0, 9972).map(lambda n: n * 6133 % 9973 / 9973)


@given(PLACES)
def test_truncated(check_any, place):
    check_any(lambda data: data[: int(place * len(data))])


@given(PLACES, st.sampled_from([b"\0", b"x", b"\xff", b"*"]), st.integers(1, 300))
def test_overwritten(check_text, place, byte, length):
    def damage(data):
        at = int(place * len(data))
        return data[:at] + byte * length + data[at + length :]

    check_text(damage)
