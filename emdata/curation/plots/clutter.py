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
from emdata.signal.profiles import range_profiles
from emdata.signal.texture import texture_at
from emdata.signal.windows import window_weights

_MOST_LOOKS = 400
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

    They are the quarter of the window opposite the target, in the looks where it is most compact.
    """
    powers, references = zip(*(_cells(view, cut, options) for cut in view.cuts), strict=True)
    power, reference = np.concatenate(powers), np.concatenate(references)
    live = np.isfinite(power).all(axis=1) & (power.sum(axis=1) > 0) & (reference > 0)
    power, reference, cells = power[live], reference[live], power.shape[1]
    centroid = np.angle(power @ np.exp(2j * np.pi * np.arange(cells) / cells)) / (2 * np.pi)
    first = np.rint((centroid + 3 / 8) * cells).astype(int)
    power = np.take_along_axis(power, (first[:, None] + np.arange(cells)) % cells, axis=1)
    quiet, rest = np.split(power, [cells // 4], axis=1)
    if quiet.size < 2 * _FEWEST_CELLS:
        raise Unplottable(f"{quiet.size} cells are too few for a distribution. Add looks or ships.")
    if options.get("over") == "target" or (options["reference"] == "dataset" and "gain" in options):
        reference = quiet.mean(axis=1)  # the level that was used cannot be recovered
    elif options["reference"] == "sample":
        reference = rest.sum(axis=1)
    # Looks are ranked without their quiet cells, or those with a spike there would be left out.
    central = np.array_split(rest, 3, axis=1)[1].sum(axis=1) / rest.sum(axis=1)
    quiet = (quiet / reference[:, None])[np.argsort(-central)[: -(-len(quiet) // 2)]]
    return quiet.ravel() / quiet.mean()


def _cells(view: View, cut: Cut, options: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Some looks' cell powers, and what the level of each look's clutter is proportional to."""
    cut = cut.thinned()
    cut = cut.looks(np.arange(0, cut.positions.size, -(-cut.positions.size // _MOST_LOOKS)))
    name = "scattering" if "scattering" in cut.cube else "hrrp"
    values = magnitudes = cut.values(name)
    if name == "scattering":
        cells = values.shape[1]
        magnitudes = range_profiles(values, window_weights("rectangular", cells), cells)
    reference = np.ones(len(values)) if options["reference"] == "dataset" else mean_power(values)
    if options["reference"] == "look":
        ship = view.cube.sel(ship=cut.ship)
        places = {look: place for place, look in enumerate(ship["look_id"].values)}
        looks = [places[look] for look in cut.cube["look_id"].values]
        reference = np.nansum(mean_power(ship[name].isel(angle=looks).values), axis=0)
    return magnitudes.astype(float) ** 2, reference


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
