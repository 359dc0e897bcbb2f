"""Adding clutter and noise to samples.

Every random number follows from a sample's key, its look's id and the cell's number.
"""

import math

import numpy as np
from numpy import float32, int32, uint32, uint64
from numpy.typing import ArrayLike, NDArray

from emdata.cube import draw_key
from emdata.jit import kernel
from emdata.looks import mix
from emdata.signal.elementary import log, unit_phasor
from emdata.signal.fourier import dft, tiles
from emdata.signal.philox import fill_words
from emdata.signal.texture import Clutter, texture

# What each of a cell's four random words decides.
_RADIUS, _PHASE, _TEXTURE, _TURN = range(4)


def sample_keys(
    seed: int, channel: ArrayLike, scr_db: ArrayLike, snr_db: ArrayLike, copy: ArrayLike
) -> NDArray[uint64]:
    """Generator keys. `channel` is a position in `POLARIZATIONS`; the arguments broadcast."""
    return mix(seed, channel, draw_key(scr_db), draw_key(snr_db), copy)


def mean_power(samples: np.ndarray) -> NDArray[np.float64]:
    """The mean of |x|² along the last axis, over what is not NaN."""
    rows = np.ascontiguousarray(samples).reshape(-1, samples.shape[-1]).view(float32)
    return _mean_squares(rows).reshape(samples.shape[:-1]) * (rows.shape[1] // samples.shape[-1])


def corrupt(
    samples: np.ndarray,
    power: ArrayLike,
    keys: ArrayLike,
    look_ids: ArrayLike,
    clutter: Clutter,
    scr_db: float,
    snr_db: float,
) -> np.ndarray:
    """`samples` with clutter and noise at `scr_db` and `snr_db` below `power`. NaN adds none.

    Complex samples are sweeps, and the clutter goes into the cells of their unwindowed
    profiles. Real ones are profiles x, and become |x + n|. `power`, `keys` and `look_ids`
    broadcast to the samples' leading axes.
    """
    cells = samples.shape[-1]
    rows = np.ascontiguousarray(samples).reshape(-1, cells)
    power, keys, look_ids = (
        np.broadcast_to(array, samples.shape[:-1]).flatten() for array in (power, keys, look_ids)
    )
    clutter_share, noise_share = np.nan_to_num(10 ** (np.array([scr_db, snr_db]) / -10))
    total = clutter_share + noise_share
    is_sweep = rows.dtype.kind == "c"
    # An unnormalized transform multiplies the mean power by the number of cells.
    amplitude = np.sqrt(power * total / (cells if is_sweep else 1)).astype(float32)
    out = np.empty_like(rows)
    for tile in tiles(len(rows), cells):
        textures = np.empty((0, cells), uint32)
        if clutter.colour is not None:
            textures = clutter.correlate(_texture_words(keys[tile], look_ids[tile], cells))
        unit = _unit_interference(
            keys[tile],
            look_ids[tile],
            textures,
            clutter.quantiles,
            clutter.speckled,
            float32(clutter_share / total),
            float32(noise_share / total),
        )
        if is_sweep:
            _add_scaled(rows[tile], amplitude[tile], dft(unit), out[tile])
        else:
            np.hypot(
                rows[tile] + amplitude[tile, None] * unit.real,
                amplitude[tile, None] * unit.imag,
                out=out[tile],
            )
    return out.reshape(samples.shape)


@kernel(fastmath={"reassoc", "nsz", "contract"})
def _mean_squares(rows: np.ndarray) -> np.ndarray:
    means = np.empty(len(rows))
    for row in range(len(rows)):
        x, total = rows[row], 0.0
        for i in range(x.size):
            total += np.float64(x[i]) * np.float64(x[i])
        means[row] = total / x.size
        if math.isnan(total):
            known = x[~np.isnan(x)].astype(np.float64)
            means[row] = (known * known).sum() / known.size
    return means


@kernel()
def _texture_words(keys: np.ndarray, look_ids: np.ndarray, cells: int) -> NDArray[uint32]:
    words, textures = np.empty((4, cells), uint32), np.empty((keys.size, cells), uint32)
    for row in range(keys.size):
        fill_words(keys[row], look_ids[row], words)
        textures[row] = words[_TEXTURE]
    return textures


@kernel()
def _unit_interference(
    keys: np.ndarray,
    look_ids: np.ndarray,
    textures: NDArray[uint32],
    quantiles: NDArray[float32],
    speckled: bool,
    clutter: float32,
    noise: float32,
) -> NDArray[np.complex64]:
    """Cells of clutter and noise with these mean powers. `textures` has no rows if uncorrelated."""
    cells = textures.shape[1]
    out = np.empty((keys.size, cells), np.complex64)
    words, power = np.empty((4, cells), uint32), np.empty(cells, float32)
    noise_only = np.full(cells, noise, float32)
    for row in range(keys.size):
        fill_words(keys[row], look_ids[row], words)
        chosen = textures[row] if len(textures) else words[_TEXTURE]
        floor = noise if speckled else float32(0)
        for i in range(cells):
            power[i] = clutter * texture(chosen[i], quantiles) + floor
        parts = out[row].view(float32)
        _gaussian(words[_RADIUS], words[_PHASE], power if speckled else noise_only, parts)
        if not speckled:
            _add_phasor(words[_TURN], power, parts)
    return out


@kernel(fastmath={"contract"})
def _gaussian(radii: np.ndarray, phases: np.ndarray, variance: np.ndarray, out: np.ndarray) -> None:
    """Circular Gaussian values, as real and imaginary parts in turn, by Box and Muller's method."""
    for i in range(variance.size):
        uniform = (float32(int32(radii[i] >> uint32(1))) + float32(0.5)) * float32(2.0**-31)
        radius = math.sqrt(abs(variance[i] * log(uniform)))
        cosine, sine = unit_phasor(phases[i])
        out[2 * i], out[2 * i + 1] = radius * cosine, radius * sine


@kernel(fastmath={"contract"})
def _add_phasor(phases: np.ndarray, power: np.ndarray, out: np.ndarray) -> None:
    for i in range(power.size):
        cosine, sine = unit_phasor(phases[i])
        out[2 * i] += math.sqrt(power[i]) * cosine
        out[2 * i + 1] += math.sqrt(power[i]) * sine


@kernel()
def _add_scaled(rows: np.ndarray, scales: np.ndarray, extra: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(rows)):
        x, n, y = rows[row].view(float32), extra[row].view(float32), out[row].view(float32)
        scale = scales[row]
        for i in range(x.size):
            y[i] = x[i] + scale * n[i]
