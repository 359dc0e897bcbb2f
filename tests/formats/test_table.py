import cmath
import math
import random
import re
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import emdata
from emdata import EmdataError
from emdata.formats.parsing.columns import parse_heading
from emdata.provenance import step_of
from tests.formats.exports import GIGAHERTZ, amplitude, assert_right, expected, put
from tests.formats.more_exports import ROOT, openrcs_text, samples, table_text, wide_report


def read(tmp_path, content, name="tug.csv", **options):
    return emdata.read(put(tmp_path / name, content), **options)


def db(s):
    return 20 * math.log10(abs(s))


LAYOUTS = {
    "f[GHz],theta,phi,Re(VV),Im(VV)": None,
    "Freq (MHz)  azimuth  elevation  RCS_VV (dBsm)  Phase_VV (deg)": lambda f, t, p, s: (
        f"{f * 1e3:.1f} {p} {90 - t} {db(s)} {math.degrees(cmath.phase(s))}"
    ),
    "# frequency_hz;θ [rad];φ [rad];VV magnitude;VV phase [rad]": lambda f, t, p, s: (
        f"{f * 1e9};{math.radians(t)};{math.radians(p)};{abs(s)};{cmath.phase(s)}"
    ),
    ",Frequency,Theta,Phi,pol,I,Q,runtime": lambda f, t, p, s: (
        f"7,{f * 1e9},{t},{p},vv,{s.real},{s.imag},{f}"
    ),
    "f\ttheta\tphi\tVV\nGHz\tdeg\tdeg\t-": lambda f, t, p, s: f"{f}\t{t}\t{p}\t{s}",
    "f/GHz theta_inc phi_inc theta phi Re(E_VV)[mV] Im(E_VV)[mV]": lambda f, t, p, s: (
        f"{f} {t} {p} {t} {p} {s.real / ROOT * 1e3:.6E} {s.imag / ROOT * 1e3:.6E}".replace("E", "D")
    ),
}


@pytest.mark.parametrize("head", LAYOUTS)
def test_usual_headings_in_any_row_order(tmp_path, head):
    rows = table_text(None, LAYOUTS[head]).splitlines()
    random.Random(0).shuffle(rows)
    cube = read(tmp_path, "\n".join([head, *rows]))
    assert cube.scattering.shape == (1, 1, 6, 5)
    np.testing.assert_allclose(cube.frequency, np.array(GIGAHERTZ) * 1e9)
    assert_right(cube, "tug", rtol=1e-5)


@pytest.mark.parametrize(
    "heading", ["RCS_error", "angle", "th", "S11", "gain", "time", "Re(RCS)[dBsm]", "phi [GHz]"]
)
def test_what_is_not_understood_is_not_guessed(heading):
    assert parse_heading(heading).role is None


SAVED = {
    "crlf and bom": lambda t: t.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 tabs": lambda t: t.replace(",", "\t").encode("utf-16"),
    "decimal commas": lambda t: t.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda t: re.sub(r"[^,\n]+", lambda m: f'"{m[0]}"', t).replace(
        ".", ","
    ),
    "title and empty rows": lambda t: "Tug, run 3\n2024\n\n" + t.replace("\n", "\n,,,,\n"),
    "empty columns": lambda t: re.sub(r"(?m)^(.+)$", r",\1,,", t),
    "upper case": str.upper,
    "joined": lambda t: table_text(gigahertz=GIGAHERTZ[3:]) + table_text(gigahertz=GIGAHERTZ[:3]),
}


@pytest.mark.parametrize("form", SAVED)
def test_as_users_save_it(tmp_path, form):
    clean = read(tmp_path / "a", table_text())
    assert read(tmp_path / "b", SAVED[form](table_text())).equals(clean)


def test_columns_name_a_headerless_table_and_enter_the_id(tmp_path):
    text = table_text(None)
    with pytest.raises(EmdataError, match=r'(?s)--columns frequency.*\n +columns = "'):
        read(tmp_path, text)
    options = {"columns": "frequency,theta,phi,VV.re,VV.im", "frequency_unit": "GHz"}
    cube = read(tmp_path, text, **options)
    assert_right(cube, "tug")
    swapped = read(tmp_path, text, **{**options, "columns": "frequency,theta,phi,VV.im,VV.re"})
    assert step_of(cube).id != step_of(swapped).id


def test_ships_classes_and_channels_in_columns(tmp_path):
    rows = [
        f'"{ship}",{kind},{c},{f},{t},{p},{s.real},{s.imag}'
        for ship, kind in (("007", "tug"), ("货船, new", "cargo"))
        for c in ("HH", "VH")
        for f, t, p, s in samples(ship, c)
    ]
    text = "\n".join(["ship,class,polarization,f_GHz,theta,phi,re,im", *rows])
    cube = read(tmp_path, text)
    assert cube.label.values.tolist() == ["tug", "cargo"]
    assert_right(cube, "007")
    assert_right(cube, "货船, new")
    assert read(tmp_path, text, polarization="VH").polarization.item() == "VH"


@pytest.mark.parametrize(
    ("heading", "value", "options"),
    [
        ("RCS(dBsm)", db, {}),
        ("sigma [m²]", lambda s: abs(s) ** 2, {}),
        ("RCS", db, {"scale": "db"}),
        ("RCS", lambda s: abs(s) ** 2, {"scale": "linear"}),
        ("result", db, {"map": {"rcs.dbsm": "result"}}),
    ],
)
def test_magnitudes_with_the_rest_in_the_names(tmp_path, heading, value, options):
    for f in GIGAHERTZ:
        text = table_text(
            f"Theta,Phi,{heading}", lambda f, t, p, s: f"{t},{p},{value(s)}", gigahertz=[f]
        )
        put(tmp_path / f"tug_VV_{f * 1000:g}MHz.csv", text)
    cube = emdata.read(tmp_path, **options)
    assert list(cube.data_vars) == ["rcs"]
    np.testing.assert_allclose(cube.rcs[0], 20 * np.log10(abs(expected(cube, "tug"))), rtol=1e-5)


def test_real_and_imaginary_parts_in_separate_files(tmp_path):
    for part in ("real", "imag"):
        row = lambda f, t, p, s: f"{f},{t},{p},{getattr(s, part)}"  # noqa: B023, E731
        put(tmp_path / f"tug_{part}.csv", table_text(f"f[GHz],theta,phi,VV {part}", row))
    assert_right(emdata.read(tmp_path), "tug")
    with pytest.raises(EmdataError, match=r"tug_real\.csv holds the real part"):
        emdata.read(tmp_path, exclude="*imag*")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.replace("f[GHz]", "f"), "--frequency-unit GHz"),
        (lambda t: t.replace("(VV)", ""), "--polarization VV"),
        (lambda t: t.replace("phi", "angle"), "not understood: angle.*--map phi=angle"),
        (lambda t: t.replace("theta", "azimuth"), "both 'azimuth' and 'phi'"),
        (lambda t: t.replace("Re(VV),Im(VV)", "VV,skip"), "dB or linear"),
        (lambda t: "Bistatic run\n" + t, "--monostatic"),
        (lambda t: t.replace(".", ","), "line 2|without headings"),
        (lambda t: t.replace("\n3.0,90.0,0.0", "\n3.0,,0.0"), "line 3: column 'theta' is empty"),
        (lambda t: t.replace("\n3.0,90.0,0.0", "\n#N/A,90.0,0.0"), "line 3"),
        (lambda t: t.replace("\n3.0,80.0,0.0", "\n3.0,8O.0,0.0"), "line 2: .*'8O.0'"),
        (lambda t: re.sub(r"(?m)^(3.*,).*$", r"\1", t), r"Im\(VV\)' is empty on every row"),
        (lambda t: t[:-20], "line 31"),
        (lambda t: t[:-2], "line 31: .*last number"),
        (lambda t: re.sub(r"3\.02,80.*\n", "", t), "3.02 GHz.*--allow-gaps"),
        (lambda t: re.sub(r"3\.02,.*\n", "", t), "3.02 GHz.*--allow-gaps"),
    ],
)
def test_refusals(tmp_path, change, message):
    with pytest.raises(EmdataError, match=f"(?s){message}") as caught:
        read(tmp_path, change(table_text()))
    assert "tug.csv" in str(caught.value)


def test_a_missing_frequency_gives_no_profile(tmp_path):
    cube = read(tmp_path, re.sub(r"3\.02,80.*\n", "", table_text()), allow_gaps=True)
    profiles = emdata.derive(cube).hrrp[0, 0].values
    np.testing.assert_array_equal(np.isnan(profiles).all(axis=1), cube.theta == 80)


def test_radians_are_not_taken_for_degrees(tmp_path):
    text = table_text(
        row=lambda f, t, p, s: f"{f},{t * math.pi / 180},{p * math.pi / 180},{s.real},{s.imag}"
    )
    with pytest.raises(EmdataError, match="--angle-unit rad"):
        read(tmp_path, text)
    assert_right(read(tmp_path, text, angle_unit="rad"), "tug")


def test_360_degrees_and_falling_frequencies(tmp_path):
    text = table_text(gigahertz=GIGAHERTZ[::-1], angles=[(90, 360), (90, 180), (90, 0)])
    cube = read(tmp_path, text)
    assert cube.phi.values.tolist() == [0, 180]
    assert_right(cube, "tug")


def test_hfss_reports_long_and_wide(tmp_path):
    names = [f'"{k}(ComplexMonostaticRCS{c}) []"' for c in ("Theta", "Phi") for k in ("re", "im")]

    def row(f, t, p, s):
        cross = amplitude("tug", "HV", f * 1e9, t, p)
        return f"{f},{p},{t},0,{s.real:.6e},{s.imag:.6e},{cross.real:.6e},{cross.imag:.6e}"

    head = '"Freq [GHz]","IWavePhi [deg]","IWaveTheta [deg]","Theta [deg]",' + ",".join(names)
    long = read(tmp_path / "a", table_text(head, row), polarization="V")
    wide = read(tmp_path / "b", wide_report(), polarization="V")
    assert wide.scattering.shape == long.scattering.shape == (1, 2, 6, 5)
    assert_right(long, "tug")
    assert_right(wide, "tug")


def test_hfss_design_variations_are_not_looks(tmp_path):
    text = re.sub(r"Freq='(\d+)MHz'", r"Freq='3GHz' size='\1mm'", wide_report())
    with pytest.raises(EmdataError, match="not understood: size"):
        read(tmp_path, text, polarization="V")


def test_openrcs(tmp_path):
    cube = read(tmp_path, openrcs_text(), "tug.dat")
    assert cube.polarization.values.tolist() == ["HH", "VH"]
    np.testing.assert_allclose(cube.rcs[0], 20 * np.log10(abs(expected(cube, "tug"))), rtol=1e-5)
    with pytest.raises(EmdataError, match="mode Bistatic"):
        read(tmp_path, openrcs_text().replace("Monostatic", "Bistatic"), "tug.dat")


def test_the_format_that_the_docs_write(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/new-format.md").read_text(encoding="utf-8")
    module = ModuleType("mysolver")
    exec(re.findall(r"(?s)```python(.*?)```", page)[0], vars(module))
    monkeypatch.setattr("emdata.ingest.scan.FORMATS", (module,))
    assert_right(read(tmp_path, table_text("MYSOLVER 1"), "tug_VV.res"), "tug")
    with pytest.raises(EmdataError, match="line 32"):
        read(tmp_path, table_text("MYSOLVER 1") + "3.0x", "tug_VV.res")
