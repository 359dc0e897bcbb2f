"""Ships, polarizations, frequencies and angles that only a path gives."""

import re

import pytest

import emdata
from emdata import EmdataError
from emdata.provenance import step_of
from tests.formats.exports import assert_right, cst_text, cst_tree, feko_text, put
from tests.formats.more_exports import listing_text, table_text, touchstone_text

T = "farfield (f={f:g}) [pw].txt"
SHIPS = ("ferry", "tug")
TENTHS = (3.1, 3.2, 3.3)


def assert_ships(cube, *ships, channels=4):
    assert cube.ship.values.tolist() == list(ships)
    assert cube.sizes["polarization"] == channels
    for ship in ships:
        assert_right(cube, ship)


def suggested(path, **options):
    """The pattern that a refusal offers."""
    with pytest.raises(EmdataError) as caught:
        emdata.read(path, **options)
    return re.search(r'--pattern "(.+?)"', str(caught.value))[1]


def turntable(root, name, phis, spelled="{:g}".format):
    for phi in phis:
        put(root / name.format(spelled(phi)), touchstone_text(phi))
    return root


def assert_turntable(cube, phis):
    assert (cube.ship.values.tolist(), cube.phi.values.tolist()) == (["tug"], list(phis))
    assert_right(cube, "tug")


@pytest.mark.parametrize(
    "folders",
    [
        *("{ship}/" + name for name in ("{pol}P_pol", "{pol}P polarization", "pol_{pol}P")),
        "{ship}/{pol}P极化",
        *(f"{{ship}}/{name}/{{pol}}P" for name in ("run1", "S-band", "asymptotic", "导出", "fine")),
        "{ship}/fine/mesh/{pol}P",
        "{ship}/{pol}P/Farfield Cuts",
        "{ship}/run{f}/{pol}P",
        "class of {ship}/{ship}/{pol}P",
        "class of {ship}/{ship}/fine/{pol}P",
        "{pol}P_{ship}",
        "{ship}_{pol}P/{pol}P",
    ],
)
def test_the_folder_that_tells_ships_apart_names_them(tmp_path, folders):
    root = cst_tree(tmp_path / "cst_export", SHIPS, f"{folders}/{T}")
    assert_ships(emdata.read(root), *SHIPS)
    assert_ships(emdata.read(sorted(root.rglob("*.txt"))), *SHIPS)


def test_polarizations_spelled_twice(tmp_path):
    cst_tree(tmp_path, pattern="tug/HP_horizontal/" + T, incident="H")
    cst_tree(tmp_path, pattern="tug/VP_vertical/" + T, incident="V")
    assert_ships(emdata.read(tmp_path), "tug")


def test_runs_are_no_ships_unless_nothing_else_is(tmp_path):
    for number, ship in enumerate(SHIPS):
        cst_tree(tmp_path / "export", [ship], f"{ship}/run{number}/{{pol}}P/{T}")
    assert_ships(emdata.read(tmp_path / "export"), *SHIPS)
    assert_ships(emdata.read(tmp_path / "export/tug"), "tug")
    assert_ships(emdata.read(cst_tree(tmp_path / "results", ["case1", "case2"])), "case1", "case2")


@pytest.mark.parametrize(
    "name",
    [
        "{{ship}}/{{pol}}P/farfield (f={{f}}) phi{phi}-{end} [pw].txt",
        "{{ship}}/{{pol}}P/{{ship}}_part{phi} (f={{f}}) [pw].txt",
        "{{ship}}/{{pol}}P/{{ship}} run{phi} (f={{f}}) [pw].txt",
        "{{ship}}_cut{phi}_{{pol}}P_{{f}}GHz.txt",
        "{{ship}}/{phi}-{end}deg/{{pol}}P/f={{f}}.txt",
        "day {phi}/{{ship}}/{{pol}}P/f={{f}}.txt",
    ],
)
def test_sectors_are_no_ships(tmp_path, name):
    for phi in (0, 40):
        pattern = name.format(phi=phi, end=phi + 30)
        cst_tree(tmp_path, SHIPS, pattern, angles=[(90, phi), (90, phi + 30)])
    cube = emdata.read(tmp_path)
    assert cube.phi.values.tolist() == [0, 30, 40, 70]
    assert_ships(cube, *SHIPS)


def test_a_ship_beside_others_is_named_at_their_level(tmp_path):
    cst_tree(tmp_path, SHIPS, "{ship}/fine/{pol}P/" + T)
    cst_tree(tmp_path, ["boat"], "{ship}/coarse/{pol}P/" + T)
    assert_ships(emdata.read(tmp_path), "boat", *SHIPS)


def test_a_level_that_may_be_either_is_refused(tmp_path):
    cst_tree(tmp_path, ["tug"], "{ship}/fine/HP/" + T, incident="H")
    cst_tree(tmp_path, ["ferry"], "{ship}/fine/VP/" + T, incident="V")
    assert emdata.read(tmp_path, pattern=suggested(tmp_path)).ship.values.tolist() == list(SHIPS)


def test_a_conflict_offers_a_pattern(tmp_path):
    for ship, model in (("data", "tug"), ("cst", "ferry")):
        cst_tree(tmp_path, [ship], model=model)
    with pytest.raises(EmdataError, match=r"conflict.*--pattern.*\{ship\}"):
        emdata.read(tmp_path)


@pytest.mark.parametrize("name", ["sim_(f={f}).txt", "f={f} [pw] Abs.txt", "mine (f={f}).txt"])
def test_one_stem_yields_to_a_given_folder_that_is_laid_out_as_a_ship(tmp_path, name):
    assert_ships(emdata.read(cst_tree(tmp_path / "tug", pattern="{pol}P/" + name)), "tug")


@pytest.mark.parametrize("folders", ["{ship}/{pol}P/", "{ship}_{pol}P/", "navy/{ship}/{pol}P/"])
def test_a_generic_name_beside_ships_is_a_ship(tmp_path, folders):
    root = cst_tree(tmp_path / "cst_export", ["CG", "DD", "FF"], folders + T)
    assert_ships(emdata.read(root), "CG", "DD", "FF")


@pytest.mark.parametrize("name", ["ff_{}GHz.txt", "f_{}.txt", "f{}GHz.txt", "{}GHz/ff.txt"])
def test_an_underscore_in_a_frequency(tmp_path, name):
    for f in TENTHS:
        put(tmp_path / "tug/VP" / name.format(str(f).replace(".", "_")), cst_text(gigahertz=f))
    for pattern in (suggested(tmp_path), name.format("{frequency}")):
        cube = emdata.read(tmp_path, pattern=pattern)
        assert cube.frequency.values.tolist() == [3.1e9, 3.2e9, 3.3e9]
        assert_ships(cube, "tug", channels=2)


def test_an_underscore_beside_the_ship(tmp_path):
    path = put(tmp_path / "tug_VP_9_5GHz.txt", cst_text(gigahertz=9.5))
    assert_ships(emdata.read(path, pattern=suggested(path)), "tug", channels=2)
    cube = emdata.read(path, pattern="{ship}_{frequency}GHz.txt")
    assert (cube.ship.item(), cube.frequency.item()) == ("tug_VP_9", 5e9)
    held = put(tmp_path / "tug_VV_9_5GHz.csv", table_text(gigahertz=[9.5]))
    assert_ships(emdata.read(held), "tug", channels=1)


@pytest.mark.parametrize("frequency", ["{mhz:g}MHz", "{f}GHz"])
def test_a_numbered_ship_before_a_frequency(tmp_path, frequency):
    root = cst_tree(tmp_path, ["ship_2"], f"{{pol}}P_{{ship}}_{frequency}.txt")
    assert_ships(emdata.read(root), "ship_2")


@pytest.mark.parametrize("name", ["tug/VV_{}deg.s1p", "tug/az{}_VV.s1p", "tug-VV-{}deg.s1p"])
def test_an_underscore_in_an_angle(tmp_path, name):
    phis = (0, 2.5, 5, 7.5)
    turntable(tmp_path, name, phis, lambda phi: f"{phi:.1f}".replace(".", "_"))
    assert_turntable(emdata.read(tmp_path, theta=90, pattern=suggested(tmp_path)), phis)


@pytest.mark.parametrize("name", ["tug/VV-az{}.s1p", "tug/az{}-VV.s1p", "tug/m-az{}/VV.s1p"])
def test_a_hyphen_is_a_sign_where_siblings_have_none(tmp_path, name):
    cube = emdata.read(turntable(tmp_path, name, (-30, 0, 20)), theta=90, ship="tug")
    assert_turntable(cube, (-30, 0, 20))
    assert not any("hyphen" in note for note in step_of(cube).assumptions)


@pytest.mark.parametrize(
    ("name", "phis", "note"),
    [("tug/VV-az-{}.s1p", (10, 30), "is no minus"), ("tug/az{}_VV.s1p", (-30, -10), "is a minus")],
)
def test_a_lone_hyphen_is_an_assumption(tmp_path, name, phis, note):
    cube = emdata.read(turntable(tmp_path, name, phis), theta=90)
    assert_turntable(cube, phis)
    assert any(note in each for each in step_of(cube).assumptions)


@pytest.mark.parametrize(
    "name",
    ["az{}el0_VV", "tug_{}_deg_VV", "rot_{}degrees_VV", "ang{}_VV", "el0az{}_VV", "VV-{}deg"],
)
def test_spellings_of_angles(tmp_path, name):
    turntable(tmp_path, f"tug/{name}.s1p", (-10, 0, 30))
    assert_turntable(emdata.read(tmp_path, theta=90), (-10, 0, 30))


@pytest.mark.parametrize("model", ["{}_{}P", "{}_{}", "{1}P_{0}"])
@pytest.mark.parametrize("suffix", ["_FarField1.ffe", ".out"])
def test_feko_models_for_each_polarization_are_one_ship(tmp_path, model, suffix):
    for wave in "HV":
        text = listing_text(wave) if suffix == ".out" else feko_text("tug", wave)
        put(tmp_path / f"a_{wave}{suffix}", text.replace("tug", model.format("tug", wave)))
    assert_ships(emdata.read(tmp_path), "tug")


def test_a_feko_model_keeps_a_polarization_that_is_its_name(tmp_path):
    path = put(tmp_path / "a.ffe", feko_text("HP Endeavour", "H"))
    assert_ships(emdata.read(path, polarization="H"), "HP Endeavour", channels=2)


@pytest.mark.parametrize(
    "name", ["{ship}_{pol} " + T, "{ship}/f={f}_{pol}.txt", "{ship}_{pol}/" + T]
)
def test_a_letter_is_the_polarization_if_nothing_is_clearer(tmp_path, name):
    cst_tree(tmp_path, SHIPS, name)
    assert_ships(emdata.read(tmp_path, monostatic=True), *SHIPS)
    with pytest.raises(EmdataError, match="path says H, but --polarization says V"):
        emdata.read(tmp_path, monostatic=True, polarization="V")


def test_a_letter_contradicts_the_flag_for_one_channel(tmp_path):
    path = put(tmp_path / "tug_H.csv", table_text("f[GHz],theta,phi,Re,Im", channel="HH"))
    assert_ships(emdata.read(path), "tug", channels=1)
    with pytest.raises(EmdataError, match="disagree: H, V"):
        emdata.read(path, polarization="V")


@pytest.mark.parametrize("name", ["{pol}P/{ship} " + T, "{ship}_{pol}P " + T])
def test_a_letter_yields_to_a_clearer_polarization(tmp_path, name):
    assert_ships(emdata.read(cst_tree(tmp_path, ["Mk_H", "Mk_V"], name)), "Mk_H", "Mk_V")


@pytest.mark.parametrize("ship", ["HP Endeavour", "ship_HP_1", "VH-71", "Endeavour HP"])
def test_a_polarization_folder_wins_over_a_longer_name(tmp_path, ship):
    assert_ships(emdata.read(cst_tree(tmp_path / "export", [ship])), ship)
    assert_ships(emdata.read(tmp_path / "export" / ship / "VP"), ship, channels=2)


@pytest.mark.parametrize(
    ("given", "folder"), [("cst_export", "HP Endeavour"), ("HP backup", "tug"), ("HP-Z840", "tug")]
)
def test_a_longer_name_does_not_say_monostatic(tmp_path, given, folder):
    root = cst_tree(tmp_path / given, [folder], "{ship}/" + T, incident="V")
    with pytest.raises(EmdataError, match="--monostatic"):
        emdata.read(root)
    with pytest.raises(EmdataError, match="gives the incident polarization"):
        emdata.read(root, monostatic=True)
    cube = emdata.read(root, monostatic=True, polarization="V")
    assert_ships(cube, folder, channels=2)
    assert any("HP is part of the name" in note for note in step_of(cube).assumptions)


def test_a_bare_number_may_be_the_frequency(tmp_path):
    cst_tree(tmp_path, pattern="{ship}/{pol}P/{f}.txt")
    assert suggested(tmp_path) == "{frequency}.txt"
    assert_ships(emdata.read(tmp_path, pattern="{frequency}.txt"), "tug")
    assert_ships(emdata.read(tmp_path / "tug", pattern="{frequency}.txt"), "tug")
