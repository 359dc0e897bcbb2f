"""What differs on Windows, imitated on any system."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import emdata
from emdata import EmdataError
from emdata.paths import file_name, with_matches
from tests.cubes import random_cube

COMMANDS = """
import json, sys, warnings
from emdata.__main__ import run

warnings.filterwarnings("error", category=EncodingWarning, module="emdata|recognizers")
for sys.argv[1:] in json.loads(sys.argv[1]):
    try:
        run()
    except SystemExit as ended:
        print("\\nexit", ended.code or 0)
"""


def test_a_cp1252_console_and_locale_lose_no_text(tmp_path):
    emdata.Store().commit(random_cube(ships=2, ship=["θ船", "é"]), name="first")
    commands = [
        ["simulate", "--help"],
        ["show"],
        ["export", "table.csv"],
        ["select", "--ship", "φ"],
    ]
    done = subprocess.run(
        [sys.executable, "-X", "warn_default_encoding", "-c", COMMANDS, json.dumps(commands)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    lines = done.stdout.decode("cp1252").splitlines()
    assert [line[5:] for line in lines if line.startswith("exit ")] == ["0", "0", "0", "2"]
    assert any("90°" in line for line in lines)
    rows = (tmp_path / "table.csv").read_bytes().decode("utf-8-sig").splitlines()
    assert {row.partition(",")[0] for row in rows} == {"ship", "θ船", "é"}


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("aux.stl", "_aux.stl"),
        ("COM1", "_COM1"),
        ("nul .txt", "_nul .txt"),
        ("auxiliary.stl", "auxiliary.stl"),
        ('a:b\\c?".', "a_b_c___"),
    ],
)
def test_names_become_files_that_windows_takes(text, name):
    assert file_name(text) == name


def test_a_ship_with_a_device_name_is_written_to_a_file(cli, tmp_path):
    catalog = tmp_path / "fleet.toml"
    catalog.write_bytes(b'[[fleet.ships]]\r\ntype = "tug"\r\nlength = 30\r\nname = "aux"\r\n')
    written = cli("fleet", catalog, "--out", tmp_path / "meshes", "--json").json["files"]
    assert [Path(path).name for path in written] == ["_aux.stl"]


def test_wildcards_that_no_shell_expanded_keep_the_order_of_the_arguments(tmp_path):
    for name in ("run-b", "run-a", "z[1]"):
        (tmp_path / name).mkdir()
    found = with_matches([tmp_path / "z[1]", tmp_path / "run-*"])
    assert [path.name for path in found] == ["z[1]", "run-a", "run-b"]


@pytest.mark.parametrize("command", [["compare"], ["figure", "learning"]])
def test_commands_on_runs_expand_wildcards(cli, tmp_path, command):
    (tmp_path / "run-a").mkdir()
    assert "run-a" in cli(*command, tmp_path / "run-*").err


def test_a_drive_letter_is_not_taken_for_a_module():
    with pytest.raises(EmdataError, match="Name the model in that file"):
        emdata.models(model=r"C:\models\mine.py")
