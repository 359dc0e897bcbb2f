"""A damaged file gives an EmdataError or right numbers: never a traceback or wrong numbers.

A digit that becomes another digit is left out, since no reader can tell that from data.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import emdata
from emdata import EmdataError
from tests.formats import more_exports as more
from tests.formats.exports import assert_right, cst_tree, expected, feko_text, hfss_pair, put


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


def _one_file(name, content, **options):
    def write(folder):
        return put(folder / name, content), options

    write.__name__ = name
    return write


def _layout(folder):
    put(folder / "tug.dat", more.table_text(None))
    lines = 'columns = "frequency,theta,phi,VV.re,VV.im"\nfrequency_unit = "GHz"\n'
    return put(folder / "emdata.toml", lines), {}


ARRAYS = {"VV": more.matrix(), "freq_GHz": (3, 3.01, 3.02, 3.03, 3.04), "phi": more.PHIS}
PARTS = more.curves_text("[Real Part]", "[Imaginary Part]")
TEXTS = [
    _cst,
    _feko,
    _hfss_json,
    _layout,
    _one_file("tug.csv", more.table_text(), ship="tug"),
    _one_file("wide.csv", more.wide_report(), polarization="V", ship="tug"),
    _one_file("tug.ffs", more.source_text(), polarization="V", theta=90, phi=30),
    _one_file("tug.txt", PARTS, map={"phi": "aspect"}, theta=90),
    _one_file("tug.out", more.listing_text(), ship="tug"),
    _one_file("tug.dat", more.openrcs_text()),
    _one_file("tug_az30_el0_VV.s1p", more.touchstone_text()),
]
# Compression brings a checksum. Without one, a damaged value is still a value.
CHECKED = [
    _one_file(f"tug.{kind}", more.saved(kind, **ARRAYS), theta=90, phi=more.PHIS)
    for kind in ("mat7", "npz")
]
BINARIES = [_hfss_table, _netcdf, *CHECKED]
BINARIES += [
    _one_file(f"{kind}.mat", more.saved(kind, **ARRAYS), theta=90, phi=more.PHIS, ship="tug")
    for kind in ("mat4", "mat5", "mat73", "h5")
]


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
            if "rcs" in cube:
                right = 20 * np.log10(abs(expected(cube, "tug")))
                np.testing.assert_allclose(cube.rcs[0], right, rtol=1e-5)
            else:
                assert np.isfinite(cube.scattering.values).all()
                assert_right(cube, "tug")

    return check


fixture = pytest.fixture(scope="module", params=TEXTS + BINARIES)
check_any = fixture(_export)
check_text = pytest.fixture(scope="module", params=TEXTS + CHECKED)(_export)
PLACES = st.integers(0, 9972).map(lambda n: n * 6133 % 9973 / 9973)


@settings(max_examples=25)
@given(PLACES)
def test_truncated(check_any, place):
    check_any(lambda data: data[: int(place * len(data))])


@settings(max_examples=25)
@given(PLACES, st.sampled_from([b"\0", b"x", b"\xff", b"*"]), st.integers(1, 300))
def test_overwritten(check_text, place, byte, length):
    def damage(data):
        at = int(place * len(data))
        return data[:at] + byte * length + data[at + length :]

    check_text(damage)


@pytest.mark.parametrize("kind", ["mat4", "mat5", "npy"])
def test_any_byte_of_a_plain_container(tmp_path, kind):
    """With no checksum, a changed value is still a value. A changed header must not crash."""
    intact, random = more.saved(kind, Es=more.matrix()), np.random.default_rng(0)
    options = {"dims": "frequency,angle", "center": "3GHz", "bandwidth": "1GHz"}
    refused = 0
    for _ in range(100):
        data = bytearray(intact)
        data[random.integers(len(data) - 200)] = random.choice([0, 1, 127, 255])
        try:
            cube = emdata.read(put(tmp_path / "tug_VV.mat", bytes(data)), **options)
        except EmdataError as error:
            refused += "tug_VV.mat" in str(error)
        else:
            assert cube.scattering.size <= 15
    assert refused
