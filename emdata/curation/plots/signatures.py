"""Plots of the echoes themselves: profiles, range against aspect, polar RCS and sweeps."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from emdata.curation.plots.style import COLOURS, literal, show_levels, top_of
from emdata.curation.plots.view import Cut, Unplottable, View
from emdata.signal.profiles import rcs_dbsm

_ANGLE_LABELS = {"φ": "φ from the bow (°)", "θ": "θ from the zenith (°)", "look": "Look"}
_MOST_PIXELS = 1200


def profiles(axes: Axes, view: View) -> None:
    """One range profile of each ship, scaled to its peak."""
    looks = _one_look_each(view)
    for row, look in enumerate(looks):
        range_m, (profile,) = look.profiles()
        heights = 0.9 * profile / (top_of(profile) or 1) - row
        axes.fill_between(range_m, -row, heights, color=COLOURS[row], alpha=0.25, linewidth=0)
        axes.plot(range_m, heights, color=COLOURS[row])
        remark = "" if top_of(profile) else " (no signal)"
        axes.text(
            0.01, 0.7 - row, literal(look.ship) + remark, transform=axes.get_yaxis_transform()
        )
    axes.set(xlabel=_range_label(view), ylabel="Amplitude over its peak", yticks=[], xmargin=0)
    axes.set(ylim=(0.9 - len(looks), 1), title=f"Range profiles: {view.caption(*looks)}")


def aspect(axes: Axes, view: View) -> None:
    """Every range profile of one ship, side by side."""
    cut = view.cuts[0].thinned()
    distinct = np.unique(cut.positions)
    if distinct.size < 2:
        raise Unplottable("Range against aspect needs several angles. Try --kind profiles.")
    range_m, magnitudes = cut.profiles()
    pooled = np.arange(0, range_m.size, -(-range_m.size // _MOST_PIXELS))
    levels = rcs_dbsm(np.maximum.reduceat(magnitudes, pooled, axis=1))

    # A column shows its nearest look, or nothing if that is far: gaps stay visible.
    step = np.median(np.diff(distinct))
    left, right = distinct[0] - step / 2, distinct[-1] + step / 2
    width = int(min(round((right - left) / step), 2 * _MOST_PIXELS))
    columns = left + (np.arange(width) + 0.5) * (right - left) / width
    nearest = np.rint(np.interp(columns, cut.positions, np.arange(len(levels)))).astype(int)
    covered = np.abs(cut.positions[nearest] - columns) < 0.99 * step
    half_cell = (np.ptp(range_m) / max(range_m.size - 1, 1) or 1) / 2
    image = show_levels(
        axes,
        np.where(covered, levels[nearest].T, np.nan),
        top_of(levels, 99.8),
        np.clip(top_of(levels, 99.8) - top_of(levels, 20), 20, 55),
        extent=(left, right, range_m[0] - half_cell, range_m[-1] + half_cell),
        aspect="auto",
    )
    axes.figure.colorbar(image, ax=axes, label="dBsm" if "frequency" in view.cube.dims else "dB")
    axes.set(xlabel=_ANGLE_LABELS[cut.along], ylabel=_range_label(view))
    axes.set_title(f"{literal(cut.ship)}: {view.caption(cut)}")


def polar(axes: Any, view: View) -> None:
    """Each ship's RCS, averaged over the band, round the compass."""
    cuts = [cut.thinned() for cut in view.cuts]
    if len({cut.along for cut in cuts}) > 1 or cuts[0].along == "look":
        raise Unplottable("A polar plot needs the looks' angles, and this cube lacks them.")
    curves = []
    for cut in cuts:
        power = 10 ** (cut.rcs().astype(float) / 10)
        known = np.isfinite(power).sum(axis=1)
        curves.append(10 * np.log10(np.nansum(power, axis=1) / np.where(known, known, np.nan)))
    top = 10 * np.ceil(top_of(np.concatenate(curves)) / 10 + 0.01)
    bottom = np.clip(10 * np.floor(top_of(np.concatenate(curves), 2) / 10 - 1), top - 100, top - 30)
    for cut, curve in zip(cuts, curves, strict=True):
        angles, levels = _broken_at_gaps(cut.positions, np.maximum(curve, bottom))
        marker = "." if curve.size < 20 else ""
        axes.plot(np.radians(angles), levels, marker=marker, label=literal(cut.ship))
    axes.set(theta_zero_location="N", ylim=(bottom, top), rlabel_position=202)
    axes.set_yticks(np.arange(top - 10, bottom, -10 if top - bottom <= 50 else -20))
    axes.tick_params("y", labelsize=7, labelcolor="#555555")
    if cuts[0].along == "φ":
        axes.set_thetagrids([0, 90, 180, 270], ["bow", "port", "stern", "stbd"])
    axes.set_title(f"Mean RCS (dBsm): {view.caption(*cuts)}")
    axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.05), handlelength=1)


def sweeps(axes: Axes, view: View) -> None:
    """One frequency sweep of each ship."""
    looks = _one_look_each(view)
    levels = [look.rcs()[0] for look in looks]
    gigahertz = view.cube["frequency"].values / 1e9
    for look, level in zip(looks, levels, strict=True):
        axes.plot(gigahertz, level, marker="." if level.size < 20 else "", label=literal(look.ship))
    axes.set(xlabel="Frequency (GHz)", ylabel="RCS (dBsm)")
    axes.set_title(f"Frequency sweeps: {view.caption(*looks)}")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params("x", nbins=5)
    axes.grid(True)
    axes.legend(loc="upper left", bbox_to_anchor=(1.0, 1.0), handlelength=1)


def _one_look_each(view: View) -> list[Cut]:
    return [cut.looks([view.nearest(cut)]) for cut in view.cuts]


def _range_label(view: View) -> str:
    numbered = "range" in view.cube.coords and view.cube["range"].attrs["units"] == "1"
    return "Range cell" if numbered else "Range (m)"


def _broken_at_gaps(degrees: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A curve that closes where it goes right round, with NaN where it must not bridge a gap."""
    degrees, levels = np.append(degrees, degrees[0] + 360), np.append(levels, levels[0])
    steps = np.diff(degrees)
    gaps = np.flatnonzero(steps > min(5 * np.median(steps), 90)) + 1
    return np.insert(degrees, gaps, np.nan), np.insert(levels, gaps, np.nan)
