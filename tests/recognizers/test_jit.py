import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
CALLED = """
from recognizers.jit import kernel

@kernel()
def number():
    return {}
"""
CALLER = """
from recognizers.jit import kernel
from upgraded.called import number

@kernel()
def twice():
    return 2 * number()
"""


def output_of(program, folder, **settings):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "NUMBA_CACHE_DIR": str(folder), **settings}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


def test_a_cached_kernel_follows_a_change_to_one_that_it_calls(tmp_path):
    (package := tmp_path / "upgraded").mkdir()
    (package / "caller.py").write_text(CALLER)
    program = "from upgraded.caller import twice; print(twice(), len(twice.stats.cache_hits))"
    for number, result_and_hits in [(1, ["2", "0"]), (1, ["2", "1"]), (5, ["10", "0"])]:
        (package / "called.py").write_text(CALLED.format(number))
        assert output_of(program, tmp_path) == result_and_hits


def test_the_lanes_are_those_of_the_cpu_that_the_cache_is_for(tmp_path):
    """Unlike nodes of a cluster share one cache with this setting."""
    program = "from recognizers.lanes import LANES; print(LANES)"
    assert output_of(program, tmp_path, NUMBA_CPU_NAME="generic") == ["8"]
