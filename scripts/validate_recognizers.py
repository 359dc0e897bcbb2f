"""Print the table of docs/results.md for measured profiles.

Run `python -m scripts.validate_recognizers [MODEL]...` in the repository's root, with
EMDATA_REFERENCE_DATA naming the folder that holds datasets/mstar_hrrp/mstar_hrrp.csv.
"""

import logging
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import emdata

MODELS = "keel", "resnet", "light-transformer", "rocket", "svm", "nearest-neighbour"
BLOCK = 12
TEST_FOLDS = 3, 4
"""Of floor(azimuth / BLOCK) mod 5. Keel's design was chosen on folds 1 and 2."""

# The file's values seem to be dB/100.
SCALES = {"linear": lambda values: 10 ** (5 * values), "logarithmic": lambda values: values + 0.4}


def cube(names: np.ndarray, azimuths: np.ndarray, profiles: np.ndarray):
    """One ship for each class, padded to the largest."""
    classes, counts = np.unique(names, return_counts=True)
    hrrp = np.full((len(classes), 1, counts.max(), profiles.shape[1]), np.nan)
    phi = np.full((len(classes), counts.max()), np.nan)
    for ship, (name, count) in enumerate(zip(classes, counts, strict=True)):
        hrrp[ship, 0, :count], phi[ship, :count] = profiles[names == name], azimuths[names == name]
    return emdata.from_arrays(hrrp=hrrp, phi=phi, theta=73, ship=classes, polarization="HH")


def main() -> None:
    logging.getLogger("emdata").setLevel(logging.ERROR)
    file = Path(os.environ["EMDATA_REFERENCE_DATA"], "datasets", "mstar_hrrp", "mstar_hrrp.csv")
    table = np.loadtxt(file, str, delimiter=",", skiprows=1)
    names, azimuths, values = table[:, 0], table[:, 2].astype(float), table[:, 3:].astype(float)
    # The file's own alignment gives the class away.
    values = np.array([np.roll(row, len(row) // 2 - row.argmax()) for row in values])
    for model in sys.argv[1:] or MODELS:
        for scale, convert in SCALES.items():
            right = samples = seconds = 0.0
            for fold in TEST_FOLDS:
                held = azimuths // BLOCK % 5 == fold
                known, test = (
                    cube(names[rows], azimuths[rows], convert(values[rows]))
                    for rows in (~held, held)
                )
                # Validation takes a tenth of the looks in the training blocks.
                known = emdata.split(known, by="look", test=0, validation=0.1)
                with tempfile.TemporaryDirectory() as folder:
                    run = emdata.train(known, model=model, out=folder)
                    accuracy = emdata.evaluate(folder, test, part="all").accuracy
                right, samples = right + accuracy * held.sum(), samples + held.sum()
                seconds += run.checkpoint.training["cpu_seconds"] / len(TEST_FOLDS)
            print(
                f"{model}, {scale}: {right / samples:.1%} of {samples:,.0f}, {seconds:.0f} CPU s",
                flush=True,
            )


if __name__ == "__main__":
    main()
