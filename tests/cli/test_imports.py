"""A command loads no large library that it has no use for."""

import subprocess
import sys

import pytest

import emdata
from tests.cubes import random_cube

SCRIPT = """
import atexit, sys
from emdata.cli import main
atexit.register(lambda: print(*sys.modules))
main()
"""


@pytest.mark.parametrize(
    ("words", "needless"),
    [
        (["list"], {"numpy", "dask"}),
        (["copy", "clean", "other"], {"numpy", "dask"}),
        (["select", "--polarization", "HH"], {"numba", "torch", "matplotlib"}),
    ],
)
def test_a_command_imports_only_what_it_needs(words, needless, tmp_path):
    store = emdata.Store()
    store.commit(emdata.derive(random_cube()), "clean")
    command = [sys.executable, "-c", SCRIPT, *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "typer" in loaded
    assert not needless & loaded
