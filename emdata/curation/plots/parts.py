"""Where a split put each look."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from emdata.cube import PARTS
from emdata.curation.plots.style import COLOURS, literal
from emdata.curation.plots.view import Unplottable, View
from emdata.looks import NO_LOOK, TICKS_PER_DEGREE, direction_ticks

_COLOURS = {"train": "#a6cee3", "validation": COLOURS[4], "test": COLOURS[0], "unused": "#333333"}
_MOST_NAMES, _MOST_COLUMNS = 20, 720


def split(axes: Axes, view: View) -> None:
    """Every ship's looks against azimuth, coloured by part. Where parts meet, the colours mix."""
    cube = view.cube.sel(polarization=view.polarization)
    if "split" not in cube.coords:
        raise Unplottable("This cube has no split. Run `emdata split`.")
    sizes = dict(cube["look_id"].sizes)
    theta, phi, parts = (
        cube.variables[n].set_dims(sizes).values for n in ("theta", "phi", "split")
    )
    ship, angle = np.nonzero(cube["look_id"].values != NO_LOOK)
    theta, phi = (ticks[ship, angle] / TICKS_PER_DEGREE for ticks in direction_ticks(theta, phi))
    if cube["split"].attrs.get("by") == "elevation":
        label, positions = "θ from the zenith (°)", theta
    else:
        label, positions = (
            ("Look", angle.astype(float)) if (phi < 0).any() else ("φ from the bow (°)", phi)
        )
    steps = np.diff(np.unique(positions))
    step = max(np.median(steps), np.ptp(positions) / _MOST_COLUMNS) if steps.size else 1
    column = np.rint((positions - positions.min()) / step).astype(int)

    shape = sizes["ship"], column.max() + 1
    image, totals = np.zeros((*shape, 3)), np.zeros((*shape, 1))
    counts = {}
    for name, code in PARTS.items():
        places = np.ravel_multi_index((ship, column), shape)[parts[ship, angle] == code]
        counts[name] = np.bincount(places, minlength=totals.size).reshape(totals.shape)
        image += counts[name] * np.array(to_rgb(_COLOURS[name]))
        totals += counts[name]
    left = positions.min() - step / 2
    axes.imshow(
        np.where(totals, image / np.maximum(totals, 1), 1).clip(0, 1),
        extent=(left, left + shape[1] * step, shape[0] - 0.5, -0.5),
        aspect="auto",
        interpolation="nearest",
    )
    # A guard of one degree is narrower than a pixel, so the edges of unused runs are drawn too.
    unused = (counts["unused"] == totals)[..., 0] & (totals[..., 0] > 0)
    rows, edges = np.nonzero(unused & ~(np.roll(unused, 1, 1) & np.roll(unused, -1, 1)))
    colour = _COLOURS["unused"]
    axes.vlines(left + (edges + 0.5) * step, rows - 0.5, rows + 0.5, colour, linewidth=0.8)
    named = np.arange(0, shape[0], -(-shape[0] // _MOST_NAMES))
    axes.set_yticks(named, [literal(name) for name in cube["ship"].values[named]])
    axes.set(xlabel=label, title=f"Split by {literal(str(cube['split'].attrs.get('by', 'hand')))}")
    patches = [Patch(color=colour, label=name) for name, colour in _COLOURS.items()]
    axes.legend(handles=patches, loc="upper left", bbox_to_anchor=(1.0, 1.0), handlelength=1)
