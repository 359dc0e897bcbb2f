"""One draw of one block: range shift, gain, clutter and noise, on plain arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from emdata.cube import POLARIZATIONS
from emdata.signal.interference import corrupt, mean_power, sample_keys
from emdata.signal.philox import look_uniforms
from emdata.signal.placing import extent, rolled
from emdata.signal.profiles import range_profiles
from emdata.signal.texture import Clutter
from emdata.signal.windows import window_weights
from emdata.units import SPEED_OF_LIGHT

_EVERY_CHANNEL = len(POLARIZATIONS)  # keys what a look's polarizations share


@dataclass(frozen=True)
class Impairments:
    """What all draws of a cube share. `frequency_hz` is None for a cube of profiles alone."""

    seed: int
    channels: NDArray[np.int64]
    clutter: Clutter
    per_look: bool
    over_target: bool
    shift_m: float
    gain_db: float
    frequency_hz: NDArray[np.float64] | None
    cell_m: float

    def draw(
        self,
        samples: np.ndarray,
        look_ids: NDArray[np.uint64],
        level: NDArray[np.float64],
        floor: np.ndarray | None = None,
    ) -> np.ndarray:
        """Impair (..., polarization, angle, cell) of one ship. `level` is (scr, snr, copy).

        `floor` is a signal power to use for all samples, in place of their own.
        """
        (scr_db, snr_db, copy), look_ids = level.ravel(), look_ids.ravel()
        power = self.signal_power(samples) if floor is None else floor
        if self.per_look:
            channels = np.isfinite(power).sum(axis=-2, keepdims=True)
            power = np.nansum(power, axis=-2, keepdims=True) / np.maximum(channels, 1)
        if self.shift_m or self.gain_db:
            (key,) = sample_keys(self.seed, _EVERY_CHANNEL, scr_db, snr_db, copy)
            shifts, gains = look_uniforms(key, look_ids)
            gains = 10 ** (self.gain_db * gains / 20)
            samples, power = self._moved(samples, self.shift_m * shifts, gains), power * gains**2
        if np.isnan([scr_db, snr_db]).all():
            return samples
        keys = sample_keys(self.seed, self.channels[:, None], scr_db, snr_db, copy)
        return corrupt(samples, power, keys, look_ids, self.clutter, scr_db, snr_db)

    def signal_power(self, samples: np.ndarray) -> NDArray[np.float64]:
        """Each sample's mean power, over the whole window or over the target's extent."""
        power, cells = mean_power(samples), samples.shape[-1]
        if not self.over_target:
            return power
        if self.frequency_hz is not None:  # Hamming's sidelobes lie below the extent's threshold
            samples = range_profiles(samples, window_weights("hamming", cells), cells)
        return power * cells / extent(samples)

    def _moved(self, samples: np.ndarray, metres: np.ndarray, gains: np.ndarray) -> np.ndarray:
        if self.frequency_hz is None:
            return rolled(samples, np.rint(metres / self.cell_m)) * gains[:, None].astype("f4")
        phase = np.outer(metres, -4 * np.pi / SPEED_OF_LIGHT * self.frequency_hz)
        return samples * (gains[:, None] * np.exp(1j * phase)).astype(np.complex64)
