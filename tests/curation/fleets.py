"""Ships of point scatterers, whose echoes are known in closed form."""

import numpy as np

import emdata
from tests.cubes import C

FREQUENCY = 3e9 + 1e6 * np.arange(64)  # a range window of 150 m
PHI = np.arange(0.0, 360, 3)


def echoes(points, amplitudes, phi=PHI, frequency=FREQUENCY, theta=90):
    """(angle, frequency) sweeps of scatterers at (x, y) metres."""
    towards = np.sin(np.radians(theta)) * np.stack(
        [np.cos(np.radians(phi)), np.sin(np.radians(phi))]
    )
    nearer = np.asarray(points, float) @ towards
    waves = np.exp(4j * np.pi * nearer[..., None] * frequency / C)
    return np.einsum("p,paf->af", np.asarray(amplitudes), waves)


def ship_echoes(seed, length=70, phi=PHI, frequency=FREQUENCY):
    """(polarization, angle, frequency) for HH, HV, VH and VV, reciprocal."""
    rng = np.random.default_rng(seed)
    points = rng.uniform(-0.5, 0.5, (14, 2)) * (length, length / 5)
    hh, hv, vv = (echoes(points, rng.uniform(0.3, 1, 14), phi, frequency) for _ in range(3))
    return np.array([hh, 0.2 * hv, 0.2 * hv, vv])


def fleet_echoes(ships=3, **options):
    return np.array([ship_echoes(seed, **options) for seed in range(ships)])


def cube_of(sweeps, **options):
    defaults = {"frequency": FREQUENCY, "theta": 90, "phi": PHI}
    channels = {"polarization": ["HH", "HV", "VH", "VV"]}
    return emdata.from_arrays(sweeps, **defaults | channels | options)


def awkward_cubes():
    """One of every kind of cube that there is, by name."""
    sweeps, rng = fleet_echoes(2), np.random.default_rng(0)
    holed = sweeps.copy()
    holed[0, 0, 10, 5:9] = holed[1, :, 20:40] = holed[0, 1] = np.nan
    profiles = np.abs(np.fft.fftshift(np.fft.ifft(sweeps[:, :1]), -1))
    ragged = rng.uniform(0, 360, (2, 120))
    ragged[1, 90:] = profiles[1, :, 90:] = np.nan
    kept = np.r_[:20, 30:64]
    return {
        "drawn and split": emdata.split(emdata.augment(cube_of(sweeps), scr=[5, 10]), "random"),
        "gaps": emdata.split(emdata.derive(cube_of(holed), cells=128)),
        "profiles": emdata.from_arrays(hrrp=profiles, polarization="HH"),
        "ragged": emdata.split(
            emdata.augment(emdata.from_arrays(hrrp=profiles, phi=ragged, polarization="HH"), snr=9)
        ),
        "rcs": cube_of(None, rcs=20 * np.log10(np.abs(sweeps))),
        "uneven": cube_of(sweeps[..., kept], frequency=FREQUENCY[kept]),
        "one frequency": emdata.split(cube_of(sweeps[..., :1], frequency=3e9)),
        "one look": cube_of(sweeps[0, 0, 0], phi=0, polarization="VV"),
        "elevations": cube_of(sweeps, phi=0, theta=np.linspace(30, 90, 120)),
        "zeros": emdata.split(cube_of(0 * sweeps)),
    }
