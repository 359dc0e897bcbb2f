"""Check that the last commit installs into a clean environment, and does the main job there.

    python scripts/check_install.py                       # from a wheel, then from a git URL
    python scripts/check_install.py --python python3.12 --source wheel --venv kept

It needs git and a package index, and takes some minutes, so CI does not run it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Where each of the repository's folders lies once it is installed.
PACKAGES = {"emdata": "emdata", "recognizers": "recognizers", "catalogs": "emdata/catalogs"}
FLEET = """
fleet.ships = [{ type = "tug", length = 30 }, { type = "yacht", length = 15 }]
simulate = { points = 48, phi = "0:355:5", polarization = ["VV"] }
"""
# Each command, and a field of its result that must not be empty.
JOB = {
    "simulate fleet.toml": "id",
    "export cst_export --format cst": "path",
    "ingest cst_export": "id",
    "augment --scr 10": "id",
    "split": "id",
    "train --epochs 1 --out first": "samples",
    "evaluate first": "samples",
    "report --out card.html": "path",
    "run demo --dry-run": "steps",
    "run ten-ships-depth --dry-run": "cells",
    "models --model dual-path": "models",
}
WHERE = """
import emdata.catalogs.studies, recognizers, xarray
assert "emdata" in xarray.backends.list_engines()
for package in (emdata, emdata.catalogs, emdata.catalogs.studies, recognizers):
    print(package.__file__)
"""


def run(*words: str | Path, cwd: Path) -> str:
    """A program's output. No setting leads it to other code, or to the user's own store."""
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "EMDATA_STORE")}
    ended = subprocess.run(words, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if ended.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{ended.stdout}{ended.stderr}")
    return ended.stdout


def build_wheel(python: Path, commit: str, folder: Path) -> Path:
    """A wheel of the commit, which holds the packages' files, all of them and no others."""
    export = folder / "export"
    run("git", "archive", "--output", folder / "export.zip", commit, cwd=ROOT)
    with zipfile.ZipFile(folder / "export.zip") as archive:
        archive.extractall(export)
    wanted = {
        f"{installed}/{path.relative_to(export / source).as_posix()}"
        for source, installed in PACKAGES.items()
        for path in (export / source).rglob("*")
        if path.is_file()
    }
    run(python, "-m", "pip", "wheel", "--no-deps", export, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    if held != wanted:
        sys.exit(f"The wheel lacks {sorted(wanted - held)}, and adds {sorted(held - wanted)}.")
    print(f"{wheel.name} holds all {len(held)} files of the packages, and no other.")
    return wheel


def do_job(programs: Path, folder: Path) -> None:
    """Run the main job in an empty `folder`, with the environment's own code."""
    for file in run(programs / "python", "-c", WHERE, cwd=folder).splitlines():
        if not Path(file).resolve().is_relative_to(programs.parent):
            sys.exit(f"{file} was imported in place of the installed code.")
    (folder / "fleet.toml").write_text(FLEET, encoding="utf-8")
    for command, field in JOB.items():
        print(f"  emdata {command}", flush=True)
        result = json.loads(run(programs / "emdata", *command.split(), "--json", cwd=folder))
        if not result.get(field):
            sys.exit(f"Its result has no {field}: {result}")
    if "yacht" not in (folder / "card.html").read_text(encoding="utf-8"):
        sys.exit("The data card does not name the ships.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", default=sys.executable, help="The Python to install for.")
    parser.add_argument("--source", choices=["wheel", "git"], help="Default: both, in turn.")
    parser.add_argument("--venv", type=Path, help="Make or reuse this environment, and keep it.")
    asked = parser.parse_args()
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        venv = (asked.venv or folder / "venv").resolve()
        if not venv.exists():
            run(asked.python, "-m", "venv", venv, cwd=Path.cwd())
        programs = venv / ("Scripts" if os.name == "nt" else "bin")
        python = programs / "python"
        version = run(python, "--version", cwd=folder).strip()
        for source in [asked.source] if asked.source else ["wheel", "git"]:
            url = f"git+{ROOT.as_uri()}@{commit}"
            wanted = build_wheel(python, commit, folder) if source == "wheel" else url
            print(f"Installing {wanted} for {version} ...", flush=True)
            run(python, "-m", "pip", "uninstall", "--yes", "emdata", cwd=folder)
            run(python, "-m", "pip", "install", "--no-compile", wanted, cwd=folder)
            (folder / source).mkdir()
            do_job(programs, folder / source)
    print(f"Commit {commit[:7]} installs and works on {version}.")


if __name__ == "__main__":
    main()
