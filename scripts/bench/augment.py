"""Time `emdata augment --scr 10 --snr 20`, store to store, against a plain NumPy/SciPy script."""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr
import zarr
from harness import EMDATA, Measurement, compare, measure, random_cube, typical

import emdata


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=4, default=(60, 4, 1573, 601))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store, plain = emdata.Store(Path(folder, "store")), Path(folder, "plain.zarr")
        clean = store.commit(random_cube(options.shape), "clean")
        emdata.augment(clean.open().isel(ship=[0], angle=[0]), scr=10).compute()  # compile once
        written = []

        def ours() -> Measurement:
            for path in written:
                shutil.rmtree(path.parent)
            levels = ("--scr", 10, "--snr", 20)
            run = measure([*EMDATA, "augment", "clean", *levels, "--store", store.path, "--json"])
            written[:] = [Path(json.loads(run.output)["path"])]
            return run

        def baseline() -> Measurement:
            shutil.rmtree(plain, ignore_errors=True)
            script = Path(__file__).with_name("augment_baseline.py")
            return measure([sys.executable, script, clean.path, plain])

        compare(
            f"augment {' x '.join(map(str, options.shape))}",
            typical(ours, options.repeats),
            typical(baseline, options.repeats),
        )
        # Both did the same work: their random numbers differ, but not their statistics.
        np.testing.assert_allclose(
            xr.open_zarr(written[0])["features"][0, 0].mean(["polarization", "angle"]),
            zarr.open_array(plain, path="features")[0].mean(axis=(0, 1)),
            rtol=0.2,
            atol=0.05,
        )


if __name__ == "__main__":
    main()
