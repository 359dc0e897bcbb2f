"""Small cubes for tests."""

import dask.array as da
import numpy as np

import emdata

C = 299_792_458.0


def random_cube(ships=3, polarization=("HH", "VV"), phi=range(0, 360, 10), points=32, **options):
    """Gaussian sweeps. A ship's values follow from its number, and its level rises with it."""
    numbers = range(1, ships + 1) if isinstance(ships, int) else ships
    shape = (len(polarization), len(phi), points, 2)
    sweeps = [
        n * np.random.default_rng(n).normal(size=shape).view(complex)[..., 0] for n in numbers
    ]
    defaults = {
        "theta": 90,
        "frequency": 3e9 + 1e6 * np.arange(points),
        "ship": [f"ship{n}" for n in numbers],
    }
    return emdata.from_arrays(
        np.array(sweeps), phi=np.array(phi), polarization=polarization, **defaults | options
    )


def watched(cube):
    """`cube`, and a list that gets a ship's index whenever one of its blocks is computed."""
    seen = []

    def watch(block, block_id):
        seen.append(block_id[0])
        return block

    sweeps = cube["scattering"]
    data = da.map_blocks(watch, sweeps.data, meta=sweeps.data._meta, name=f"watch-{id(seen)}")
    return cube.assign(scattering=sweeps.copy(data=data)), seen


def points_cube(frequency, ranges, sigmas, looks=1, polarization=("VV",)):
    """Point scatterers at `ranges` in metres, of RCS `sigmas` in m², alike at every look."""
    sweep = np.sqrt(sigmas) @ np.exp(-4j * np.pi * np.outer(ranges, frequency) / C)
    return emdata.from_arrays(
        np.tile(sweep, (len(polarization), looks, 1)),
        frequency=frequency,
        theta=90,
        phi=np.arange(looks) * 360 / looks,
        polarization=polarization,
    )
