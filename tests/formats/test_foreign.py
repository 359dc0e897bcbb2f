import pytest

import emdata
from emdata import EmdataError
from emdata.provenance import step_of
from tests.formats.exports import cst_text, cst_tree, put


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("sweep.mat", b"MATLAB 5.0 MAT-file", "MATLAB"),
        ("sweep", b"\x93NUMPY\x01", "NumPy"),
        ("more.zip", b"PK\x03\x04", "ZIP"),
        ("az0.s1p", "! a\n# GHz S RI R 50\n1 0 0\n", "Touchstone"),
        ("field.txt", "// CST Farfield Source File\n", "far-field source"),
        ("rcs.csv", "theta,phi,rcs\r\n90,0,1.5\r\n90,1,2.5\r\n", "table of numbers"),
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
    assert len(step_of(emdata.read(tmp_path)).sources) == 10


def test_no_real_sample_is_taken_for_what_it_is_not(reference_data):
    listing = (reference_data / "samples/EXPECTED.tsv").read_text().splitlines()[1:]
    for name, _, monostatic, *_ in (line.split("\t") for line in listing):
        if not (monostatic.startswith("yes") and name.endswith((".ffe", ".json", ".h5"))):
            with pytest.raises(EmdataError, match=r"this is|antenna pattern|may be bistatic"):
                emdata.read(reference_data / "samples" / name, polarization="V")
