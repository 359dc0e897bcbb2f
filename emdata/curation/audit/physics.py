"""Checks that the echoes are those of one monostatic radar, with the target inside its window."""

from collections.abc import Iterator

import numpy as np

from emdata.curation.audit.measures import decibels
from emdata.curation.audit.survey import SILENT, Survey, interference_share
from emdata.curation.audit.values import median_of_known
from emdata.findings import Finding
from emdata.wording import some

# An echo at the window's edge counts when it is near the peak, and clear of floor and clutter.
_BELOW_PEAK_DB, _ABOVE_FLOOR_DB, _ABOVE_CLUTTER_DB = 15.0, 24.0, 16.0
_WRAPPED_SHARE = 0.03

# Mismatch is 0 for equal channels and 1 for unrelated ones. Shooting rays gives some.
_ROUGH, _BROKEN, _UNEQUAL_DB = 0.1, 0.5, 3.0
_BROKEN_SHARE = 0.2  # of a ship's looks
_UNRELATED_MAGNITUDES = 1 - np.pi / 4  # the mismatch of two independent Rayleigh amplitudes
_NEGLIGIBLE_DB = 40.0  # cross-polar echoes this far under the look's strongest are residue


def wrapping(survey: Survey) -> Iterator[Finding]:
    if not survey.cells:
        return
    samples, usable = survey.samples[survey.clearest], survey.usable[survey.clearest]
    level = samples["level_db"].astype(float)
    if survey.source == "scattering":  # the mean power of a profile's cells
        level -= decibels(np.array(survey.cube.sizes["frequency"]))
    share = decibels(interference_share(survey.cube)[survey.clearest])
    strong = usable & (samples["edge_db"] > samples["peak_db"] - _BELOW_PEAK_DB)
    strong &= samples["edge_db"] > level + share + _ABOVE_CLUTTER_DB

    shares = {}
    for ship in np.flatnonzero(strong.any(axis=(1, 2))):
        mine = usable[ship]
        floor, mean = samples["floor_db"][ship][mine], level[ship][mine]
        # A target that fills the window hides its floor, which the ship's other aspects show.
        elsewhere = np.maximum(np.percentile(floor, 10), mean + np.percentile(floor - mean, 10))
        clear = samples["edge_db"][ship][mine] > np.minimum(floor, elsewhere) + _ABOVE_FLOOR_DB
        shares[survey.ships[ship]] = (strong[ship][mine] & clear).mean()
    if named := [f"{ship} ({part:.0%})" for ship, part in shares.items() if part >= _WRAPPED_SHARE]:
        yield Finding(
            "range_wrap",
            "warning",
            f"Strong echoes reach the ends of the range window in samples of {some(named, 4)}: "
            "the target wraps round, or is cut off. Use a smaller frequency step, or put the "
            "phase origin at the ship's middle.",
        )


def reciprocity(survey: Survey) -> Iterator[Finding]:
    if not {"HV", "VH"} <= set(survey.channels):
        return
    if interference_share(survey.cube)[survey.clearest]:
        yield Finding(
            "reciprocity",
            "info",
            "Not checked, since each channel has clutter or noise of its own. Audit the clean "
            "version too.",
        )
        return
    samples = survey.samples[survey.clearest]
    levels = np.where(samples["state"] <= SILENT, samples["level_db"], np.nan)
    hv, vh = (levels[:, survey.channels.index(name)] for name in ("HV", "VH"))
    counted = np.maximum(hv, vh) > np.fmax.reduce(levels, axis=1) - _NEGLIGIBLE_DB
    counted &= (survey.usable[survey.clearest] & survey.cross_polar).any(axis=1)
    unrelated = 1 if survey.source == "scattering" else _UNRELATED_MAGNITUDES
    by_look = np.where(counted, survey.mismatch / unrelated, np.nan)
    mismatch = median_of_known(by_look)
    unequal = median_of_known(np.where(counted, hv - vh, np.nan))

    def named(ships: np.ndarray) -> str:
        return some(
            [
                f"{survey.ships[s]} (mismatch {mismatch[s]:.2f}, HV/VH {unequal[s]:+.1f} dB)"
                for s in np.flatnonzero(ships)
            ],
            3,
        )

    if (broken := (mismatch > _BROKEN) | (np.abs(unequal) > _UNEQUAL_DB)).any():
        yield Finding(
            "reciprocity",
            "warning",
            f"HV and VH should be equal, and are not for {named(broken)}. A mismatch of 1 means "
            "unrelated, and 2 a flipped sign. Check that the data is monostatic and that no "
            "channels were swapped, then import it again.",
        )
    shares = (by_look > _BROKEN).sum(axis=1) / np.maximum(counted.sum(axis=1), 1)
    if (partly := (shares > _BROKEN_SHARE) & (mismatch <= _ROUGH) & ~broken).any():
        ships = some([f"{survey.ships[s]} ({shares[s]:.0%})" for s in np.flatnonzero(partly)], 3)
        yield Finding(
            "reciprocity",
            "warning",
            f"HV and VH agree in most looks, but not in the others, of {ships}. Look for files "
            "from another run, or a bistatic one, and import those angles again.",
        )
    if (rough := (mismatch > _ROUGH) & ~broken).any():
        yield Finding(
            "reciprocity",
            "info",
            f"HV and VH agree only roughly for {named(rough)}, as is usual for ray tracing. "
            "Treat their difference as the solver's error, not as a feature.",
        )


def swapped_channels(survey: Survey) -> Iterator[Finding]:
    """Swapping both received components can leave HV near VH, but puts them above HH and VV."""
    cross = survey.cross_polar[:, 0]
    if cross.all() or not cross.any():
        return
    samples = survey.samples[survey.clearest]
    levels = np.where(samples["state"] <= SILENT, samples["level_db"], np.nan)
    crossed, straight = (np.fmax.reduce(levels[:, mine], axis=1) for mine in (cross, ~cross))
    excess = median_of_known(crossed - straight)
    if (ships := np.flatnonzero(excess > _UNEQUAL_DB)).size:
        named = some([f"{survey.ships[s]} ({excess[s]:+.0f} dB)" for s in ships], 4)
        yield Finding(
            "reciprocity",
            "warning",
            f"Cross-polar echoes are stronger than co-polar ones for {named}, which suggests "
            "swapped channels. Check --polarization and the files' names, then import again.",
        )
