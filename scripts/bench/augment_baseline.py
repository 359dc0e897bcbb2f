"""`augment --scr 10 --snr 20` as a plain vectorized NumPy/SciPy script: SOURCE.zarr TARGET.zarr.

It works block by block, in single precision where that is safe, into uncompressed Zarr.
"""

import sys

import numpy as np
import scipy.fft
import zarr

SCR_DB, SNR_DB, SHAPE = 10, 20, 2.0


def features(x: np.ndarray) -> np.ndarray:
    n = x.shape[-1]
    mean, high, low = x.mean(-1), x.max(-1), x.min(-1)
    deviation = x - mean[..., None]
    variance = (deviation * deviation).mean(-1)
    z = deviation / np.sqrt(variance)[..., None]
    z2, squares = z * z, x * x
    energy = squares.sum(-1)
    p = squares / energy[..., None]
    inner = x[..., 1:-1]
    peaks = (inner > x[..., :-2]) & (inner > x[..., 2:]) & (inner > mean[..., None])
    count = peaks.sum(-1)
    spectrum, f = np.abs(scipy.fft.rfft(x)), scipy.fft.rfftfreq(n).astype(np.float32)
    spectrum /= spectrum.sum(-1, keepdims=True)
    centroid = spectrum @ f
    columns = [
        *(mean, high, low, high - low, np.sqrt(variance), variance, np.sqrt(energy / n)),
        *((z2 * z).mean(-1), (z2 * z2).mean(-1) - 3, energy, energy / n),
        -(p * np.log2(p + 1e-37)).sum(-1),
        *(count, (inner * peaks).sum(-1) / np.maximum(count, 1), centroid),
        np.sqrt((spectrum * (f - centroid[..., None]) ** 2).sum(-1)),
    ]
    return np.stack(columns, -1).astype(np.float32)


def main(source: str, target: str) -> None:
    clean = zarr.open_array(source, path="scattering", mode="r")
    *samples, n = clean.shape
    group = zarr.create_group(target)
    out = {
        name: group.create_array(
            name,
            shape=(*samples, length),
            chunks=(*clean.shards[:-1], length),
            dtype=dtype,
            compressors=None,
        )
        for name, length, dtype in (
            ("scattering", n, "c8"),
            ("hrrp", n, "f4"),
            ("features", 16, "f4"),
        )
    }
    window = (np.hamming(n) / np.hamming(n).sum()).astype(np.float32)
    rng, step = np.random.default_rng(0), clean.shards[2]
    for ship in range(samples[0]):
        for start in range(0, samples[2], step):
            block = np.s_[ship, :, start : start + step]
            s = clean[block]
            power = (s.real**2 + s.imag**2).mean(-1, keepdims=True) / n
            texture = rng.standard_gamma(SHAPE, s.shape, np.float32) / SHAPE
            variance = power * (texture * 10 ** (-SCR_DB / 10) + 10 ** (-SNR_DB / 10))
            z = rng.standard_normal((*s.shape, 2), np.float32).view(np.complex64)[..., 0]
            s += scipy.fft.fft(np.sqrt(variance / 2) * z)
            hrrp = scipy.fft.fftshift(np.abs(scipy.fft.ifft(window * s, norm="forward")), -1)
            out["scattering"][block], out["hrrp"][block] = s, hrrp
            out["features"][block] = features(hrrp)


if __name__ == "__main__":
    main(*sys.argv[1:])
