"""The solver, mapped over ships and looks as a lazy cube."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from emdata.cube import POLARIZATIONS, assemble, block_angles, block_chunks, natural_key
from emdata.errors import EmdataError
from emdata.geometry.mesh import Mesh
from emdata.provenance import Source, Step, stamp
from emdata.scattering import solver
from emdata.scattering.placement import Placement, WindowError, place
from emdata.scattering.settings import Settings

MAX_LOOKS = 10_000_000
MAX_BYTES = 10**12
_TASK_FACET_LOOKS = 40_000  # a task of this many facets times looks takes under a second
_MIN_TASKS = 240  # so that many cores can share a short run
_MAX_TASKS = 20_000  # beyond this, Dask's graph takes more memory than the solver


@dataclass(frozen=True)
class Target:
    """A ship to simulate, in metres and ship axes."""

    name: str
    label: str
    mesh: Mesh
    source: Source | None = None  # the file that it was read from
    recipe: dict[str, Any] = field(default_factory=dict)  # how it was read or built
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Simulation:
    """Ships that fit their settings, ready to trace. `arrange` makes one."""

    settings: Settings
    targets: tuple[Target, ...]
    placements: tuple[Placement, ...]
    step: Step

    def cube(self) -> xr.Dataset:
        """The lazy cube, with `dropped_power` from the same tasks as `scattering`."""
        settings, looks = self.settings, self.settings.looks
        scattering, dropped = self._traced()
        cube = assemble(
            {"scattering": scattering},
            ship=[target.name for target in self.targets],
            label=[target.label for target in self.targets],
            polarization=settings.polarization,
            theta=looks[:, 0],
            phi=looks[:, 1],
            frequency=settings.frequency_hz,
        )
        meaning = {"units": "1", "long_name": "share of the incident power in dropped beams"}
        # In the shards' own blocks, so that a run which resumes needs no finished look again.
        angles = block_chunks(cube, "scattering")[-2]
        dropped = dropped.rechunk((1, angles))
        cube.coords["dropped_power"] = (("ship", "angle"), dropped, meaning)
        return stamp(cube, self.step)

    def estimate_cpu_seconds(self) -> float:
        """The whole run's cost, from tracing a few looks at each of up to ten ships."""
        settings, rng = self.settings, np.random.default_rng(0)
        seconds: list[float] = []
        for number in rng.permutation(len(self.targets))[:10]:
            mesh = self.placements[number].mesh
            looks = rng.permutation(settings.looks)[: 1 + _TASK_FACET_LOOKS // 4 // len(mesh.faces)]
            scene = solver.prepare(mesh.vertices, mesh.faces, **self._physics())
            if not seconds:  # the first call loads compiled code
                _trace(looks[:1], scene, settings.frequency_hz, settings.polarization)
            start = time.process_time()
            _trace(looks, scene, settings.frequency_hz, settings.polarization)
            seconds.append((time.process_time() - start) / len(looks))
        return float(np.mean(seconds)) * len(settings.looks) * len(self.targets)

    def _physics(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"bounces", "edges", "sea_state"})

    def _looks_per_task(self) -> int:
        settings, angles = self.settings, len(self.settings.looks)
        looks = angles * len(self.targets)
        facets = sum(len(each.mesh.faces) for each in self.placements) // len(self.placements)
        balanced = min(_TASK_FACET_LOOKS // facets, looks // _MIN_TASKS)
        wanted = max(1, balanced, looks // _MAX_TASKS)
        return min(wanted, block_angles(angles, 8 * len(settings.polarization) * settings.points))

    def _traced(self) -> tuple[da.Array, da.Array]:
        """(ship, polarization, angle, frequency) amplitudes and (ship, angle) dropped power.

        The layers are rules, not lists of tasks, so they are small however many looks there are.
        """
        settings, key = self.settings, self.step.id
        preparing = {
            (f"prepare-{key}", number): (
                partial(solver.prepare, each.mesh.vertices, each.mesh.faces, **self._physics()),
            )
            for number, each in enumerate(self.placements)
        }
        scenes = da.Array(preparing, f"prepare-{key}", [(1,) * len(preparing)], dtype=object)
        pairs = da.blockwise(
            partial(_trace, frequency_hz=settings.frequency_hz, channels=settings.polarization),
            "sa",
            *(da.from_array(settings.looks, (self._looks_per_task(), 2), f"looks-{key}"), "ak"),
            *(scenes, "s"),
            concatenate=True,
            align_arrays=False,
            meta=np.empty((0, 0), object),
            name=f"trace-{key}",
        )
        scattering = da.blockwise(
            itemgetter(0),
            "spaf",
            *(pairs, "sa"),
            new_axes={"p": len(settings.polarization), "f": settings.points},
            meta=np.empty((0, 0, 0, 0), np.complex64),
            name=f"scattering-{key}",
        )
        meta = np.empty((0, 0), np.float32)
        return scattering, pairs.map_blocks(itemgetter(1), meta=meta, name=f"dropped-{key}")


def arrange(
    targets: Sequence[Target], settings: Settings, title: str, notes: Sequence[str]
) -> Simulation:
    """Check ships against the settings, and work out the version's id. Traces nothing.

    The settings have passed `check_run`. `title` is the version's default name, and `notes` are
    assumptions to record.
    """
    targets = sorted(targets, key=lambda target: natural_key(target.name))
    placements, too_long = [], []
    for target in targets:
        try:
            placements.append(place(target.name, target.mesh, settings))
        except WindowError as error:
            too_long.append(error)
    if too_long:  # the worst one's remedy mends them all
        raise max(too_long, key=lambda error: error.points)

    ships, assumptions = [], list(notes)
    for target, placement in zip(targets, placements, strict=True):
        identity = {"name": target.name, "label": target.label, "mesh": target.mesh.sha256()}
        ships.append({**identity, "origin_m": placement.origin_m, **target.recipe})
        assumptions += [*target.notes, *placement.notes]
    step = Step(
        "simulate",
        solver.REVISION,
        {**settings.record(), "ships": ships},
        sources=tuple(target.source for target in targets if target.source),
        assumptions=tuple(dict.fromkeys(assumptions)),
        title=title,
    )
    return Simulation(settings, tuple(targets), tuple(placements), step)


def check_run(ships: int, settings: Settings) -> None:
    """Refuse a run that is senseless or too large, before any ship is read or built."""
    settings.check()
    looks = ships * len(settings.looks)
    size = 8 * looks * len(settings.polarization) * settings.points
    if looks > MAX_LOOKS or size > MAX_BYTES:
        raise EmdataError(
            f"This would be {looks:,} looks and {size / 1e9:,.0f} GB, and the limits are "
            f"{MAX_LOOKS:,} and {MAX_BYTES / 1e9:,.0f} GB. Use fewer ships, angles or points."
        )


def _trace(
    looks: np.ndarray, scene: solver.Scene, frequency_hz: np.ndarray, channels: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    theta, phi = np.ascontiguousarray(looks.T)
    scattering, dropped = solver.scatter(scene, theta, phi, frequency_hz)
    return scattering[None, [POLARIZATIONS.index(channel) for channel in channels]], dropped[None]
