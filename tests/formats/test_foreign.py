import pytest

import emdata
from emdata import EmdataError
from emdata.provenance import step_of
from tests.formats.exports import cst_text, cst_tree, put


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("sweep.mat", b"MATLAB 5.0 MAT-file", "MATLAB"),
        ("more.zip", b"PK\x03\x04", "ZIP"),
        ("set.pkl", b"\x80\x04", "pickle"),
        ("horn.ffd", "0 180 3\n0 360 3\nFrequencies 1\nFrequency 1e9\n1 0 0 0\n", "antenna"),
        ("gain.csv", "theta,phi,Gain (dBi)\n90,0,1.5\n90,1,2.5\n", "antenna pattern"),
        ("profile.out", "1.5\n2.5\n3.5\n4.5\n", "table of numbers"),
        ("run.ffe", b"\x8f\x00\x13", "damaged"),
    ],
)
def test_other_data_is_refused_as_what_it_is(tmp_path, name, content, kind):
    put(cst_tree(tmp_path) / name, content)
    with pytest.raises(EmdataError, match=f"{name}: .*{kind}.*--exclude"):
        emdata.read(tmp_path)
    assert emdata.read(tmp_path, exclude=name).ship.item() == "tug"


def test_documents_and_scripts_may_quote_a_format(tmp_path):
    for name in ("README.txt", "parse.py"):
        put(cst_tree(tmp_path) / name, f"The tables look like this:\n{cst_text()}and so on.\n")
    put(tmp_path / "ships.txt", "The tug is 30 m long.\n")
    put(tmp_path / "run.json", '{"angles": [\n1,\n2\n]}')
    assert len(step_of(emdata.read(tmp_path)).sources) == 10
