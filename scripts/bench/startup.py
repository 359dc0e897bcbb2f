"""Time `emdata --help` against `python -c "import xarray"`."""

import sys

from harness import EMDATA, compare, measure, typical

if __name__ == "__main__":
    ours = typical(lambda: measure([*EMDATA, "--help"]), repeats=7)
    compare("--help", ours, typical(lambda: measure([sys.executable, "-c", "import xarray"]), 7))
