"""The pinned environment that `scripts/demo`, `scripts/test` and CI set up and share."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FOLDER = ROOT / ".venv"
PYTHON = FOLDER / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(*arguments: object, cwd: Path = ROOT) -> None:
    """Run the environment's Python, and stop if it fails."""
    code = subprocess.run([PYTHON, *map(str, arguments)], cwd=cwd, check=False).returncode
    if code:
        sys.exit(code)


def set_up() -> None:
    """Make .venv and install emdata in it, unless that is done and nothing has changed."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("emdata needs Python 3.11 or later.")
    wanted = hashlib.sha256(os.fsencode(ROOT))
    for name in ("pyproject.toml", "constraints.txt"):
        wanted.update((ROOT / name).read_bytes())
    mark = FOLDER / "installed"
    if PYTHON.exists() and mark.exists() and mark.read_text() == wanted.hexdigest():
        return
    print(f"Installing emdata and its dependencies in {FOLDER} ...", flush=True)
    venv.create(FOLDER, with_pip=True, symlinks=os.name != "nt")
    run("-m", "pip", "install", "-q", "--constraint", "constraints.txt", "--editable", ".[dev,s3]")
    mark.write_text(wanted.hexdigest())


if __name__ == "__main__":
    set_up()
