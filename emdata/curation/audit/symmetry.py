"""Telling the repeats of a symmetric body from looks that were copied."""

import numpy as np
from numpy.typing import NDArray

from emdata.curation.audit.measures import SKETCH_UNIT
from emdata.curation.audit.survey import Mask, Survey
from emdata.looks import TICKS_PER_DEGREE, direction_ticks

TURN = 360 * TICKS_PER_DEGREE

_PROBES, _FEWEST_PROBES, _AGREEING = 16, 5, 0.8
_GOLDEN = 0.618034  # its multiples spread evenly, and fall in step with no symmetry
_SAME_DB, _SAME_SHAPE = 0.01, 1e-3

Indices = NDArray[np.intp]


def symmetric(survey: Survey, first: Indices, second: Indices) -> Mask:
    """Whether pairs of equal samples are one ship, from directions in which it repeats.

    Those are the directions in which a box repeats, and any two that are related by a turn or a
    reflection which holds for the ship's other looks as well. A body that is the same after half
    a turn is no ship, and may repeat anywhere. Samples are numbered within a draw.
    """
    (ship, channel, angle), (other, other_channel, other_angle) = (
        np.unravel_index(each, survey.samples.shape[1:]) for each in (first, second)
    )
    theta, phi = direction_ticks(*survey.angles)
    a, b = (ship, angle), (other, other_angle)
    apart = (ship == other) & ((theta[a] != theta[b]) | (phi[a] != phi[b]))
    apart &= (phi[a] >= 0) & (phi[b] >= 0)
    tilt, folded = np.abs(theta - TURN // 4), np.abs(off_keel(phi) - TURN // 8)
    found = apart & (tilt[a] == tilt[b]) & (folded[a] == folded[b])
    for each in np.unique(ship[apart & ~found]):
        pairs = np.flatnonzero(apart & ~found & (ship == each))
        ends = (channel[pairs], angle[pairs]), (other_channel[pairs], other_angle[pairs])
        found[pairs] = _holds_elsewhere(survey, each, theta[each], phi[each], *ends)
    return found


def off_keel(phi: NDArray[np.int64]) -> NDArray[np.int64]:
    """The angle from the nearer of bow and stern, in ticks."""
    return np.abs((phi + TURN // 4) % (TURN // 2) - TURN // 4)


def _holds_elsewhere(
    survey: Survey,
    ship: int,
    theta: NDArray[np.int64],
    phi: NDArray[np.int64],
    first: tuple[Indices, Indices],
    second: tuple[Indices, Indices],
) -> Mask:
    """Tries the turn and the reflection from `first` to `second` on a few looks of one ship.

    It tries a half turn too. Each is a channel and an angle. The looks are spread over the
    elevation of `first`.
    """
    levels, sketches = survey.samples["level_db"][survey.clearest, ship], survey.sketches[ship]

    def alike(x: tuple[Indices, Indices], y: tuple[Indices, Indices]) -> Mask:
        distance = np.linalg.norm(sketches[x].astype(np.float32) - sketches[y], axis=-1)
        return (np.abs(levels[x] - levels[y]) < _SAME_DB) & (distance < _SAME_SHAPE * SKETCH_UNIT)

    looks = np.flatnonzero(survey.present[ship] & (phi >= 0))
    looks = looks[np.lexsort((phi[looks], theta[looks]))]
    keys = theta[looks] * TURN + phi[looks]
    (channel, a), (other_channel, b) = first, second
    low, high = (np.searchsorted(theta[looks], theta[a], side) for side in ("left", "right"))
    usable = survey.usable[survey.clearest, ship]
    tried, agreed = np.zeros((2, 3, a.size), int)
    for step in range(1, _PROBES + 1):
        probe = looks[low + ((high - low) * (step * _GOLDEN % 1)).astype(int)]
        telling = usable[channel, probe] & (probe != a) & (probe != b)
        # A body of revolution needs no look at the mapped angle to show that it is one.
        constant = alike((channel, probe), first)
        images = (
            (other_channel, theta[b], phi[b] + phi[probe] - phi[a]),
            (other_channel, theta[b], phi[b] - phi[probe] + phi[a]),
            (channel, theta[a], phi[probe] + TURN // 2),
        )
        for way, (to_channel, to_theta, to_phi) in enumerate(images):
            key = to_theta * TURN + to_phi % TURN
            place = np.searchsorted(keys, key) % keys.size
            mapped = (keys[place] == key) & (looks[place] != probe)
            same = mapped & alike((channel, probe), (to_channel, looks[place]))
            tried[way] += telling & (mapped | constant)
            agreed[way] += telling & (same | constant)
    return np.asarray(((tried >= _FEWEST_PROBES) & (agreed >= _AGREEING * tried)).any(axis=0))
