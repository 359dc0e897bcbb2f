"""Each reader against the bare library call on the same bytes: one large file, and many small.

    python scripts/bench/readers.py [--values 500000] [--files 2000] [--export-mb 400] [--only csv]

`reader` is the format's own work: bytes to checked samples in the cube's conventions. `hashed`
adds the SHA-256 that every source gets, to the reader and to the bare call alike. `read` is all of
`emdata.read`, which also finds, spools and merges, over the hashed bare call. Times are CPU time
in a warm process, and a ratio above 1 means emdata is slower. `peak` is what `emdata.read`
allocates. The last lines give the resident memory of `emdata ingest` on one large ship.
"""

import argparse
import gc
import hashlib
import io
import re
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
import scipy.io
from harness import EMDATA, measure
from skrf.io.touchstone import Touchstone

import emdata
from emdata.formats import FORMATS
from emdata.formats.base import File
from emdata.formats.clues import Place, Selection
from emdata.formats.facts import Facts
from emdata.formats.names import parse_name
from emdata.formats.options import Options, checked, flag

POINTS = 200
SAMPLE = 400  # of the small files, for the work that is the same on each; `read` takes them all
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


def save_hdf5(stream: IO[bytes], values: np.ndarray) -> None:
    with h5py.File(stream, "w") as file:
        file["Es"] = values


def hfss_table(count: int, azimuth: float) -> bytes:
    *place, a, b = grid(count, azimuth)[:5]
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        names = "Freq,IWaveTheta,IWavePhi,values_block_0"
        file["df/table"] = np.rec.fromarrays([*place, a + 1j * b], names=names)
    return stream.getvalue()


def load_hdf5(name: str) -> Callable[[Path], np.ndarray]:
    def load(path: Path) -> np.ndarray:
        with h5py.File(path) as file:
            return file[name][()]

    return load


def load_csv(path: Path) -> np.ndarray:
    return np.loadtxt(path, delimiter=",", skiprows=1)


REPORT = '"Freq [GHz]","IWaveTheta [deg]","IWavePhi [deg]",'
REPORT += '"re(ComplexMonostaticRCSTheta) []","im(ComplexMonostaticRCSTheta) []"\n'
FIELD = {"monostatic": True, "polarization": "V", "center": "3GHz"}
CASES = {
    "csv": Case(".csv", table("f[GHz],theta,phi,Re(VV),Im(VV)\n"), load_csv),
    "profiles": Case(".csv", profiles, load_csv, {"profiles": "r*"}, 4),
    "hfss-report": Case(".csv", table(REPORT), load_csv, {"polarization": "V"}),
    "hfss-h5": Case(
        ".h5", hfss_table, load_hdf5("df/table"), {"polarization": "VV", "frequency_unit": "GHz"}
    ),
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
    "hdf5": Case(".h5", array(save_hdf5), load_hdf5("Es"), ARRAY, 4),
}


class Unhashed(File):
    def digest(self) -> Any:
        return None


def read_with_format(paths: list[Path], options: Options) -> None:
    selection = Selection(paths)
    for path in paths:
        file = Unhashed(path)
        reader = next(each for each in FORMATS if each.recognizes(file))
        reader.read(file, Facts(Place(path, (), ()), options, selection=selection))


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        parse_name.cache_clear()  # a user's files are new to the process
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def hash_seconds(paths: list[Path]) -> float:
    """Of the hash alone, on bytes that are already in memory."""
    contents = [path.read_bytes() for path in paths]
    return cpu_seconds(lambda: [hashlib.sha256(each).digest() for each in contents], 2)


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def ratios(case: Case, folder: Path, files: int, count: int) -> str:
    """The cells of the table for so many files of `count` values."""
    folder.mkdir()
    paths = [folder / f"az{n / 10:g}{case.suffix}" for n in range(files)]
    for number, path in enumerate(paths):
        path.write_bytes(case.write(count, number / 10))
    stated = {**case.options, "ship": "tug"}
    options = Options(**checked(stated))
    sample = paths[:SAMPLE]
    if files > 1:  # load the libraries
        case.bare(paths[0])
        emdata.read(paths[0], **stated)
    gc.collect()
    gc.freeze()  # or whichever side meets a full collection pays for every import

    repeats = 2 if files == 1 else 1
    bare = cpu_seconds(lambda: [case.bare(path) is None for path in sample], repeats) / len(sample)
    reader = cpu_seconds(lambda: read_with_format(sample, options), repeats) / len(sample)
    whole = cpu_seconds(lambda: emdata.read(folder, **stated), 1) / files
    hashing = hash_seconds(sample) / len(sample)
    hashed = bare + hashing
    cells = f"{bare * 1e3:9.2f}{reader / bare:7.2f}x{(reader + hashing) / hashed:7.2f}x"
    cells += f"{whole / hashed:7.2f}x"
    if files > 1:
        return f"{files:6}{cells}"
    peak = peak_bytes(lambda: emdata.read(folder, **stated))
    return f"{paths[0].stat().st_size / 1e6:5.0f}{cells}{peak / 1e6:9.0f}"


def write_export(name: str, path: Path, megabytes: float) -> dict[str, Any]:
    """One ship in one file, and the options that read it."""
    if name == "csv":
        looks = max(1, int(megabytes * 1e6 / 42 / POINTS))
        head, _, rows = CASES[name].write(POINTS, 777).partition(b"\n")
        with path.open("wb") as stream:
            stream.write(head + b"\n")
            stream.writelines(rows.replace(b"777.00", b"%.3f" % (n / 200)) for n in range(looks))
        return {}
    looks = max(1, int(megabytes * 1e6 / 8 / 2000))
    values = RANDOM.random((2000, 2 * looks), np.float32).view(np.complex64)
    with path.open("w+b") as file:
        (np.save if name == "npy" else save_hdf5)(file, values)
    return {**ARRAY, "phi": f"0:{(looks - 1) / 200}:0.005"}


def resident_mb(name: str, megabytes: float) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "tug" + CASES[name].suffix)
        options = write_export(name, path, megabytes)
        flags = [word for key, value in options.items() for word in (flag(key), value)]
        return measure([*EMDATA, "ingest", path, *flags, "--store", Path(scratch, "store")]).peak_mb


def main(values: int, files: int, export_mb: float, only: list[str]) -> None:
    columns = f"{'bare ms':>9}{'reader':>8}{'hashed':>8}{'read':>8}"
    print(f"{'':12}{'one large file':^47} | {'small files':^39}")
    print(f"{'':12}{'MB':>5}{columns}{'peak MB':>9} | {'files':>6}{columns}")
    for name in only:
        case = CASES[name]
        with tempfile.TemporaryDirectory() as scratch:
            count = max(1, int(values * case.share) // POINTS) * POINTS
            small = ratios(case, Path(scratch, "small"), max(2, files), POINTS)
            large = ratios(case, Path(scratch, "large"), 1, count)
        print(f"{name:12}{large} | {small}", flush=True)
    if exports := [name for name in ("npy", "hdf5", "csv") if name in only and export_mb]:
        peaks = ", ".join(f"{name} {resident_mb(name, export_mb):.0f} MB" for name in exports)
        print(
            f"Peak of emdata ingest on one ship of {export_mb:g} MB: {peaks}. "
            f"On a tiny one: {resident_mb(exports[0], 0.1):.0f} MB."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=int, default=500_000)
    parser.add_argument("--files", type=int, default=2000)
    parser.add_argument("--export-mb", type=float, default=400, help="0 leaves those lines out")
    parser.add_argument("--only", nargs="+", choices=list(CASES), default=list(CASES))
    main(**vars(parser.parse_args()))
