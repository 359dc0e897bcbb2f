import re

import pytest

from emdata.catalog import bundled, load_catalog
from emdata.errors import EmdataError

TUG = '[[fleet.ships]]\ntype = "tug"\nlength = 30\n'


def test_ten_ships_has_the_published_set_up():
    catalog = load_catalog("ten-ships-3ghz")
    assert [(ship.length, ship.beam) for ship in catalog.fleet.ships] == [
        *[(182.8, 24.1), (153.8, 20.4), (162.9, 21.4), (99.6, 15.2), (332.8, 76.4)],
        *[(337.2, 77.2), (17.1, 3.6), (143.4, 15.2), (17.6, 4.5), (16.3, 4.7)],
    ]
    assert len(set(catalog.fleet.labels().values())) == 10
    settings = catalog.simulate
    assert settings.frequency_hz[[0, -1]].tolist() == [2.925e9, 3.075e9]
    assert settings.window_m == pytest.approx(358.8, abs=0.05)
    assert settings.looks.tolist() == [[90, phi] for phi in range(360)]


def test_six_ships_has_the_published_set_up():
    catalog = load_catalog("six-ships-18ghz")
    assert len(set(catalog.fleet.labels().values())) == 6
    assert catalog.simulate.frequency_hz[[0, 300]].tolist() == [17.85e9, 18e9]
    assert catalog.simulate.window_m == pytest.approx(299.8, abs=0.05)
    assert len(catalog.simulate.looks) == 1573
    assert len(catalog.simulate.polarization) == 4


def test_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "Mine.TOML"
    path.write_bytes(f'{TUG}label = "Schlepper Ü"\n'.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_catalog(path).fleet.labels() == {"tug": "Schlepper Ü"}


def test_an_unknown_name_lists_the_bundled_ones():
    with pytest.raises(EmdataError, match=", ".join(bundled())):
        load_catalog("ten-ships")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TUG + "baem = 9", "`fleet.ships #1.baem` is not a known key. Did you mean `beam`?"),
        (TUG + '[simulate]\ncentre = "3GHz"', "Did you mean `center`?"),
        (TUG + "[radar]", "Use description, simulate"),
        ("", "`fleet` is missing"),
        (TUG.replace("tug", "canoe"), "use one of container-ship"),
        (TUG.replace("30", "-3"), "length` is -3"),
        (TUG.replace("30", "nan"), "length` is nan"),
        (TUG.replace("30", "true"), "length` is True"),
        (TUG + "beam = 30", "1.5 to 20 times"),
        (TUG + 'name = "../tug"', "cannot be a file's name"),
        (TUG + "sisters = 1000000", "sisters` is 1000000"),
        (TUG + TUG + 'name = "TUG"', "2 ships are called 'tug'"),
        (TUG + "sisters = 2\n" + TUG + 'name = "tug-2"', "2 ships are called 'tug-2'"),
        (TUG + "[simulate]\ncenter = 3GHz", "line 5"),
        (TUG + '[simulate]\ncenter = "S band"', "not a frequency"),
        (TUG + '[simulate]\nphi = "0:359:1e-9"', "larger step"),
    ],
    ids=lambda text: text[-20:],
)
def test_mistakes_are_explained(tmp_path, text, message):
    path = tmp_path / "fleet.toml"
    path.write_text(text)
    with pytest.raises(EmdataError, match=rf"(?s)fleet\.toml.*{re.escape(message)}"):
        load_catalog(path)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("x = " + "[" * 3000, "too deeply"),
        ("[simulate]\nmeshes = {a = 1}", "`simulate.meshes.a` is 1"),
    ],
    ids=["nested", "union"],
)
def test_errors_show_nothing_of_python(tmp_path, text, problem):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(EmdataError, match=problem):
        load_catalog(tmp_path / "a.toml")
