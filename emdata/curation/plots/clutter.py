"""The clutter and noise that a cube holds, against the law that they should follow."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator
from numpy.typing import NDArray
from scipy import special

from emdata.curation.plots.style import COLOURS
from emdata.curation.plots.view import Cut, Unplottable, View
from emdata.signal.interference import mean_power
from emdata.signal.texture import texture_at

_MOST_LOOKS = 400
_NEIGHBOURS = 10
_FEWEST_TO_DETREND = 32  # with fewer cells, the fit would take away clutter too
_FEWEST_CELLS = 200
_LAW_NAMES = {"k": "K", "rayleigh": "Rayleigh", "weibull": "Weibull", "lognormal": "Log-normal"}


def exceedance(
    power: NDArray[np.float64], law: str, shape: float | None, noise_share: float = 0.0
) -> NDArray[np.float64]:
    """The probability that a cell of clutter and noise exceeds `power` times their mean."""
    scores = np.linspace(-6, 6, 1201)
    weights = np.exp(-(scores**2) / 2)
    clutter, power = (1 - noise_share) * texture_at(law, shape, scores), power[:, None]
    if law in ("k", "rayleigh"):
        given_texture = np.exp(-power / np.maximum(clutter + noise_share, 1e-300))
    elif noise_share > 1e-3:  # a steady phasor in Gaussian noise is Rician
        steady = np.minimum(clutter, 100 * power.max())
        given_texture = 1 - special.chndtr(2 * power / noise_share, 2, 2 * steady / noise_share)
    else:
        given_texture = clutter > power
    return given_texture @ weights / weights.sum()


def quiet_cells(view: View, options: Mapping[str, Any]) -> NDArray[np.float64]:
    """The powers of unwindowed cells far from the target, over their mean.

    They are the quarter of the window opposite the target, in the quieter half of the looks.
    Where the level that was used cannot be recovered, each look is scaled by its own mean.
    """
    each_ship = zip(*(_cells(view, cut, options["reference"]) for cut in view.cuts), strict=True)
    cells, reference = map(np.concatenate, each_ship)
    live = np.isfinite(cells).all(axis=1) & cells.any(axis=1) & (reference > 0)
    if (number := live.sum() * cells.shape[1] // 8) < _FEWEST_CELLS or cells.shape[1] < 16:
        raise Unplottable(f"{number} cells are too few for a distribution. Add looks or points.")
    (quiet, rest), reference = _apart_from_target(cells[live]), reference[live]
    lost = options.get("over") == "target" or (
        options["reference"] == "dataset" and "gain" in options
    )
    if lost or options["reference"] == "sample":
        reference = rest
    # A look is judged by its neighbours, which share its target and not its clutter. Judged by
    # itself, it would be left out for the very spikes that are to be counted.
    loudness = np.pad(quiet.mean(axis=1) / reference, _NEIGHBOURS, "wrap")
    around = np.convolve(loudness, np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1) != 0, "valid")
    quiet /= (quiet.mean(axis=1) if lost else reference)[:, None]
    quiet = quiet[np.argsort(around)[: -(-len(quiet) // 2)]]
    return quiet.ravel() / quiet.mean()


def _apart_from_target(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The power of each cell in the quarter opposite the centroid, and the sum of the rest."""
    size = cells.shape[1]
    turns = np.angle(np.abs(cells) ** 2 @ np.exp(2j * np.pi * np.arange(size) / size)) / (2 * np.pi)
    first = np.rint((turns + 3 / 8) * size).astype(int)
    cells = np.take_along_axis(cells, (first[:, None] + np.arange(size)) % size, axis=1)
    quiet, rest = np.split(cells, [size // 4], axis=1)
    if cells.dtype.kind == "c" and quiet.shape[1] >= _FEWEST_TO_DETREND:
        # Far from the target, its unwindowed sidelobes lie along a straight line.
        line = np.linalg.qr(np.vander(np.arange(quiet.shape[1]), 2))[0]
        quiet = quiet - quiet @ line @ line.T
    return np.abs(quiet) ** 2, (np.abs(rest) ** 2).sum(axis=1)


def _cells(view: View, cut: Cut, reference: str) -> tuple[np.ndarray, np.ndarray]:
    """Some looks' unwindowed cells, and what each look's clutter power is proportional to."""
    cut = cut.thinned(_MOST_LOOKS)
    name = "scattering" if "scattering" in cut.cube else "hrrp"
    values = cut.values(name)
    power = np.ones(len(values))
    if reference == "look":
        ship = view.cube.sel(ship=cut.ship)
        places = {look: place for place, look in enumerate(ship["look_id"].values)}
        looks = [places[look] for look in cut.cube["look_id"].values]
        power = np.nansum(mean_power(ship[name].isel(angle=looks).values), axis=0)
    return np.fft.ifft(values.astype(complex)) if name == "scattering" else values.astype(
        float
    ), power


def clutter(axes: Axes, view: View) -> None:
    """How often the cells away from the target exceed each level, and how often they should."""
    options = json.loads(view.cube.attrs.get("augmentation", "{}"))
    levels = [view.cube[name].item() if name in view.cube else np.nan for name in ("scr", "snr")]
    shares = np.nan_to_num(10 ** (np.array(levels) / -10))
    if not (options and shares.any()):
        raise Unplottable("No clutter or noise was added to this cube. Run `emdata augment`.")
    law, shape = options.get("clutter", "rayleigh"), options.get("shape")
    powers = np.sort(quiet_cells(view, options))
    level_db = np.linspace(-20, max(10 * np.log10(powers[-1]) + 1, 10), 80)
    level = 10 ** (level_db / 10)
    found = 1 - np.searchsorted(powers, level) / powers.size

    name = (
        _LAW_NAMES[law] + (f", shape {shape:g}" if shape else "") + " + noise" * bool(shares.all())
    )
    theory = exceedance(level, law, shape, shares[1] / shares.sum())
    cells = f"{powers.size:,} cells away from the target"
    axes.plot(level_db[found > 0], found[found > 0], "o", markersize=3, label=cells)
    axes.plot(level_db, theory, color=COLOURS[1], linewidth=1.4, label=name)
    if law != "rayleigh":
        axes.plot(level_db, np.exp(-level), "--", color="#777777", label="Rayleigh")
    axes.set(yscale="log", ylim=(0.5 / powers.size, 1.5), xmargin=0)
    axes.set(xlabel="Power over the mean (dB)", ylabel="Share of cells above")
    axes.yaxis.set(
        major_formatter=FuncFormatter(lambda y, _: f"{y:g}"), minor_locator=NullLocator()
    )
    axes.set_title(f"{'Clutter' if shares[0] else 'Noise'}: {view.caption(*view.cuts)}")
    axes.grid(True)
    axes.legend(loc="lower left")
