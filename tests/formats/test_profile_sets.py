import numpy as np
import pytest

import emdata
from emdata import EmdataError
from tests.formats.exports import put
from tests.formats.more_exports import saved, table_text

PROFILES = np.random.default_rng(0).uniform(0.1, 2, (5, 12)).round(4)
WHOSE = [("tug", 10.5), ("ferry", 3.25), ("tug", 7.0), ("yacht", 1.0), ("tug", 200.0)]
MAP = {"ship": "class_name", "phi": "azimuth_deg"}


def text_of(values, cells=tuple(f"r{n}" for n in range(12))):
    rows = [[ship, "x", phi, *row] for (ship, phi), row in zip(WHOSE, values, strict=True)]
    lines = [["class_name", "run", "azimuth_deg", *cells]] * bool(cells) + rows
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def assert_tug(cube):
    assert cube.ship.values.tolist() == ["ferry", "tug", "yacht"]
    tug = cube.sel(ship="tug")
    assert tug.phi.values.tolist() == [7, 10.5, 200]
    np.testing.assert_allclose(tug.hrrp[0], PROFILES[[2, 0, 4]], rtol=1e-6)


def test_ragged_profiles_in_decibels(tmp_path):
    path = put(tmp_path / "set.csv", text_of(20 * np.log10(PROFILES)))
    with pytest.raises(EmdataError, match="--profiles"):
        emdata.read(path)
    with pytest.raises(EmdataError, match=r"negative.*--scale db"):
        emdata.read(path, profiles="r*", map=MAP)
    cube = emdata.read(path, profiles="r*", map=MAP, scale="db")
    assert_tug(cube)
    assert (cube.phi.dims, cube.range.attrs["units"]) == (("ship", "angle"), "1")


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (range(12), {"profiles": "0:11", "map": MAP}),
        ((), {"profiles": "4:15", "map": {"ship": "1", "phi": "3"}}),
    ],
)
def test_numbered_headings_or_none(tmp_path, cells, options):
    assert_tug(emdata.read(put(tmp_path / "set.csv", text_of(PROFILES, cells)), **options))


def test_an_empty_cell_is_a_gap(tmp_path):
    path = put(tmp_path / "set.csv", text_of(PROFILES).replace(str(PROFILES[2, 3]), ""))
    with pytest.raises(EmdataError, match=r"set\.csv has no value for tug HH at cell 4"):
        emdata.read(path, profiles="r*", map=MAP)


@pytest.mark.parametrize("kind", ["npz", "mat7", "h5"])
def test_profiles_in_arrays(tmp_path, kind):
    ships, phi = zip(*WHOSE, strict=True)
    path = put(tmp_path / "set.dat", saved(kind, X=PROFILES, y=np.array(ships), a=phi))
    assert_tug(emdata.read(path, profiles="X", map={"ship": "y", "phi": "a"}))


def test_a_file_for_each_profile_with_no_angles(tmp_path):
    for number, profile in enumerate(PROFILES):
        name = f"{'tug' if number else 'ferry'}/look {10 - number * 2}.txt"
        put(tmp_path / name, "\n".join(map(str, profile)))
    cube = emdata.read(tmp_path, profiles="*", pattern="{ship}/*")
    np.testing.assert_allclose(cube.hrrp[1, 0], PROFILES[:0:-1], rtol=1e-6)
    assert np.isnan(cube.phi).all() and len(set(cube.look_id[1].values)) == 4


@pytest.mark.parametrize("kind", ["profiles", "rcs"])
def test_they_can_be_split_audited_and_trained_on(tmp_path, cli, kind):
    random = np.random.default_rng(1)
    for peak, ship in ((3, "tug"), (11, "ferry")):
        values = random.uniform(0.1, 0.3, (60, 16)) + 5 * (np.arange(16) >= peak)
        if kind == "profiles":
            put(tmp_path / f"in/{ship}.npy", saved("npy", x=values))
        else:
            rows = (f"{3 + f / 100},90,{6 * a},{v}" for (a, f), v in np.ndenumerate(values))
            put(tmp_path / f"in/{ship}.csv", "\n".join(["f[GHz],theta,phi,VV [m^2]", *rows]))
    assert cli("ingest", tmp_path / "in", *["--profiles", "x"] * (kind == "profiles")).code == 0
    assert cli("split", "--by", "look").code == 0
    assert cli("audit").code == 0
    trained = cli("train", "--epochs", 6, "--out", tmp_path / "model", "--json")
    assert trained.code == 0, trained.err
    assert trained.json["accuracy"] > 0.9


def test_profiles_and_sweeps_do_not_mix(tmp_path):
    put(tmp_path / "tug.csv", table_text())
    put(tmp_path / "ferry.npy", saved("npy", x=PROFILES))
    put(tmp_path / "emdata.toml", '[[files]]\npattern = "*.npy"\nprofiles = "x"\n')
    with pytest.raises(EmdataError, match="cannot share a cube"):
        emdata.read(tmp_path)


def test_cells_go_by_their_numbers(tmp_path):
    names = sorted(f"r{n}" for n in range(12))
    text = text_of(PROFILES[:, [int(name[1:]) for name in names]], names)
    assert_tug(emdata.read(put(tmp_path / "set.csv", text), profiles="r*", map=MAP))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.replace("r5,", "x5,"), "skip or repeat a cell after 'r4'"),
        (lambda t: t.replace("tug", "Tug", 1), "both 'Tug' and 'tug'"),
        (lambda t: t + "Total,,1" + ",2" * 12, "line 7: .*row of totals"),
    ],
)
def test_what_spreadsheets_do_to_a_set(tmp_path, change, message):
    with pytest.raises(EmdataError, match=message):
        emdata.read(put(tmp_path / "set.csv", change(text_of(PROFILES))), profiles="r*", map=MAP)
