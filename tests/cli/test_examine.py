import base64
from html.parser import HTMLParser

import numpy as np
import pytest

import emdata
from tests.curation.fleets import awkward_cubes, cube_of, fleet_echoes


@pytest.fixture
def here(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    emdata.Store().commit(emdata.split(cube_of(fleet_echoes())), "sound/fleet")
    return tmp_path / "here"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_audit_exits_1_on_an_error_alone(cli, here):
    assert cli("audit").code == 0
    assert cli("split", "--by", "random").code == 0
    result = cli("audit", "--json")
    assert (result.code, result.json["ok"]) == (1, False)
    first = result.json["findings"][0]
    assert (first["check"], first["severity"]) == ("leak_copies", "error")
    assert "emdata split --by aspect" in first["message"]


def test_plot_names_its_file_and_overwrites_only_when_asked(cli, here):
    assert cli("plot", "--kind", "polar", "--json").json["plots"] == ["polar"]
    (written,) = here.iterdir()
    assert written.name == "sound_fleet-polar.png"
    written.write_text("mine")
    assert "--overwrite" in cli("plot", "--kind", "polar").err
    assert written.read_text() == "mine"
    assert cli("plot", "--kind", "polar", "--overwrite").code == 0
    assert written.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("plot --kind pie", "must be one of"),
        ("plot --kind clutter", "emdata augment"),
        ("plot --kind ship", "no mesh"),
        ("plot --ship tug", "The ships are ship1"),
        ("plot --polarization LL", "has HH, HV"),
        ("plot --draw 1", "from 0 to 0"),
        ("plot --dpi 0", "--dpi"),
        ("plot --out a.docx", ".png"),
        ("report --out card.pdf", ".html"),
        ("report --out .", "not a file"),
        ("export out.xlsx", "--format"),
        ("export a b c", "one version"),
        ("export nothing out.nc", "no version"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(cli, here, words, said):
    result = cli(*words.split())
    assert result.code == 2
    assert said in result.err
    assert not list(here.iterdir())


def test_the_card_is_self_contained_and_keeps_names_as_text(cli, here):
    names = ["<script>alert(1)</script>", "{{ 7 * 7 }} & $x^$", "驱逐舰"]
    sweeps = fleet_echoes()
    sweeps[0, 0, 3] = np.nan
    cube = emdata.split(emdata.augment(cube_of(sweeps, ship=names), scr=12.5))
    version = emdata.Store().commit(cube, "<b>bold</b>")
    result = cli("report", "--out", "card.html", "--json").json
    page = Page(here / "card.html")

    assert not page.tags & {"script", "b", "link", "iframe"}
    pictures = [link for link in page.links if not link.startswith("#")]
    assert result["plots"] == ["profiles", "aspect", "polar", "sweeps", "clutter", "split"]
    assert len(pictures) == 6
    for link in pictures:
        assert base64.b64decode(link.removeprefix("data:image/png;base64,")).startswith(b"\x89PNG")
    messages = [finding["message"] for finding in result["findings"]]
    for text in (*names, *messages, "<b>bold</b>", version.id, "SCR 12.5 dB", "No isar plot"):
        assert text in page.text
    assert f"{int((cube['split'] == 0).sum()) * 4:,}" in page.text


@pytest.mark.parametrize("kind", ["profiles", "one look", "zeros"])
def test_a_bare_cube_gets_a_card(tmp_path, kind):
    card = emdata.report(awkward_cubes()[kind], tmp_path / "card.html")
    assert "profiles" in card.plots
    assert "Made or edited in Python" in Page(card.path).text


def test_export_takes_an_optional_version(cli, here):
    assert cli("export", "a.nc", "--json").json["path"] == str(here.resolve() / "a.nc")
    assert cli("export", "sound/fleet", "b.dat", "--format", "npz").code == 0
    with np.load(here / "b.dat") as archive:
        assert archive["scattering"].shape == (3, 4, 120, 64)
    assert cli("export", "a.nc").code == 2
    assert cli("ingest", "a.nc", "--name", "back").code == 0
    assert emdata.open("back").identical(emdata.open("sound/fleet"))
