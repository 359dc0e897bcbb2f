"""Small cubes for the tests of batches and recognizers."""

import numpy as np

import emdata
from emdata.units import SPEED_OF_LIGHT

FREQUENCY = np.linspace(2.9e9, 3.1e9, 32)
PHI = np.arange(2.5, 360, 5)


def sweeps(ships=3, channels=2, angles=PHI.size, frequency=FREQUENCY, seed=0):
    """Ship n is n + 1 points in a row, in weak noise: easy to tell apart from any side."""
    rng = np.random.default_rng(seed)
    shape = (ships, channels, angles, frequency.size)
    data = 0.3 * (rng.normal(size=shape) + 1j * rng.normal(size=shape))
    for ship in range(ships):
        ranges = 3.0 * np.arange(ship + 1)[:, None] - 6
        data[ship] += np.exp(-4j * np.pi * frequency * ranges / SPEED_OF_LIGHT).sum(axis=0)
    return data


def fleet(data=None, *, frequency=FREQUENCY, phi=PHI, **names):
    """A cube of `data`, by default of three ships in HH and VV."""
    data = sweeps(angles=len(phi), frequency=frequency) if data is None else data
    channels = {1: ["HH"], 2: ["HH", "VV"], 4: ["HH", "HV", "VH", "VV"]}[data.shape[1]]
    names = {"polarization": channels, **names}
    return emdata.from_arrays(data, frequency=frequency, theta=90, phi=phi, **names)
