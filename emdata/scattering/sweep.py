"""Sum a look's echoes at every frequency, by a non-uniform FFT."""

import math

import numpy as np
import scipy.fft

from emdata.scattering.compiling import entry, inline

_OVERSAMPLING = 16
"""With cubic B-splines this leaves aliases of 31⁻⁴, a part in a million, at the band's ends."""

_WIDEST = 0.25
"""The widest band for the splines, over its lowest frequency. Specular aliases grow with it."""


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
            self._grid = np.empty((4, cells + 3, 4), np.complex128)
            self._modes, self._gain = modes, np.sinc(modes / cells)[:, None] ** -4

    def __call__(self, echoes: np.ndarray, routes: int) -> np.ndarray:
        """The sums as (route, polarization, wavenumber)."""
        if not self._by_splines:
            return np.stack([self._any(echoes[echoes["route"] == r]) for r in range(routes)])
        grid = self._grid[:routes]
        grid.fill(0.0)
        _spread(echoes, self._carrier / math.tau, self._step / math.tau, grid.view(np.float64))
        # The grid is periodic, and its first cell is number −1.
        grid[:, 1:3] += grid[:, -2:]
        grid[:, -3] += grid[:, 0]
        spectrum = scipy.fft.fft(grid[:, 1:-2], axis=1, overwrite_x=True)
        return (spectrum[:, self._modes] * self._gain).swapaxes(1, 2)

    def _any(self, echoes: np.ndarray) -> np.ndarray:
        import finufft

        if not len(echoes):
            return np.zeros((4, len(self.wavenumbers)), np.complex128)
        paths, weights = echoes["path"].copy(), echoes["weights"].T.astype(complex, order="C")
        # FINUFFT refuses a precision finer than the rounding of the largest phase.
        eps = 1e-13 + 1e-15 * np.ptp(paths) * np.ptp(self.wavenumbers)
        return finufft.nufft1d3(paths, weights, self.wavenumbers, isign=-1, eps=eps, nthreads=1)


@inline
def _phasor(turns: float) -> tuple[float, float]:
    angle = math.tau * (turns - np.rint(turns))
    return math.cos(angle), math.sin(angle)


@entry
def _spread(echoes: np.ndarray, carrier: float, step: float, grid: np.ndarray) -> None:
    """Add each echo, at the carrier's phase, to four cells. Frequencies are in turns a metre."""
    cells = grid.shape[1] - 3
    for echo in echoes:
        cosine, sine = _phasor(-carrier * echo.path)
        turns = step * echo.path
        position = (turns - np.floor(turns)) * cells
        cell = min(int(position), cells - 1)
        t = position - cell
        u = 1.0 - t
        spline = u**3 / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - u * u * (1 - u / 2), t**3 / 6
        for tap in range(4):
            row = grid[np.uintp(echo.route), np.uintp(cell + tap)]
            for channel in range(4):
                row[2 * channel] += spline[tap] * (echo.weights[channel] * cosine)
                row[2 * channel + 1] += spline[tap] * (echo.weights[channel] * sine)
