import io
import pickle
import struct

import h5py
import numpy as np
import pytest
import scipy.io

import emdata
from emdata import EmdataError
from emdata.formats.parsing import matfile
from tests.formats.exports import GIGAHERTZ, assert_right, cst_tree, hfss_pair, put
from tests.formats.more_exports import PHIS, matrix, saved

BAND = {"center": "3.02GHz", "bandwidth": "40MHz", "theta": 90, "phi": "0:60:30"}
BARE = {"variable": "Es", "dims": "frequency,angle", "polarization": "VV", **BAND}


def read(tmp_path, content, **options):
    return emdata.read(put(tmp_path / "tug.mat", content), **options)


@pytest.mark.parametrize("kind", ["mat4", "mat5", "mat7", "mat73", "npy", "npz", "h5"])
def test_a_bare_array_in_either_order(tmp_path, kind):
    assert_right(read(tmp_path, saved(kind, Es=matrix()), **BARE), "tug", rtol=1e-5)
    turned = read(tmp_path, saved(kind, Es=matrix().T), **{**BARE, "dims": "angle,frequency"})
    assert turned.scattering.shape == (1, 1, 3, 5)
    assert_right(turned, "tug", rtol=1e-5)


@pytest.mark.parametrize("kind", ["mat7", "mat73", "h5"])
def test_nested_fields_with_their_own_falling_axis(tmp_path, kind):
    run = {"VV": matrix()[::-1], "HH": matrix("HH")[::-1], "freq_GHz": GIGAHERTZ[::-1]}
    content = saved(kind, out={"run": run | {"azimuth": PHIS, "elevation": 0}})
    cube = read(tmp_path, content)
    assert cube.scattering.shape == (1, 2, 3, 5)
    assert_right(cube, "tug", rtol=1e-5)
    assert read(tmp_path, content, variable="out.run.HH").polarization.item() == "HH"


def test_ships_and_channels_along_axes(tmp_path):
    values = np.array([[matrix(c, ship) for ship in ("b", "a")] for c in ("VV", "HV")])
    content = saved("npz", re=values.real, im=values.imag, names=["b", "a"])
    options = {**BAND, "variable": "re,im", "dims": "polarization,ship,frequency,phi"}
    cube = read(tmp_path, content, **options, polarization="VV,HV", map={"ship": "names"})
    assert_right(cube, "a", rtol=1e-5)
    assert_right(cube, "b", rtol=1e-5)


@pytest.mark.parametrize(
    ("lacking", "message"),
    [("dims", "--dims"), ("bandwidth", "--bandwidth"), ("polarization", "--polarization")],
)
def test_nothing_is_guessed(tmp_path, lacking, message):
    with pytest.raises(EmdataError, match=f"(?s){message}.*emdata.toml.*\n +{lacking} = "):
        read(tmp_path, saved("mat5", Es=matrix()), **{**BARE, lacking: None})


def test_mistaken_options(tmp_path):
    content = saved("mat5", Es=matrix(), rcs=abs(matrix()))
    for options, message in [
        ({"dims": "angle,frequency"}, "--phi has 3 values, but the file has 5"),
        ({"variable": "E"}, "Its variables are Es, rcs"),
        ({"dims": "frequency"}, r"shape \(5, 3\)"),
        ({"variable": "rcs"}, "dB or linear"),
    ]:
        with pytest.raises(EmdataError, match=message):
            read(tmp_path, content, **BARE | options)


def test_th_and_phi_are_not_guessed_outside_afrls_layout(tmp_path):
    content = saved("mat5", Es=matrix(), th=PHIS, phi=[0, 0, 0])
    options = BARE | {"theta": None, "phi": None}
    with pytest.raises(EmdataError, match="--map theta=th"):
        read(tmp_path, content, **options)
    cube = read(tmp_path, content, **options, map={"azimuth": "th", "elevation": "phi"})
    assert_right(cube, "tug", rtol=1e-5)


def test_afrl_needs_no_option_and_its_single_precision_gives_right_profiles(tmp_path):
    hertz, metres = 9.288e9 + 1.4713e6 * np.arange(64), 299_792_458 / (2 * 1.4713e6) * 5 / 64
    fp = np.exp(-4j * np.pi * hertz[:, None] * metres / 299_792_458) * [1, 2]
    data = {"fp": fp, "freq": hertz.astype("f4"), "th": [0.1, 0.2], "phi": [45.5] * 2, "r0": [1, 1]}
    cube = emdata.derive(emdata.read(put(tmp_path / "pass1_HH.mat", saved("mat7", data=data))))
    assert (cube.phi.values.tolist(), cube.theta.values.tolist()) == ([0.1, 0.2], [44.5, 44.5])
    assert cube.attrs["calibration"] == "uncalibrated"
    np.testing.assert_allclose(cube.hrrp[0, 0, :, 32 + 5], [1, 2], rtol=1e-4)
    assert cube.range[32 + 5] == pytest.approx(metres, rel=1e-5)


def test_mat_files_parse_as_scipy_parses_them():
    cells = np.array([np.arange(6, dtype="i2").reshape(2, 3), "船 a"], object)
    structs = np.array([(1.5,), (2.5,)], [("x", object)])
    content = saved("mat7", c=cells, s=structs, z=np.ones((2, 3, 4), "c8") * 1j, t=["ab ", "cde"])
    ours, theirs = matfile.arrays(content), scipy.io.loadmat(io.BytesIO(content))
    np.testing.assert_array_equal(ours["c{1}"], theirs["c"][0, 0])
    np.testing.assert_array_equal(ours["z"], theirs["z"], strict=True)
    assert (ours["c{2}"].item(), ours["s(2).x"].item()) == ("船 a", 2.5)
    assert ours["t"].tolist() == ["ab", "cde"]


@pytest.mark.parametrize("suffix", ["mat", "npz", "v73.mat"])
def test_exports_read_back(tmp_path, suffix, monkeypatch):
    if suffix == "v73.mat":
        monkeypatch.setattr("emdata.exporting.matlab.LARGEST_VERSION_5", 0)
    cube = emdata.read(cst_tree(tmp_path / "in", ["tug", "货船"]), label={"tug": "small"})
    emdata.export(cube, tmp_path / f"out.{suffix}")
    assert emdata.read(tmp_path / f"out.{suffix}").equals(cube)


@pytest.mark.parametrize("kind", ["npy", "npz"])
def test_objects_are_never_unpickled(tmp_path, kind, monkeypatch):
    content = saved(kind, Es=matrix().astype(object))
    monkeypatch.delattr(pickle, "load")
    with pytest.raises(EmdataError, match="pickled objects"):
        read(tmp_path, content, **BARE)


@pytest.mark.parametrize("way", ["link", "virtual", "raw"])
@pytest.mark.parametrize("home", ["arrays", "hfss", "netcdf"])
def test_hdf5_never_reads_another_file(tmp_path, way, home):
    other, path = put(tmp_path / "other.h5", saved("h5", Es=matrix())), tmp_path / "in/tug.h5"
    path.parent.mkdir()
    if home == "hfss":
        path = hfss_pair(path.parent)[1]
    with h5py.File(path, "a") as file:
        if home == "netcdf":
            file.attrs["emdata_format"] = 1
        if way == "link":
            file["Es"] = h5py.ExternalLink(str(other), "Es")
        elif way == "raw":
            file.create_dataset("Es", (5, 3), "c16", external=[(str(other), 0, 240)])
        else:
            layout = h5py.VirtualLayout((5, 3), "c16")
            layout[:] = h5py.VirtualSource(str(other), "Es", (5, 3))
            file.create_virtual_dataset("Es", layout)
    with pytest.raises(EmdataError, match="refers to another file"):
        emdata.read(path, **BARE)


def _vast_hdf5():
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        file.create_dataset("Es", (10**4, 10**4), "c16", chunks=(9, 9))
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        _vast_hdf5(),
        saved("npy", Es=matrix()).replace(b"(5, 3), }" + b" " * 12, b"(5000000000000, 3), }"),
        saved("mat5", Es=matrix()).replace(struct.pack("<ii", 5, 3), b"\xff\xff\xff\x7f" * 2),
        saved("mat5", Es=matrix()).replace(struct.pack("<ii", 9, 120), b"\t\0\0\0\xff\xff\xff\xff"),
        saved("mat4", Es=matrix()).replace(struct.pack("<ii", 5, 3), b"\xff\xff\xff\x7f" * 2),
    ],
    ids=["hdf5", "npy", "mat shape", "mat bytes", "mat4"],
)
def test_an_absurd_size_is_refused(tmp_path, content):
    with pytest.raises(EmdataError, match=r"claims|damaged"):
        read(tmp_path, content, **BARE)
