"""The entry point of `emdata` and `python -m emdata`."""

import atexit
import gc
import sys

from emdata.interruption import ending_on_ctrl_c


def run() -> None:
    """Run the command line as a process of its own."""
    # The libraries make a million objects that live to the end. Searching them for cycles, on
    # import and again on exit, would add half a second to every command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if hasattr(sys.stdout, "reconfigure"):  # a pipe on Windows has a code page without θ or φ
        sys.stdout.reconfigure(errors="backslashreplace")
    with ending_on_ctrl_c():
        from emdata.cli import main

        main()


if __name__ == "__main__":
    run()
