import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def output_of(program, folder, **settings):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": str(folder), **settings}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


def test_the_lanes_are_those_of_the_cpu_that_the_cache_is_for(tmp_path):
    """Unlike nodes of a cluster share one cache with this setting."""
    program = "from recognizers.lanes import LANES; print(LANES)"
    assert output_of(program, tmp_path, NUMBA_CPU_NAME="generic") == ["8"]
