"""What the benchmarks share: timing whole processes, and printing ratios to a baseline."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    import xarray as xr

EMDATA = (sys.executable, "-m", "emdata")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mb: float
    output: str = ""
    cpu_seconds: float = 0.0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.peak_mb:.0f} MB"


def cpu_of_children() -> float:
    """The CPU time of the processes that have ended. Windows does not count it."""
    times = os.times()
    return times.children_user + times.children_system


def measure(command: Sequence[object]) -> Measurement:
    """Run a command. Memory is the peak resident size of it and its children, sampled."""
    if hasattr(os, "sync"):
        os.sync()  # an earlier run's unwritten data must not slow this one
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start, cpu, peak = time.perf_counter(), cpu_of_children(), 0
        process = psutil.Popen([str(word) for word in command], stdout=output, stderr=errors)
        family, rounds = [process], 0
        while process.poll() is None:
            try:
                if rounds % 25 == 24:
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.Error:
                family = [process]
            rounds += 1
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            print(errors.read().decode(errors="replace"), file=sys.stderr)
            raise subprocess.CalledProcessError(process.returncode, process.args)
        printed = output.read().decode(errors="replace")
        return Measurement(seconds, peak / 1e6, printed, cpu_of_children() - cpu)


def typical(run: Callable[[], Measurement], repeats: int = 3) -> Measurement:
    """The median times and the greatest memory of a few runs."""
    runs = [run() for _ in range(repeats)]
    seconds = statistics.median(one.seconds for one in runs)
    cpu = statistics.median(one.cpu_seconds for one in runs)
    return Measurement(seconds, max(one.peak_mb for one in runs), runs[-1].output, cpu)


def compare(work: str, ours: Measurement, baseline: Measurement) -> None:
    """Print one line: both measurements, and how many times faster emdata is."""
    print(f"{work}: emdata {ours}; baseline {baseline}; {baseline.seconds / ours.seconds:.2f}x")


def random_cube(shape: Sequence[int]) -> "xr.Dataset":
    """A lazy cube of Gaussian sweeps, of shape (ship, polarization, angle, frequency)."""
    import dask.array as da
    import numpy as np

    from emdata.cube import POLARIZATIONS, assemble, block_angles

    ships, channels, angles, points = shape
    chunks = (1, channels, block_angles(angles, channels * points * 8), 2 * points)
    parts = da.random.default_rng(0).standard_normal(
        (ships, channels, angles, 2 * points), chunks=chunks, dtype=np.float32
    )
    return assemble(
        {"scattering": parts.view(np.complex64)},
        ship=[f"ship{number + 1}" for number in range(ships)],
        polarization=POLARIZATIONS[:channels],
        theta=np.full(angles, 90.0),
        phi=np.linspace(0, 360, angles, endpoint=False),
        frequency=np.linspace(17.85e9, 18.15e9, points),
    )
