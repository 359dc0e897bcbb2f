import inspect
import subprocess
import sys
from dataclasses import fields

import pytest
import xarray as xr

import emdata
from emdata import EmdataError
from emdata.formats.options import Options
from emdata.provenance import step_of
from tests.formats.exports import assert_right, cst_tree, put
from tests.formats.more_exports import table_text, touchstone_text

LAYOUT = """
pattern = "{ship}/az{phi}_{polarization}.s1p"
theta = 90
exclude = ["background*"]

[label]
"VH tug [2]" = "tug"
"货船" = "cargo"
"""


@pytest.fixture
def export(tmp_path):
    for ship in ("VH tug [2]", "货船"):
        for phi, name in ((-5, "m5"), (2.5, "2p5"), (30, "030")):
            put(tmp_path / f"量 测/{ship}/az{name}_hh.s1p", touchstone_text(phi, ["HH"], ship))
    put(tmp_path / "量 测/background.s1p", touchstone_text())
    return put(tmp_path / "量 测/emdata.toml", LAYOUT).parent


def test_a_layout_states_what_options_can(export):
    cube = emdata.read(export)
    assert (cube.phi.values.tolist(), cube.label.values.tolist()) == (
        [-5, 2.5, 30],
        ["tug", "cargo"],
    )
    assert_right(cube, "VH tug [2]")
    assert emdata.read(export / "货船/az030_hh.s1p").label.item() == "cargo"
    assert emdata.read(export / "emdata.toml").equals(cube)
    assert emdata.read(export, theta=85).theta[0] == 85
    (export / "emdata.toml").unlink()
    options = {"pattern": "{ship}/az{phi}_{polarization}.s1p", "theta": "90", "exclude": "back*"}
    passed = emdata.read(export, label={"VH tug [2]": "tug", "货船": "cargo"}, **options)
    assert step_of(passed).id == step_of(cube).id


def test_every_option_is_a_keyword_and_a_flag(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    names, shown = {field.name for field in fields(Options)}, cli("ingest", "--help").out
    assert names == set(inspect.signature(emdata.read).parameters) - {"paths", "into", "replace"}
    assert [name for name in names if f"--{name.replace('_', '-')} " not in shown] == []


def test_groups_of_files(tmp_path):
    put(
        tmp_path / "small/tug/run 3000.dat",
        table_text(None, lambda f, t, p, s: f"{t} {p} {s.real} {s.imag}", gigahertz=[3.0]),
    )
    put(tmp_path / "ferry.csv", table_text(ship="ferry", gigahertz=[3.0]))
    lines = [
        'Frequency-Unit = "MHz"',
        "[[files]]",
        'pattern = "{label}/{ship}/run {frequency}.dat"',
    ]
    lines += ['columns = ["theta", "phi", "VV.re", "VV.im"]']
    put(tmp_path / "emdata.toml", "\r\n".join(lines).encode("utf-16"))
    cube = emdata.read(tmp_path)
    assert cube.label.values.tolist() == ["ferry", "small"]
    assert_right(cube, "tug")
    assert_right(cube, "ferry")


def test_the_lines_that_an_error_shows_mend_it(tmp_path):
    put(tmp_path / "tug.dat", table_text(None))
    lines = []
    for _ in range(2):
        with pytest.raises(EmdataError) as caught:
            emdata.read(tmp_path)
        lines += str(caught.value).splitlines()[1:]
        put(tmp_path / "emdata.toml", "\n".join(lines))
    assert_right(emdata.read(tmp_path), "tug")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.replace("theta", "teta"), "emdata.toml: `teta`.*Did you mean `theta`"),
        (lambda t: t.replace("90", "ninety"), "emdata.toml: is not valid TOML.*line 3"),
        (lambda t: t.replace("{phi}", "{angle}"), r"emdata.toml: .*\{angle\}"),
        (lambda t: 'monostatic = "no"' + t, "emdata.toml: .*true or false"),
        (lambda t: t + 'polarization = "V"', r"below \[label\]"),
        (lambda t: t.replace("exclude", "#"), "background.s1p: its path does not fit"),
    ],
)
def test_mistakes(export, change, message):
    put(export / "emdata.toml", change(LAYOUT))
    with pytest.raises(EmdataError, match=message):
        emdata.read(export)


def test_an_option_that_no_file_needs_is_pointed_out(tmp_path):
    cube = emdata.read(put(tmp_path / "tug.csv", table_text()), theta=70)
    assert "--theta is not used: no file needs it." in step_of(cube).assumptions


@pytest.mark.parametrize("chunks", [None, {}])
def test_the_xarray_engine(tmp_path, chunks):
    path = cst_tree(tmp_path, ["a", "b"])
    with xr.open_dataset(path, engine="emdata", chunks=chunks, label={"a": "tug"}) as opened:
        assert_right(opened.isel(angle=[4, 1], frequency=slice(1, 3)), "b")
        xr.testing.assert_identical(
            opened.compute(), emdata.read(path, label={"a": "tug"}).compute()
        )
        assert emdata.Store().commit(emdata.derive(opened)).open().hrrp.shape == (2, 4, 6, 5)


def test_libraries_load_only_when_a_file_needs_them():
    code = (
        "import sys, emdata.backend; print(*sys.modules); import emdata.ingest; print(*sys.modules)"
    )
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    backend, ingest = (set(line.split()) for line in result.stdout.splitlines())
    assert not backend & {"emdata.ingest", "numba", "zarr"}
    assert not ingest & {"skrf", "h5py", "scipy.io", "torch"}
