"""Sum a look's echoes at every frequency, by a non-uniform FFT."""

import math

import numpy as np
import scipy.fft

from emdata.lanes import lanes_of, load_row, store_row
from emdata.scattering.compiling import entry, inline

_OVERSAMPLING = 16
"""With cubic B-splines this leaves aliases of 31⁻⁴, a part in a million, at the band's ends."""

_WIDEST = 0.25
"""The widest band for the splines, over its lowest frequency. Specular aliases grow with it."""


_BATCH = 256
"""Echoes whose phases are found together, in a loop that the compiler vectorizes."""


class Sweep:
    """Σ weight · exp(−jk · path) at fixed wavenumbers, for one look after another.

    An even, narrow sweep, which is the usual one, spreads the echoes on a grid with B-splines.
    Their error is a smooth function of the path, so the large weights of nearly equal paths still
    cancel, and four grid cells do for an echo. Any other sweep goes to FINUFFT at full precision.
    """

    def __init__(self, wavenumbers: np.ndarray) -> None:
        count = len(wavenumbers)
        self.wavenumbers = wavenumbers
        self._step = (wavenumbers[-1] - wavenumbers[0]) / max(count - 1, 1)
        self._carrier = wavenumbers[0] + self._step * (count // 2)
        modes = np.arange(count) - count // 2
        unevenness = np.abs(self._carrier + self._step * modes - wavenumbers).max()
        self._by_splines = (
            unevenness <= 1e-14 * wavenumbers.max()
            and np.ptp(wavenumbers) <= _WIDEST * wavenumbers.min()
        )
        if self._by_splines:
            cells = scipy.fft.next_fast_len(_OVERSAMPLING * count, real=True)
            self._grid = np.empty((4, cells + 3, 8))  # a lane for each part of each polarization
            self._period = np.empty((4, cells, 4), np.complex64)
            self._batch = np.empty((3, _BATCH))
            self._modes, self._gain = modes, np.sinc(modes / cells) ** -4 / 6

    def __call__(self, echoes: np.ndarray, routes: int) -> np.ndarray:
        """The sums as (route, polarization, wavenumber)."""
        if not self._by_splines:
            return np.stack([self._any(echoes[echoes["route"] == r]) for r in range(routes)])
        # Small NumPy operations here would have the threads queue for Python's lock.
        grid, period = self._grid[:routes], self._period[:routes]
        _spread(echoes, self._carrier / math.tau, self._step / math.tau, grid, self._batch)
        _wrap(grid, period.view(np.float32))
        sums = np.empty((routes, 4, len(self._modes)), np.complex128)
        _pick(scipy.fft.fft(period, axis=1, overwrite_x=True), self._modes, self._gain, sums)
        return sums

    def _any(self, echoes: np.ndarray) -> np.ndarray:
        import finufft

        if not len(echoes):
            return np.zeros((4, len(self.wavenumbers)), np.complex128)
        paths, weights = echoes["path"].copy(), echoes["weights"].T.astype(complex, order="C")
        # FINUFFT refuses a precision finer than the rounding of the largest phase.
        eps = 1e-13 + 1e-15 * np.ptp(paths) * np.ptp(self.wavenumbers)
        return finufft.nufft1d3(paths, weights, self.wavenumbers, isign=-1, eps=eps, nthreads=1)


@inline
def phasor(turns: float) -> tuple[float, float]:
    """The cosine and sine of 2π · turns, by a series that the compiler can vectorize."""
    angle = (turns - np.rint(turns)) * (math.tau / 8)
    square, cosine, sine = angle * angle, 1.0, 1.0
    for n in (12, 10, 8, 6, 4, 2):
        cosine = 1.0 - cosine * square * (1.0 / (n * (n - 1)))
        sine = 1.0 - sine * square * (1.0 / (n * (n + 1)))
    sine *= angle
    for _ in range(3):
        cosine, sine = cosine * cosine - sine * sine, 2 * sine * cosine
    return cosine, sine


@entry
def _spread(
    echoes: np.ndarray, carrier: float, step: float, grid: np.ndarray, batch: np.ndarray
) -> None:
    """Put each echo, at the carrier's phase, in four cells. Frequencies are in turns a metre."""
    cells = grid.shape[1] - 3
    grid[:] = 0.0
    cosines, sines, positions = batch[0], batch[1], batch[2]
    for first in range(0, len(echoes), _BATCH):
        some = echoes[first : first + _BATCH]
        for i in range(len(some)):
            positions[i] = some[i].path
        for i in range(len(some)):
            cosines[i], sines[i] = phasor(-carrier * positions[i])
            turns = step * positions[i]
            positions[i] = (turns - np.floor(turns)) * cells
        for i in range(len(some)):
            cell = min(int(positions[i]), cells - 1)
            t = positions[i] - cell
            u = 1.0 - t
            splines = u * u * u, 4 - t * t * (6 - 3 * t), 4 - u * u * (6 - 3 * u), t * t * t
            hh, hv, vh, vv = some[i].weights
            c, s = cosines[i], sines[i]
            parts = lanes_of((hh, hh, hv, hv, vh, vh, vv, vv)) * lanes_of((c, s, c, s, c, s, c, s))
            sums = grid[np.uintp(some[i].route)]
            for tap in range(4):
                store_row(sums, cell + tap, load_row(sums, cell + tap) + parts * splines[tap])


@entry
def _wrap(grid: np.ndarray, period: np.ndarray) -> None:
    """One period of the grid, whose first cell is number −1."""
    cells = period.shape[1]
    for route in range(len(grid)):
        sums = grid[route]
        for inside, beyond in ((1, cells + 1), (2, cells + 2), (cells, 0)):
            store_row(sums, inside, load_row(sums, inside) + load_row(sums, beyond))
        for cell in range(cells):
            for lane in range(8):
                period[route, cell, lane] = sums[cell + 1, lane]


@entry
def _pick(spectrum: np.ndarray, modes: np.ndarray, gain: np.ndarray, sums: np.ndarray) -> None:
    """The wanted modes, freed of the splines' smoothing."""
    for route in range(len(sums)):
        for n, mode in enumerate(modes):
            for polarization in range(4):
                sums[route, polarization, n] = spectrum[route, mode, polarization] * gain[n]
