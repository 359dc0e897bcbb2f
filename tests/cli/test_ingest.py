import hashlib
import json
from pathlib import Path

import pytest

import emdata
from emdata.cli import main
from tests.formats.exports import assert_right, cst_tree, put
from tests.formats.more_exports import matrix, saved, table_text


@pytest.fixture
def run(capsys):
    def run(*words, code=0):
        with pytest.raises(SystemExit) as ended:
            main(["ingest", *map(str, words)])
        printed = capsys.readouterr()
        assert ended.value.code == code, printed.err
        return (
            printed.err if code else json.loads(printed.out) if "--json" in words else printed.out
        )

    return run


@pytest.fixture
def export(tmp_path):
    return cst_tree(tmp_path / "my export", ["tug", "ferry"])


def test_the_summary_and_the_stored_version(run, export):
    for name in ("README.txt", ".DS_Store", "tug/view.PNG", "tug/VP/._farfield (f=3) [pw].txt"):
        put(export / name, b"\x89 words")
    text = run(export, "--label", "tug=small")
    told = ["Wrote my export", "ferry, tug", "HH, HV, VH, VV", "14.99 m", "20 files", "in GHz"]
    assert [
        part for part in [*told, "view.PNG: a picture", "README", ".DS_S"] if part not in text
    ] == []
    cube = emdata.open("my export")
    assert cube.label.values.tolist() == ["ferry", "small"]
    assert_right(cube, "tug")
    sources = emdata.Store().resolve().manifest["sources"]
    assert len(sources) == 20
    for source in sources:
        assert source["sha256"] == hashlib.sha256(Path(source["path"]).read_bytes()).hexdigest()
        assert source["labels"]["ship"] == Path(source["path"]).parts[-3]


def test_a_dry_run_finds_the_same_and_writes_nothing(run, export, tmp_path):
    dry = run(export, "--dry-run", "--json")
    assert not (tmp_path / "store").exists()
    real = run(export, "--json")
    assert all(dry[key] == real[key] for key in ("id", "contents", "assumptions", "files"))


def test_a_store_inside_the_folder_is_skipped(run, export):
    first, second = (run(export, "--store", export / "out", "--json") for _ in range(2))
    assert (second["id"], second["reused"]) == (first["id"], True)
    assert second["skipped"] == [{"path": str(export / "out"), "reason": "an emdata store"}]


def test_into_makes_a_child_with_its_own_name_and_shares_shards(run, export, tmp_path):
    parent = run(export, "--json")
    child = run(cst_tree(tmp_path / "late", ["yacht"]), "--into", "my export", "--json")
    assert (child["name"], child["parents"]) == ("my export-late", [parent["id"]])
    assert child["contents"]["ships"] == ["ferry", "tug", "yacht"]
    old, new = (Path(each["path"]) / "scattering/c/1/0/0/0" for each in (parent, child))
    assert new.samefile(old)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--label", "tug"], "SHIP=CLASS"),
        (["--map", "phi"], "WHAT=NAME"),
        (["--center", "9.5"], "Give its unit"),
        (["--polarization", "X"], "V or H"),
        (["--frequency-unit", "m"], "not a frequency unit"),
        (["--exclude", "*.txt"], "No data in"),
        (["--exclude", "tug/VP/farfield (f=3.01) [pw].txt"], "tug HV has no 3.01 GHz"),
        (["--ship", "one"], "conflict"),
        (["no such folder"], "does not exist"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(run, export, tmp_path, words, message):
    assert message in run(export, *words, code=2)
    assert not (tmp_path / "store").exists()


def test_the_options_for_tables_arrays_and_profiles(run, tmp_path):
    bare = put(tmp_path / "a/tug.txt", table_text(None))
    run(bare, "--columns", "frequency,theta,phi,VV.re,VV.im", "--frequency-unit", "GHz")
    assert_right(emdata.open("tug"), "tug")
    array = put(tmp_path / "b/tug.mat", saved("mat7", Es=matrix()))
    words = "--variable Es --dims frequency,angle --center 3.02GHz --bandwidth 40MHz --theta 90"
    run(array, *words.split(), "--phi", "0:60:30", "--polarization", "VV")
    assert emdata.open("tug").sizes["angle"] == 3
    assert_right(emdata.open("tug"), "tug")
    profiles = put(tmp_path / "set.csv", "class_name,azimuth_deg,r0,r1\ntug,5,0,-20\n")
    words = "--profiles r* --map ship=class_name --map phi=azimuth_deg --scale db"
    run(profiles, *words.split())
    assert emdata.open("set").hrrp.values.ravel().tolist() == pytest.approx([1, 0.1])
