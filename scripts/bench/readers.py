"""Each reader against the bare library call on the same bytes: one large file, and many small.

    python scripts/bench/readers.py [--values 500000] [--files 2000] [--only csv npz]

`reader` is the format's own work: bytes to checked samples in the cube's conventions, without the
SHA-256 that every source gets. `read` is all of `emdata.read`, which also finds, hashes, spools
and merges. Times are CPU seconds in a warm process, and a ratio above 1 means emdata is slower.
"""

import argparse
import io
import re
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io
from skrf.io.touchstone import Touchstone

import emdata
from emdata.formats import FORMATS
from emdata.formats.base import File
from emdata.formats.facts import Facts, Place
from emdata.formats.options import Options, checked

POINTS = 200
RANDOM = np.random.default_rng(0)
BAND = {"center": "3GHz", "bandwidth": "200MHz", "polarization": "VV"}
ARRAY = {**BAND, "variable": "Es", "dims": "frequency,angle", "theta": 90}


@dataclass(frozen=True)
class Case:
    """`write` makes a file of so many values at an azimuth. `share` shrinks a wordy format."""

    suffix: str
    write: Callable[[int, float], bytes]
    bare: Callable[[Path], object]
    options: dict[str, Any] = field(default_factory=dict)
    share: float = 1


def grid(count: int, azimuth: float) -> tuple[np.ndarray, ...]:
    """GHz, θ and φ of `count` samples, and four parts of a field."""
    index = np.arange(count)
    place = 3 + index % POINTS / 1000, np.full(count, 90.0), azimuth + index // POINTS / 100
    return *place, *RANDOM.normal(size=(4, count))


def printed(head: str, row: str, *columns: np.ndarray) -> bytes:
    return (head + (row * len(columns[0])) % tuple(np.column_stack(columns).ravel())).encode()


def table(head: str) -> Callable[[int, float], bytes]:
    return lambda n, azimuth: printed(head, "%.3f,%g,%.2f,%.6e,%.6e\n", *grid(n, azimuth)[:5])


def profiles(count: int, azimuth: float) -> bytes:
    rows = count // POINTS
    head = "azimuth_deg," + ",".join(f"r{n}" for n in range(POINTS)) + "\n"
    cells = RANDOM.uniform(size=(POINTS, rows))
    return printed(head, "%.2f" + ",%.6f" * POINTS + "\n", azimuth + np.arange(rows) / 100, *cells)


def cst_table(count: int, azimuth: float) -> bytes:
    head = "Theta [deg.] Phi [deg.] Abs(RCS)[m^2] Abs(Theta)[m^2] Phase(Theta)[deg.] "
    head += "Abs(Phi)[m^2] Phase(Phi)[deg.] Ax.Ratio[dB]\n-----\n"
    index, (v, h) = np.arange(count), RANDOM.uniform(1, 9, (2, count))
    angles = index % POINTS / 2, azimuth + index // POINTS / 100
    return printed(head, "%8.3f%16.3f" + "%20.3e" * 6 + "\n", *angles, v + h, v, h, h, v, v)


def cst_source(count: int, azimuth: float) -> bytes:
    head = "// CST Farfield Source File\n3.0\nFarfield\n1\n0 0 0\n0 0 1\n1 0 0\n1\n1\n0\n3e9\n"
    _, _, phi, *parts = grid(count, azimuth)
    row = "%8.3f %8.3f" + " %15.8e" * 4 + "\n"
    return printed(
        f"{head}{count // POINTS} {POINTS}\n", row, phi, np.arange(count) % POINTS / 2, *parts
    )


def cst_curves(count: int, azimuth: float) -> bytes:
    head = (
        '#Parameters = {a=%.2f}\n#"Frequency / GHz"\t"Monostatic VV [Re]"\t"Monostatic VV [Im]"\n'
    )
    gigahertz, _, _, real, imaginary = grid(POINTS, 0)[:5]
    body = printed("#-----\n", "%.13f\t%.13f\t%.13f\n", gigahertz, real, imaginary)
    return b"".join((head % (azimuth + n / 100)).encode() + body for n in range(count // POINTS))


def feko_far_field(count: int, azimuth: float) -> bytes:
    gigahertz, theta, phi, a, b, c, d = grid(count, azimuth)
    block = "#Frequency: %.8E\n#Result Type: RCS\n#Incident Wave Direction: (%.8E, %.8E)\n"
    block += "#Theta Phi Re(Etheta) Im(Etheta) Re(Ephi) Im(Ephi) RCS(Theta) RCS(Phi)\n"
    columns = gigahertz * 1e9, theta, phi, theta, phi, a, b, c, d, a * a + b * b, c * c + d * d
    return printed("##File Type: Far field\n", block + "%19.8E" * 8 + "\n", *columns)


def feko_listing(count: int, azimuth: float) -> bytes:
    gigahertz, theta, phi, a = grid(count, azimuth)[:4]
    block = "EXCITATION BY INCIDENT PLANE\nFREQ = %.5E\nTHETA = %.2f PHI = %.2f\n"
    block += "".join(f"|E0{x}| = {x == 'Z':d}.00000E+00 ARG(E0{x}) = 0.00\n" for x in "XYZ")
    block += "VALUES OF THE SCATTERED ELECTRIC FIELD STRENGTH IN THE FAR FIELD in V\ndirection\n"
    block += " %.2f %.2f %.3E 10.00 0.000E+00 0.00 %.5E\n"
    columns = gigahertz * 1e9, theta, phi, theta, phi, abs(a), 4 * np.pi * a * a
    return printed("FEKO Version 2021\n", block, *columns)


def listing_rows(path: Path) -> np.ndarray:
    return np.loadtxt(re.findall(r"direction\n(.*)", path.read_text()))


def touchstone(count: int, azimuth: float) -> bytes:
    hertz = 3e9 + 1e3 * np.arange(count)
    return printed("# Hz S RI R 50\n", "%.1f %.6e %.6e\n", hertz, *RANDOM.normal(size=(2, count)))


def array(save: Callable[[io.BytesIO, np.ndarray], object]) -> Callable[[int, float], bytes]:
    def write(count: int, azimuth: float) -> bytes:
        stream = io.BytesIO()
        save(stream, RANDOM.normal(size=(POINTS, count // POINTS, 2)) @ [1, 1j])
        return stream.getvalue()

    return write


def save_hdf5(stream: io.BytesIO, values: np.ndarray) -> None:
    with h5py.File(stream, "w") as file:
        file["Es"] = values


def hfss_table(count: int, azimuth: float) -> bytes:
    *place, a, b = grid(count, azimuth)[:5]
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        names = "Freq,IWaveTheta,IWavePhi,values_block_0"
        file["df/table"] = np.rec.fromarrays([*place, a + 1j * b], names=names)
    return stream.getvalue()


def load_hdf5(path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return file["Es" if "Es" in file else "df/table"][()]


def load_csv(path: Path) -> np.ndarray:
    return np.loadtxt(path, delimiter=",", skiprows=1)


REPORT = '"Freq [GHz]","IWaveTheta [deg]","IWavePhi [deg]",'
REPORT += '"re(ComplexMonostaticRCSTheta) []","im(ComplexMonostaticRCSTheta) []"\n'
FIELD = {"monostatic": True, "polarization": "V", "center": "3GHz"}
CASES = {
    "csv": Case(".csv", table("f[GHz],theta,phi,Re(VV),Im(VV)\n"), load_csv),
    "profiles": Case(".csv", profiles, load_csv, {"profiles": "r*"}, 4),
    "hfss-report": Case(".csv", table(REPORT), load_csv, {"polarization": "V"}),
    "hfss-h5": Case(".h5", hfss_table, load_hdf5, {"polarization": "VV", "frequency_unit": "GHz"}),
    "cst-table": Case(".txt", cst_table, lambda p: np.loadtxt(p, skiprows=2), FIELD, 0.4),
    "cst-ffs": Case(".ffs", cst_source, lambda p: np.loadtxt(p, skiprows=12), FIELD, 0.4),
    "cst-1d": Case(".txt", cst_curves, np.loadtxt, {"map": {"phi": "a"}}, 0.4),
    "feko-ffe": Case(".ffe", feko_far_field, np.loadtxt, {"polarization": "V"}, 0.1),
    "feko-out": Case(".out", feko_listing, listing_rows, {}, 0.05),
    "touchstone": Case(".s1p", touchstone, Touchstone, {"polarization": "VV"}, 0.2),
    "mat": Case(
        ".mat", array(lambda f, x: scipy.io.savemat(f, {"Es": x})), scipy.io.loadmat, ARRAY, 4
    ),
    "npy": Case(".npy", array(np.save), np.load, ARRAY, 4),
    "npz": Case(
        ".npz", array(lambda f, x: np.savez(f, Es=x)), lambda p: np.load(p)["Es"], ARRAY, 4
    ),
    "hdf5": Case(".h5", array(save_hdf5), load_hdf5, ARRAY, 4),
}


class Unhashed(File):
    def digest(self) -> Any:
        return None


def read_with_format(paths: list[Path], options: Options) -> None:
    for path in paths:
        file = Unhashed(path)
        reader = next(each for each in FORMATS if each.recognizes(file))
        reader.read(file, Facts(Place(path, (), ()), options))


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def report(title: str, case: Case, folder: Path, files: int, count: int) -> None:
    folder.mkdir()
    paths = [folder / f"az{n / 10:g}{case.suffix}" for n in range(files)]
    for number, path in enumerate(paths):
        path.write_bytes(case.write(count, number / 10))
    stated = {**case.options, "ship": "tug"}
    options = Options(**checked(stated))
    repeats = range(2 if files == 1 else 1)  # the first of them loads the libraries
    bare = min(cpu_seconds(lambda: [case.bare(path) is None for path in paths]) for _ in repeats)
    reader = min(cpu_seconds(lambda: read_with_format(paths, options)) for _ in repeats)
    whole = cpu_seconds(lambda: emdata.read(folder, **stated))
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    print(
        f"{title:<24}{megabytes:6.0f} MB  bare {bare:6.3f} s  reader {reader:6.3f} s "
        f"({reader / bare:5.2f}x)  read {whole:6.3f} s ({whole / bare:5.2f}x)",
        flush=True,
    )


def report_memory(folder: Path, count: int) -> None:
    """Peak memory must stay level as ships are added."""
    folder.mkdir()
    content = CASES["npy"].write(count, 0)
    for ships in (4, 16):
        for ship in range(ships):
            (folder / f"ship{ship}.npy").write_bytes(content)
        tracemalloc.start()
        emdata.read(folder, **ARRAY)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{ships} ships, {ships * len(content) / 1e6:.0f} MB: peak {peak / 1e6:.0f} MB")


def main(values: int, files: int, only: list[str]) -> None:
    for name in only:
        case = CASES[name]
        with tempfile.TemporaryDirectory() as scratch:
            count = max(1, int(values * case.share) // POINTS) * POINTS
            report(f"{name}, one file", case, Path(scratch, "large"), 1, count)
            number = files if case.share > 0.1 else max(1, files // 4)
            report(f"{name}, {number} files", case, Path(scratch, "small"), number, POINTS)
    with tempfile.TemporaryDirectory() as scratch:
        report_memory(Path(scratch, "ships"), max(values, POINTS))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=int, default=500_000)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    main(**vars(parser.parse_args()))
