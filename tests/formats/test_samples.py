"""Every third-party sample imports with the values that EXPECTED.tsv lists, or is refused."""

import csv
import math
import re

import numpy as np
import pytest
import scipy.io

import emdata
from emdata import EmdataError

ROOT = math.sqrt(4 * math.pi)
BARE = {"polarization": "VV", "theta": 90, "center": "4GHz", "bandwidth": "58.125MHz"}
# What the files do not say, by the start of their names.
OPTIONS = {
    "feko/4-": {"polarization": "V"},
    "generic/rcs_2d": {"polarization": "VV"},
    "matlab/1-": {
        **BARE, "polarization": None, "variable": "HV=data{6},VV=data{7}", "phi": "0,45,90",
        "dims": "frequency,angle", "center": "9.4GHz", "bandwidth": "200MHz",
    },
    "matlab/Es_range": {
        **BARE, "variable": "E", "dims": "frequency", "phi": 0, "center": "3.9990625GHz",
    },
    "matlab/Esairbus": {**BARE, "variable": "Es", "dims": "frequency,angle", "phi": "0:63:1"},
}  # fmt: skip
REASONS = {
    "antenna": "antenna pattern",
    "bistatic": "bistatic",
    "probe": "probe.*bistatic",
    "S-parameters|unit-cell": "S-parameters",
}
NUMBER = r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?"


@pytest.fixture(scope="module")
def listed(reference_data):
    with (reference_data / "samples/EXPECTED.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [(reference_data / "samples" / row["file"], row) for row in rows]


def test_what_is_not_monostatic_scattering_is_refused_as_what_it_is(listed):
    refused = [pair for pair in listed if pair[1]["monostatic_scattering"].startswith("no")]
    assert len(refused) >= 18
    for path, row in refused:
        why = next(v for k, v in REASONS.items() if re.search(k, row["monostatic_scattering"]))
        with pytest.raises(EmdataError, match=f"{re.escape(path.name)}.*{why}"):
            emdata.read(path, polarization="VV")


def spot(cube, text):
    """The cube's value at a spot of EXPECTED.tsv, and the listed one in the cube's terms."""
    values = cube[next(iter(cube.data_vars))][0]
    co_polar = next(c for c in cube.polarization.values[::-1] if c[0] == c[1] or len(values) == 1)
    if found := re.match(r"(\S+)\[(\d+)(?:, (\d+))?\] \(0-based\)=(\S+)", text):
        channel = "HV" if found[1] == "data{6}" else co_polar
        return values.sel(polarization=channel)[int(found[3] or 0), int(found[2])], complex(
            found[4]
        )
    fields = {key.strip().lower(): value for key, value in re.findall(r"([^=;]+)=([^;]+)", text)}

    def number(*keys):
        return next((float(re.match(NUMBER, fields[k])[0]) for k in keys if k in fields), None)

    theta, phi = number("theta", "iwavetheta"), number("phi", "iwavephi")
    (look,) = np.flatnonzero(np.hypot(cube.theta - theta, cube.phi - phi) < 1e-6)
    hertz = number("f", "f[hz]") or (number("freq") or 0) * 1e9
    got = values.sel(polarization=co_polar)[look].sel(frequency=hertz, method="nearest")
    if "value" in fields:
        return got, complex(fields["value"])
    if "etheta" in fields:  # Feko's wave points along −θ
        size, degrees = map(float, re.findall(NUMBER, fields["etheta"]))
        return got, -ROOT * size * np.exp(1j * np.radians(degrees))
    if "re(etheta)" in fields:
        return got, -ROOT * complex(number("re(etheta)"), number("im(etheta)"))
    return got, number("rcs theta", "rcs[dbsm]", "rcs(dbsm)")


def test_the_rest_imports_with_the_listed_grids_and_values(listed):
    imported = [pair for pair in listed if pair[1]["monostatic_scattering"].startswith("yes")]
    assert len(imported) >= 20
    for path, row in imported:
        options = next((v for k, v in OPTIONS.items() if row["file"].startswith(k)), {})
        cube = emdata.read(path, **options)
        if path.suffix == ".json":
            table = path.with_name(row["spot_1"].partition("=")[2])
            assert cube.equals(emdata.read(table))
            continue
        assert cube.sizes["frequency"] == int(row["n_frequencies"]), path
        assert ("scattering" in cube) == (row["has_phase"] == "yes"), path
        looks = math.prod(int(row[key].split()[0]) for key in ("n_theta", "n_phi"))
        assert cube.sizes["angle"] == looks - (path.name == "F16_PEC.dat"), path  # θ = 360° is 0°
        if band := re.search(r"([\d.e+]+)\.\.([\d.e+]+)", row["frequency_range_hz"]):
            np.testing.assert_allclose(
                cube.frequency[[0, -1]], np.array(band.groups(), float), 1e-8
            )
        for text in (row["spot_1"], row["spot_2"]):
            got, expected = spot(cube, text)
            assert got.values == pytest.approx(expected, rel=1e-5), (path, text)


def test_gotcha(reference_data):
    paths = sorted((reference_data / "datasets/gotcha").glob("*.mat"))
    cube = emdata.derive(emdata.read(paths[0].parent), window="rectangular")
    data = [scipy.io.loadmat(path, simplify_cells=True)["data"] for path in paths]
    sweeps = np.hstack([each["fp"] for each in data]).T
    np.testing.assert_array_equal(cube.scattering[0, 0], sweeps)
    np.testing.assert_allclose(90 - cube.theta, np.hstack([each["phi"] for each in data]))
    np.testing.assert_allclose(
        cube.hrrp[0, 0], abs(np.fft.fftshift(np.fft.ifft(sweeps), 1)), atol=1e-8
    )


def test_mig25(reference_data):
    path = reference_data / "datasets/mig25/mig25.mat"
    band = {"center": "9GHz", "bandwidth": "512MHz", "polarization": "VV"}
    cube = emdata.read(path, variable="X", dims="frequency,angle", **band)
    np.testing.assert_allclose(cube.scattering[0, 0], scipy.io.loadmat(path)["X"].T, rtol=1e-6)


def test_mstar_profiles(reference_data):
    path = reference_data / "datasets/mstar_hrrp/mstar_hrrp.csv"
    names = {"ship": "class_name", "phi": "azimuth_deg"}
    cube = emdata.read(path, profiles="r*", map=names, scale="db").compute()
    assert (cube.sizes["ship"], int((cube.look_id > 0).sum())) == (10, 2226)
    with path.open() as file:
        rows = sorted(
            (row for row in csv.reader(file) if row[0] == "T72"), key=lambda r: float(r[2])
        )
    listed = 10 ** (np.array([row[3:] for row in rows], float) / 20)
    own = cube.sel(ship="T72")
    np.testing.assert_allclose(own.hrrp[0, own.look_id > 0], listed, rtol=1e-6)


def test_generated_ship_profiles(reference_data):
    path = reference_data / "datasets/ship_hrrp_generated/ship_hrrp.npz"
    with pytest.raises(EmdataError, match="may be radians"):
        emdata.read(path, profiles="hrrps", scale="linear")
    cube = emdata.read(path, profiles="hrrps", scale="linear", angle_unit="rad")
    with np.load(path) as arrays:
        order = np.argsort(arrays["aspect_angles"], kind="stable")
        np.testing.assert_array_equal(cube.hrrp[0, 0], abs(arrays["hrrps"][order]))
        np.testing.assert_allclose(np.radians(cube.phi), arrays["aspect_angles"][order], atol=1e-6)
