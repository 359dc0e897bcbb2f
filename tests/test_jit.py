import os
import subprocess
import sys
from pathlib import Path

KERNEL = """
from emdata.jit import kernel
from chain.{0} import {0}

@kernel()
def {1}():
    return {2}
"""


def test_an_upgrade_reaches_cached_kernels_whose_own_files_are_unchanged(tmp_path):
    (chain := tmp_path / "chain").mkdir()
    (chain / "middle.py").write_text(KERNEL.format("size", "middle", "size + 1"))
    (chain / "top.py").write_text(KERNEL.format("middle", "top", "10 * middle()"))
    program = "from chain.top import top; print(top(), bool(top.stats.cache_hits))"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    printed = []
    for size in (1, 1, 2):
        (chain / "size.py").write_text(f"size = {size}")
        command = [sys.executable, "-B", "-c", program]
        printed += subprocess.check_output(command, cwd=tmp_path, env=environment).splitlines()
    assert printed == [b"20 False", b"20 True", b"30 False"]
