"""A ship's name may begin as a comment does."""

import pytest

import emdata


def table(folder, ships, comment=""):
    rows = [f"{ship},{f},90,0,{f},1" for ship in ships for f in (3.0, 3.1, 3.2)]
    file = folder / "ships.csv"
    file.write_text("\n".join(["ship,frequency[GHz],theta,phi,VV.re,VV.im", comment, *rows, ""]))
    return file


@pytest.mark.parametrize("ships", [["#1", "tug"], ["tug", "#1"], ["!a", "tug"], ["tug", "%b"]])
def test_a_bare_one_is_refused_and_not_dropped(tmp_path, ships):
    with pytest.raises(emdata.EmdataError, match="may be a name, or begin a comment"):
        emdata.read(table(tmp_path, ships))


@pytest.mark.parametrize("ships", [['"#1"', "tug"], ["tug", '"#1"']])
def test_a_quoted_one_is_read(tmp_path, ships):
    assert set(emdata.read(table(tmp_path, ships)).ship.values) == {"#1", "tug"}


@pytest.mark.parametrize("comment", ["#tug,2.9,90,0,1,1", "# ferry,2.9,90,0,1,1", "#run 2"])
def test_comments_stay_comments(tmp_path, comment):
    cube = emdata.read(table(tmp_path, ["tug"], comment))
    assert (cube.sizes["ship"], cube.sizes["frequency"]) == (1, 3)
