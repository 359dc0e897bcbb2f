"""Time `emdata audit` and `emdata report` against `emdata augment` on the same cube."""

import argparse
import json
import shutil
import tempfile
from functools import partial
from pathlib import Path

from harness import EMDATA, Measurement, compare, measure, random_cube, typical

import emdata


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", type=int, nargs=4, default=(60, 4, 1573, 601))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        store, card = emdata.Store(Path(folder, "store")), Path(folder, "card.html")
        # With a split, so that the checks for leakage run too.
        cube = store.commit(emdata.split(random_cube(options.shape)), "clean").open()
        small = cube.isel(ship=slice(2), angle=slice(None, None, 4))
        emdata.report(emdata.augment(small, scr=10), card)  # compile once
        common = ("--store", store.path, "--json")

        def augment() -> Measurement:
            run = measure([*EMDATA, "augment", "clean", "--scr", 10, "--snr", 20, *common])
            shutil.rmtree(Path(json.loads(run.output)["path"]).parent)
            return run

        baseline = typical(augment, options.repeats)
        for command, *flags in (("audit",), ("report", "--out", card, "--overwrite")):
            run = partial(measure, [*EMDATA, command, "clean", *flags, *common])
            work = f"{command} against augment, {' x '.join(map(str, options.shape))}"
            compare(work, typical(run, options.repeats), baseline)


if __name__ == "__main__":
    main()
