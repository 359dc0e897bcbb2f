import re

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.provenance import step_of
from tests.formats.exports import ANGLES, GIGAHERTZ, C, assert_right, feko_text, put
from tests.formats.more_exports import listing_text


@pytest.mark.parametrize(("incident", "volts"), [("V", 1), ("H", 2), ("VH", 0.5j)])
def test_a_listing_states_its_wave(tmp_path, incident, volts):
    cube = emdata.read(put(tmp_path / "run.out", listing_text(incident, volts).replace("\n", "\r")))
    assert cube.scattering.shape == (1, 2 * len(incident), 6, 5)
    assert_right(cube, "tug")


@pytest.mark.parametrize(("incident", "volts"), [("V", -2), ("H", 1)])
def test_a_listing_that_is_cut_short_serves_its_far_field(tmp_path, incident, volts):
    far_field = put(tmp_path / "run_FarField1.ffe", feko_text(incident=incident, volts=volts))
    put(tmp_path / "run.out", listing_text(incident, volts)[:3000])
    cubes = [emdata.read(path) for path in (tmp_path, far_field)]
    assert step_of(cubes[0]).id == step_of(cubes[1]).id and len(step_of(cubes[0]).sources) == 2
    assert_right(cubes[0], "tug", rtol=1e-5)
    with pytest.raises(EmdataError, match="--polarization"):
        emdata.read(tmp_path, exclude="*.out")
    with pytest.raises(EmdataError, match=f"the file says {incident}"):
        emdata.read(tmp_path, polarization="H" if incident == "V" else "V")


def test_a_listing_tells_two_polarizations_apart(tmp_path):
    blocks = [
        feko_text(incident=w, gigahertz=[f], angles=[a])
        for f in GIGAHERTZ
        for a in ANGLES
        for w in "HV"
    ]
    put(tmp_path / "run_FarField1.ffe", "".join(blocks))
    put(tmp_path / "run.out", listing_text("HV", gigahertz=GIGAHERTZ[:1]))
    cube = emdata.read(tmp_path)
    assert cube.scattering.shape == (1, 4, 6, 5)
    assert_right(cube, "tug", rtol=1e-5)


@pytest.mark.parametrize("stale", [listing_text("H"), listing_text(gigahertz=[9.0])], ids="HF")
def test_a_listing_of_another_run(tmp_path, stale):
    put(tmp_path / "run_FarField1.ffe", feko_text())
    put(tmp_path / "run.out", stale)
    with pytest.raises(EmdataError, match="not of one run"):
        emdata.read(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[:-80], r"line \d+: .*cut short"),
        (lambda t: re.sub(r"(?m)^( +80.00.*\n)", r"\1\1", t), "bistatic"),
        (lambda t: t.replace("|E0Y| =  0.0", "|E0Y| =  1.0"), "slanted"),
        (lambda t: t[:50], "no plane wave"),
    ],
)
def test_refusals(tmp_path, change, message):
    with pytest.raises(EmdataError, match=rf"run\.out.*{message}"):
        emdata.read(put(tmp_path / "run.out", change(listing_text())))


def test_frequencies_rounded_in_print_give_the_right_profile(tmp_path):
    exact = np.linspace(9.3, 9.31, 38)
    cube = emdata.read(put(tmp_path / "run.out", listing_text(gigahertz=exact, angles=[(90, 0)])))
    assert np.ptp(np.diff(cube.frequency)) > 5000
    true = emdata.read(
        put(tmp_path / "a/a.ffe", feko_text(gigahertz=exact, angles=[(90, 0)])), polarization="V"
    )
    ours, theirs = emdata.derive(cube), emdata.derive(true)
    np.testing.assert_allclose(ours.hrrp.values, theirs.hrrp.values, atol=2e-3)
    assert ours.range[20] == pytest.approx(C / (2 * 38 * 1e7 / 37))


def test_the_real_listing_and_far_field_agree(reference_data):
    listing = emdata.read(reference_data / "samples/feko/*.out")
    far_field = emdata.read(reference_data / "samples/feko/1-boat*.ffe").isel(frequency=slice(40))
    np.testing.assert_allclose(listing.frequency, far_field.frequency, rtol=1e-6)
    np.testing.assert_allclose(listing.scattering.values, far_field.scattering.values, rtol=1e-3)
    profiles = [emdata.derive(cube).hrrp.values for cube in (listing, far_field)]
    np.testing.assert_allclose(*profiles, atol=1e-3 * profiles[1].max())
