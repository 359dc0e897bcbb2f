"""The identity of a look: one ship at one angle, wherever it stands in whichever cube."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

NO_LOOK = 0
TICKS_PER_DEGREE = 10_000
_TURN = 360 * TICKS_PER_DEGREE


def direction_ticks(
    theta_deg: ArrayLike, phi_deg: ArrayLike
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """θ in [0°, 180°] and φ in [0°, 360°), in whole 10⁻⁴°. An unknown angle gives −1.

    A negative θ is the direction (|θ|, φ + 180°). Both basis vectors change sign there, on
    the way out and on the way back, so a monostatic amplitude is the same.
    """
    theta, phi = np.broadcast_arrays(np.asarray(theta_deg, float), np.asarray(phi_deg, float))
    t, p = (
        np.rint(np.where(np.isfinite(angle), angle, 0) % 360 * TICKS_PER_DEGREE).astype(np.int64)
        % _TURN
        for angle in (theta, phi)
    )
    beyond = t > _TURN // 2
    t, p = np.where(beyond, _TURN - t, t), (p + beyond * (_TURN // 2)) % _TURN
    return np.where(np.isfinite(theta), t, -1), np.where(np.isfinite(phi), p, -1)


def angle_keys(theta_deg: ArrayLike, phi_deg: ArrayLike) -> NDArray[np.int64]:
    """One integer per direction: equal for angles that match, such as φ = 0° and 360°."""
    theta, phi = direction_ticks(theta_deg, phi_deg)
    return (theta + 1) * (_TURN + 1) + phi + 1


def occurrences(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each key of a 1-D array, how many equal keys come before it."""
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    counts = np.empty_like(order)
    counts[order] = np.arange(keys.size) - np.searchsorted(ordered, ordered)
    return counts


def look_ids(ships: Sequence[str], theta_deg: ArrayLike, phi_deg: ArrayLike) -> NDArray[np.uint64]:
    """Ids of shape (ship, angle), for angles of shape (angle,) or (ship, angle)."""
    keys = np.atleast_2d(angle_keys(theta_deg, phi_deg))
    names = np.array([text_key(ship) for ship in ships], np.uint64)
    return mix(names[:, None], keys, np.array([occurrences(row) for row in keys]))


def text_key(text: str) -> int:
    """A 64-bit hash of a name, the same in every process."""
    encoded = text.encode(errors="surrogatepass")
    return int.from_bytes(hashlib.sha256(encoded).digest()[:8], "little")


def mix(*words: ArrayLike) -> NDArray[np.uint64]:
    """A 64-bit hash of integers that broadcast together, by the SplitMix64 finalizer."""
    state = np.zeros(1, np.uint64)
    for word in words:
        state = (state ^ np.asarray(word).astype(np.uint64)) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return state
