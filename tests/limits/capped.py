"""Runs every absurd command in this one process, under a cap on memory, and prints the endings."""

import io
import json
import resource
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from emdata.cli import main
from tests.limits.absurd import REFUSALS, write_inputs

CAP_BYTES = 2_000_000_000


def ending(command):
    before, out = set(Path().rglob("*")), io.StringIO()
    try:
        with redirect_stdout(out), redirect_stderr(io.StringIO()):
            main([*command.split(), "--json"])
    except SystemExit as ended:
        written = sorted(map(str, set(Path().rglob("*")) - before))
        return {"code": ended.code, "written": written, **json.loads(out.getvalue())}


if __name__ == "__main__":
    write_inputs()
    import torch  # noqa: F401 (a CUDA build maps gigabytes that it never touches)

    status = Path("/proc/self/status").read_text(encoding="ascii")
    in_use = 1024 * int(status.partition("VmData:")[2].split()[0])
    resource.setrlimit(resource.RLIMIT_DATA, (in_use + CAP_BYTES,) * 2)
    resource.setrlimit(resource.RLIMIT_RSS, (CAP_BYTES,) * 2)  # taken for the machine's memory
    print(json.dumps(list(map(ending, REFUSALS))))
