import numpy as np
import pytest

import emdata
from emdata import EmdataError
from tests.cubes import random_cube
from tests.curation.fleets import awkward_cubes

NAMES = ["=HYPERLINK(1)", 'a, "b"', "驱逐舰", "#1", "007"]
CUBES = {kind: cube for kind, cube in awkward_cubes().items() if "draw" not in cube.dims}
CUBES["odd names"] = random_cube(5, ship=NAMES, label=["@x", "军舰", "军舰", "'a", "1"], points=5)
CUBES["derived and split"] = emdata.split(emdata.derive(random_cube(points=16)))


def samples(cube, name):
    """Each sample that has a value, by who it is."""
    cube = cube.compute()
    return {
        (cube.ship.values[s], cube.label.values[s], cube.polarization.values[p], look): values
        for s, p, a in np.ndindex(cube[name].shape[:3])
        if not np.isnan(values := cube[name].values[s, p, a]).all()
        for look in [cube.look_id.values[s, a]]
    }


@pytest.mark.parametrize("kind", CUBES)
def test_an_exported_table_gives_back_its_samples(tmp_path, kind):
    cube = CUBES[kind]
    name = next(name for name in ("scattering", "rcs", "hrrp") if name in cube)
    emdata.export(cube, tmp_path / "out" / "a.csv")
    back = emdata.read(tmp_path / "out", allow_gaps=kind in ("gaps", "uneven"))
    back = back.dropna("frequency", how="all") if kind == "uneven" else back
    np.testing.assert_equal(samples(back, name), samples(cube, name))
    axis = cube[name].dims[-1]
    np.testing.assert_allclose(back[axis], cube[axis], rtol=0, atol=1e-6)
    assert back[axis].units == cube[axis].units


@pytest.mark.parametrize("scr", [10, [5, 10]])
@pytest.mark.parametrize("name", ["a.csv", "a.npz", "a.mat"])
def test_draws_are_not_taken_for_clean_looks(tmp_path, name, scr):
    emdata.export(emdata.augment(random_cube(points=16), scr=scr), tmp_path / name)
    with pytest.raises(EmdataError, match=r"augmented.*\.nc"):
        emdata.read(tmp_path / name)


@pytest.mark.parametrize(
    "harm",
    [
        lambda text: text[:-3],
        lambda text: text[:-40] + "\n",
        lambda text: text.partition("\n")[0] + "\n",
        lambda text: text.replace("_im_", "_", 1),
        lambda text: text.replace("90.0", "9x.0", 1),
    ],
)
def test_a_damaged_table_is_refused(tmp_path, harm):
    path, _ = emdata.export(random_cube(points=4), tmp_path / "a.csv")
    path.write_text(harm(path.read_text()))
    with pytest.raises(EmdataError, match=r"a\.csv"):
        emdata.read(path)


@pytest.mark.parametrize(
    "resave",
    [
        lambda rows: "\r".join(map(",".join, rows)) + "\r",
        lambda rows: "".join(", ".join(row) + ",\n\n" for row in rows),
        lambda rows: "".join('"' + '"\t"'.join(row[::-1]) + '"\n' for row in rows),
        lambda rows: (
            "\ufeffHarbour trial\n"
            + ";".join(rows[0]).upper()
            + "\n"
            + "".join(";".join(row).replace(".", ",") + "\n" for row in rows[1:])
            + ";;;\n"
        ),
    ],
)
def test_a_table_that_was_saved_again_gives_the_same_samples(tmp_path, resave):
    cube = random_cube(points=4)
    path, _ = emdata.export(cube, tmp_path / "a.csv")
    rows = [line.split(",") for line in path.read_text().splitlines()]
    path.write_bytes(resave(rows).encode())
    np.testing.assert_equal(samples(emdata.read(path), "scattering"), samples(cube, "scattering"))
