"""What a terabyte asks of the client and the scheduler, without computing any of it.

The cube has 100 ships, 4 polarizations, 72,000 looks each and 4,096 frequencies: 0.94 TB of
sweeps. A stand-in scheduler measures the first waves. The baseline hands it the whole graph at
once, as `dask.compute` would, for a tenth of the ships; `--ships` changes the number.
Times are CPU time, and memory is the process's peak.
"""

import argparse
import math
import pickle
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import dask
import numpy as np
import trimesh
import xarray as xr
from harness import measure

import emdata
from emdata import waves
from emdata.cube import block_chunks
from emdata.curation.audit.survey import RECORD, take_survey
from emdata.execution import batched
from emdata.provenance import stamp, step_of
from emdata.store import drafting
from emdata.store.pieces import Pieces
from emdata.store.shards import Layout, ShardReader, shard_key

WAVES_MEASURED = 3
FOLDER = Path("/shared/store/versions", "0" * 64, "cube.zarr").absolute()


class EnoughError(Exception):
    """The waves that follow are like those seen."""


def simulated(ships: int) -> xr.Dataset:
    box = trimesh.creation.box((20, 5, 5))
    looks = {"theta": "81:90:1", "phi": "0:359.95:0.05"}
    return emdata.simulate({f"ship{n}": box for n in range(ships)}, points=4096, **looks)


def stored(ships: int) -> xr.Dataset:
    """As `emdata.open` would give it."""
    cube = simulated(ships)
    sweeps = cube["scattering"]
    layout = Layout.of_blocks(sweeps.shape, block_chunks(cube, "scattering"), sweeps.dtype)
    shards = {shard_key(i): {"xxh128": f"{hash(i):032x}", "size": 1} for i in layout.indices()}
    data = ShardReader(FOLDER / "scattering", layout, shards).lazy()
    opened = cube.drop_vars("dropped_power").assign(scattering=sweeps.variable.copy(data=data))
    return stamp(opened, step_of(cube))


def commit(cube: xr.Dataset) -> None:
    """All of a commit up to the computing, but for making its folders."""
    draft = drafting.Draft(cube)
    to_do = [
        (blocks, [index for index, key in blocks.keys.items() if key not in draft.stored])
        for blocks in (*draft.shards, *draft.companions.values())
    ]
    drafting._write(to_do, Pieces(FOLDER, [FOLDER.parent]))


def run(case: str, ships: int) -> str:
    cube = None if case == "simulate" else stored(ships)
    seen: list[tuple[int, int, float]] = []

    def get(graph: Any, keys: list[Any]) -> list[Any]:
        seen.append((len(graph), len(cloudpickle.dumps(graph)), time.process_time()))
        if len(seen) == WAVES_MEASURED:
            raise EnoughError
        return [(np.zeros((), RECORD),) for _ in keys]

    start = time.process_time()
    with dask.config.set(scheduler=get), suppress(EnoughError):
        if case == "simulate":
            commit(simulated(ships))
        elif case == "augment":
            commit(emdata.augment(cube, scr=10))
        elif case == "split":
            commit(emdata.split(cube))
        elif case == "audit":
            take_survey(cube)
        else:
            keys = np.ndindex(cube["scattering"].data.numblocks)
            tasks = batched([FOLDER / "scattering" / shard_key(key) for key in keys], 1)
            size = sum(len(pickle.dumps(task)) for task in tasks)
            seen.append((len(tasks), size, time.process_time()))
    if not seen:
        return f"no task, {time.process_time() - start:.1f} s"
    tasks, size, _ = np.max(seen, axis=0)
    text = f"{tasks:,.0f} tasks, {size / 1e6:.1f} MB, first sent after {seen[0][2] - start:.1f} s"
    return text + (f", next {seen[1][2] - seen[0][2]:.1f} s later" if seen[1:] else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ships", type=int, default=100)
    parser.add_argument("--case", help=argparse.SUPPRESS)
    parser.add_argument("--whole", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.case:
        waves.WAVE = sys.maxsize if options.whole else waves.WAVE
        print(run(options.case, options.ships))
        return
    tenth = math.ceil(options.ships / 10)
    for case in ("simulate", "augment", "split", "audit", "verify"):
        runs = [(options.ships, "")] + [(tenth, "--whole")] * (case not in ("split", "verify"))
        for ships, whole in runs:
            flags = f"--case {case} --ships {ships} {whole}".split()
            found = measure([sys.executable, __file__, *flags])
            title = f"{case}, {ships} ships{' in one graph' * bool(whole)}"
            print(f"{title}: {found.output.strip()}; peak {found.peak_mb:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
