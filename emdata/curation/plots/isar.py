"""Inverse synthetic aperture images."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from emdata.curation.plots.style import literal, show_levels, top_of
from emdata.curation.plots.view import Unplottable, View
from emdata.signal.profiles import rcs_dbsm
from emdata.units import SPEED_OF_LIGHT

FEWEST_LOOKS = 8
_WIDEST_DEG = 30.0  # beyond this a ship's scatterers do not persist
_MOST_LOOKS = 1024
_PIXELS_PER_CELL, _FEWEST_PIXELS, _MOST_PIXELS = 2, 400, 4096
_SPAN_DB = 40


@dataclass(frozen=True)
class Image:
    """Magnitudes of shape (range, cross-range). A point scatterer peaks at √σ."""

    range_m: NDArray[np.float64]  # rising away from the radar
    cross_range_m: NDArray[np.float64]  # rising towards greater φ
    magnitude: NDArray[np.float64]


def isar_image(
    sweeps: np.ndarray, frequency_hz: np.ndarray, offset_deg: np.ndarray, theta_deg: float
) -> Image:
    """The image of (look, frequency) sweeps, at azimuths `offset_deg` from the line of sight.

    Each sample is placed at its own wavenumber (the polar format), so that scatterers far from
    the origin do not smear. The image spans what the steps leave unambiguous. NaN counts as absent.
    """
    import finufft

    offset = np.radians(offset_deg)[:, None]
    wavenumber = 4 * np.pi * frequency_hz / SPEED_OF_LIGHT
    along = wavenumber * np.cos(offset)
    across = -wavenumber * np.sin(offset) * np.sin(np.radians(theta_deg))
    steps = np.diff(wavenumber).mean(), np.median(np.abs(np.diff(np.unique(across[:, -1]))))
    spans = [2 * np.pi / step for step in steps]
    spans[1] = min(spans[1], 2 * spans[0])
    pixels = [
        int(np.clip(_PIXELS_PER_CELL * cells, _FEWEST_PIXELS, max(_MOST_PIXELS, cells))) // 2 * 2
        for cells in sweeps.shape[::-1]
    ]
    taper = 0.54 - 0.46 * np.cos(2 * np.pi * (offset - offset.min()) / np.ptp(offset))
    weights = taper * np.hamming(frequency_hz.size) * np.isfinite(sweeps)
    x, y = [
        ((k - k.mean()) * span / n).ravel()
        for k, span, n in zip((along, across), spans, pixels, strict=True)
    ]
    samples = (weights * np.nan_to_num(sweeps)).astype(np.complex128).ravel()
    image = finufft.nufft2d1(x, y, samples, tuple(pixels), eps=1e-4, isign=1, nthreads=1)
    axes = [(np.arange(n) - n // 2) * span / n for span, n in zip(spans, pixels, strict=True)]
    return Image(axes[0], axes[1], np.abs(image) / (weights.sum() or 1))


def isar(axes: Axes, view: View) -> None:
    """An ISAR image of one ship, from the looks round the chosen azimuth."""
    cut = view.cuts[0]
    cut.frequency_step()
    frequency, theta = cut.cube["frequency"].values, float(np.median(cut.cube["theta"].values))
    if cut.along != "φ" or not 1 < theta % 180 < 179:
        raise Unplottable("An ISAR image needs looks at many azimuths, from one known elevation.")
    # This aperture makes a cell as wide as it is long.
    aperture = np.degrees(np.ptp(frequency) / frequency.mean()) / abs(np.sin(np.radians(theta)))
    aperture = min(aperture, _WIDEST_DEG)
    middle = cut.positions[view.nearest(cut)]
    if np.ptp(cut.positions) < 180:  # keep the aperture inside the sector
        margin = min(aperture, np.ptp(cut.positions)) / 2
        middle = np.clip(middle, cut.positions[0] + margin, cut.positions[-1] - margin)
    offsets = (cut.positions - middle + 180) % 360 - 180
    chosen = np.argsort(np.abs(offsets))[:_MOST_LOOKS]
    chosen = np.sort(chosen[np.abs(offsets[chosen]) <= 0.505 * aperture])
    if np.unique(offsets[chosen]).size < FEWEST_LOOKS:
        hint = SPEED_OF_LIGHT / (2 * frequency[-1] * 100)
        raise Unplottable(
            f"An ISAR image needs {FEWEST_LOOKS} or more looks within {aperture:.2g}° of azimuth, "
            f"and {cut.ship} has {chosen.size} near φ = {middle:g}°. A ship 100 m across needs "
            f"steps of {np.degrees(hint):.2g}° or less."
        )
    cut = cut.looks(chosen)
    image = isar_image(cut.values("scattering"), frequency, offsets[chosen], theta)
    levels, x, y = rcs_dbsm(image.magnitude), image.cross_range_m, image.range_m
    half_x, half_y = (x[1] - x[0]) / 2, (y[1] - y[0]) / 2
    shown = show_levels(
        axes,
        levels,
        top_of(levels),
        _SPAN_DB,
        extent=(x[0] - half_x, x[-1] + half_x, y[0] - half_y, y[-1] + half_y),
        aspect="equal" if np.ptp(x) > np.ptp(y) / 3 else "auto",
    )
    axes.figure.colorbar(shown, ax=axes, label="dBsm")
    axes.set(xlabel=f"Cross-range (m); wraps beyond ±{-x[0]:.3g}", ylabel="Range (m)")
    axes.set_title(f"ISAR of {literal(cut.ship)} at φ ≈ {middle:.4g}°\n{view.caption(cut)}")
