"""`emdata ingest` on a tree of CST tables, against a plain np.loadtxt loop into Zarr.

    python scripts/bench/ingest.py [--ships 6] [--repeats 3]

Six ships make 7,212 tables of 1,573 rows, 1.7 GB, in a temporary folder.
"""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import zarr

THETA, PHI = np.arange(60.0, 91.0, 2.5), np.arange(0.0, 181.0, 1.5)
FREQUENCY_HZ = np.linspace(3e9, 3.6e9, 601)
CHANNELS = ["HH", "HV", "VH", "VV"]
SPEED_OF_LIGHT = 299_792_458


def baseline(export: Path, out: Path) -> None:
    """What a researcher would write: no checks and no hashes."""
    ships = sorted(export.iterdir())
    shape = (len(CHANNELS), THETA.size * PHI.size, FREQUENCY_HZ.size)
    cube = zarr.create_array(
        out, shape=(len(ships), *shape), chunks=(1, 1, *shape[1:]), dtype="c8", compressors=None
    )
    for index, ship in enumerate(ships):
        values = np.empty(shape, np.complex64)
        for incident in "HV":
            files = {
                float(re.findall(r"f=([\d.]+)", path.name)[0]) * 1e9: path
                for path in (ship / f"{incident}P").iterdir()
            }
            for step, hertz in enumerate(sorted(files)):
                rows = np.loadtxt(files[hertz], skiprows=2)
                lag = 2 * np.pi * hertz / SPEED_OF_LIGHT
                for received, column in (("V", 3), ("H", 5)):
                    phase = np.radians(rows[:, column + 1]) + lag
                    amplitude = 10 ** (rows[:, column] / 20) * np.exp(1j * phase)
                    values[CHANNELS.index(received + incident), :, step] = amplitude
        cube[index] = values


def write_export(folder: Path, ships: int) -> None:
    import emdata
    from emdata.formats import write_cst

    theta, phi = (grid.ravel() for grid in np.meshgrid(THETA, PHI, indexing="ij"))
    for ship in range(ships):
        parts = np.random.default_rng(ship).normal(size=(4, theta.size, FREQUENCY_HZ.size, 2))
        cube = emdata.from_arrays(
            parts @ [1, 1j],
            frequency=FREQUENCY_HZ,
            theta=theta,
            phi=phi,
            polarization=CHANNELS,
            ship=f"ship{ship:03}",
        )
        write_cst(cube, folder, digits=4)


def main(ships: int, repeats: int) -> None:
    from harness import EMDATA, Measurement, compare, measure, typical

    with tempfile.TemporaryDirectory() as scratch:
        export, store, plain = (Path(scratch, name) for name in ("export", "store", "plain"))
        write_export(export, ships)
        sizes = [path.stat().st_size for path in export.rglob("*.txt")]

        def afresh(output: Path, *command: object) -> Measurement:
            shutil.rmtree(output, ignore_errors=True)
            return measure([*command, output])

        measure([*EMDATA, "ingest", export / "ship000" / "HP", "--dry-run"])  # compiles the parser
        ours = typical(lambda: afresh(store, *EMDATA, "ingest", export, "--store"), repeats)
        loop = (sys.executable, __file__, "--baseline", export)
        theirs = typical(lambda: afresh(plain, *loop), repeats)

        (stored,) = store.glob("versions/*/cube.zarr/scattering")
        for ship in range(ships):
            np.testing.assert_allclose(zarr.open(stored)[ship], zarr.open(plain)[ship], rtol=1e-5)
        compare(f"ingest {len(sizes):,} tables ({sum(sizes) / 1e9:.2f} GB)", ours, theirs)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ships", type=int, default=6)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--baseline", nargs=2, type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.baseline:
        baseline(*arguments.baseline)
    else:
        main(arguments.ships, arguments.repeats)
