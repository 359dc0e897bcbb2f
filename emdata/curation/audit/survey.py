"""The audit's one pass over the data. Every check works on what this keeps."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.batching.usability import examine
from emdata.cube import PARTS, SAMPLE_DIMS, VARIABLES, classes, in_blocks
from emdata.curation.audit import measures
from emdata.curation.audit.measures import SKETCH_SIZE, decibels
from emdata.looks import NO_LOOK
from emdata.signal.profiles import magnitude, range_profiles
from emdata.signal.windows import DEFAULT_WINDOW, window_weights
from emdata.store.links import folders_read
from emdata.units import uniform_step
from emdata.waves import run_jobs
from emdata.wording import count, some

Mask = NDArray[np.bool_]

FEWEST_CELLS = 16  # a shorter sample has no floor, no edges, and too little shape to compare
USABLE, SILENT, MISSING, HOLED, INFINITE = range(5)
RECORD = np.dtype(
    [
        ("digest", "u8"),
        ("level_db", "f4"),  # the mean power of the source variable
        ("spike", "f4"),  # the share of a sweep's energy at its strongest frequency
        ("peak_cell", "i4"),
        ("peak_db", "f4"),
        ("floor_db", "f4"),
        ("edge_db", "f4"),
        ("detail", "f4"),
        ("state", "i1"),
        ("has_zeros", "?"),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class Survey:
    """A cube's coordinates, and what was measured of its samples.

    Shapes are compared in the `clearest` draw alone, which holds every look, so that copies add
    little memory.
    """

    cube: xr.Dataset
    source: str  # the variable that the others derive from
    cells: int  # of a range profile; 0 if the cube gives none worth the name
    clearest: int
    samples: np.ndarray  # (draw, ship, polarization, angle) of `RECORD`
    sketches: NDArray[np.int16]  # (ship, polarization, angle, SKETCH_SIZE)
    mismatch: NDArray[np.float32]  # (ship, angle): |HV − VH|² / (|HV|² + |VH|²), or NaN

    @property
    def shaped(self) -> bool:
        """Whether samples are long enough to have a shape. If not, the sketches are empty."""
        return self.sketches.shape[-1] > 0

    @cached_property
    def present(self) -> Mask:
        """(ship, angle): whether the ship has that look."""
        return self.cube["look_id"].values != NO_LOOK

    @cached_property
    def usable(self) -> Mask:
        """For each sample, whether a batch could hold it."""
        return self.in_state(USABLE)

    @cached_property
    def parts(self) -> NDArray[np.int8]:
        """Each sample's part of the split. One that is not usable is unused."""
        sizes = dict(zip(SAMPLE_DIMS, self.samples.shape, strict=True))
        codes = self.cube.variables["split"].set_dims(sizes).values
        return np.where(self.usable, codes, PARTS["unused"]).astype(np.int8)

    @cached_property
    def ships(self) -> list[str]:
        return self.cube["ship"].values.tolist()

    @cached_property
    def channels(self) -> list[str]:
        return self.cube["polarization"].values.tolist()

    @cached_property
    def cross_polar(self) -> Mask:
        """(polarization, 1): true for HV and VH."""
        return np.array([[name[0] != name[1]] for name in self.channels])

    @cached_property
    def classes(self) -> list[str]:
        return classes(self.cube)

    @cached_property
    def class_of_ship(self) -> NDArray[np.intp]:
        number = {name: index for index, name in enumerate(self.classes)}
        return np.array([number[str(label)] for label in self.cube["label"].values])

    @cached_property
    def angles(self) -> tuple[np.ndarray, np.ndarray]:
        """θ and φ in degrees, each (ship, angle)."""
        theta, phi = (self.cube[name].values for name in ("theta", "phi"))
        return np.broadcast_to(theta, self.present.shape), np.broadcast_to(phi, self.present.shape)

    def in_state(self, state: int) -> Mask:
        """The samples that are in `state`, leaving out the padding between a ship's looks."""
        return (self.samples["state"] == state) & self.present[:, None]

    def name(self, ship: int, channel: int, angle: int) -> str:
        """A sample in words, such as "tug VV at θ = 90°, φ = 12°"."""
        theta, phi = (each[ship, angle] for each in self.angles)
        known = [f"{n} = {deg:g}°" for n, deg in (("θ", theta), ("φ", phi)) if np.isfinite(deg)]
        where = ", ".join(known if np.isfinite(phi) else [*known, f"angle index {angle}"])
        return f"{self.ships[ship]} {self.channels[channel]} at {where}"

    def these(self, samples: Mask) -> str:
        """Some samples in words: how many, whose, and the first."""
        ships = [self.ships[ship] for ship in np.flatnonzero(samples.any(axis=(0, 2, 3)))]
        first = self.name(*map(int, np.unravel_index(samples.argmax(), samples.shape)[1:]))
        if (number := int(samples.sum())) == 1:
            return f"1 sample ({first})"
        return f"{count(number, 'sample')} of {some(ships, 4)} (first: {first})"


def take_survey(cube: xr.Dataset) -> Survey:
    """Read `cube` once, block by block."""
    cube = in_blocks(cube)
    source = next(name for name in VARIABLES if name in cube)
    names = [name for name in VARIABLES if name in cube]
    arrays = [cube[name].data for name in names]
    channels = cube["polarization"].values.tolist()
    plan = _Plan(
        names,
        source,
        *_profile_shape(cube),
        sketch_size=SKETCH_SIZE * (cube[source].shape[-1] >= FEWEST_CELLS),
        pair=(channels.index("HV"), channels.index("VH")) if {"HV", "VH"} <= {*channels} else None,
    )
    clearest = int(interference_share(cube).argmin())

    drawn, shape = "draw" in cube.dims, (cube.sizes.get("draw", 1), *arrays[0].shape[-4:-1])
    starts = np.cumsum([0, *arrays[0].chunks[-2]]).tolist()
    grid = shape[1], len(starts) - 1, shape[0]  # draws last, as they may come from the same tasks
    jobs = (
        (
            partial(_measure_block, plan, draw == clearest),
            [(array.name, *[draw] * drawn, ship, 0, block, 0) for array in arrays],
        )
        for ship, block, draw in np.ndindex(grid)
    )
    results = run_jobs(arrays, jobs, arrays[0].npartitions, "Auditing", folders_read(arrays))

    samples = np.empty(shape, RECORD)
    sketches = np.empty((*shape[1:], plan.sketch_size), np.int16)
    mismatch = np.empty((shape[1], shape[3]), np.float32)
    for (ship, block, draw), (records, *shapes) in zip(np.ndindex(grid), results, strict=True):
        angles = slice(*starts[block : block + 2])
        samples[draw, ship, :, angles] = records
        if shapes:
            sketches[ship, :, angles], mismatch[ship, angles] = shapes
    return Survey(cube, source, plan.cells, clearest, samples, sketches, mismatch)


def interference_share(cube: xr.Dataset) -> NDArray[np.float64]:
    """For each draw, the power of the added clutter and noise over the signal's."""
    if "draw" not in cube.dims:
        return np.zeros(1)
    return np.nansum([10 ** (cube[level].values / -10) for level in ("scr", "snr")], axis=0)


def _profile_shape(cube: xr.Dataset) -> tuple[int, int]:
    """The cells of the profiles that are or can be made, and the half-width of a peak in them."""
    points = cube.sizes.get("frequency", 0)
    even = "scattering" in cube and uniform_step(cube["frequency"].values) is not None
    cells = cube.sizes["range"] if "hrrp" in cube else points * even
    return cells * (cells >= FEWEST_CELLS), 2 * max(1, round(cells / (points or cells)))


@dataclass(frozen=True)
class _Plan:
    names: list[str]
    source: str
    cells: int
    lobe: int
    sketch_size: int
    pair: tuple[int, int] | None  # where HV and VH are


@np.errstate(invalid="ignore", over="ignore", divide="ignore")  # the data may hold anything
def _measure_block(plan: _Plan, sketched: bool, *held: Any) -> tuple[np.ndarray, ...]:
    """A block's records and, if it is `sketched`, its sketches and mismatch."""
    block: dict[str, Any] = {
        name: np.ascontiguousarray(values).reshape(values.shape[-3:])
        for name, values in zip(plan.names, held, strict=True)
    }
    values = block[plan.source]
    signal = np.float32(10) ** (values / 20) if plan.source == "rcs" else values
    rows = signal.reshape(-1, signal.shape[-1])
    magnitudes = np.empty(rows.shape, np.float32)
    magnitude(rows.ravel(), magnitudes.ravel())
    energy = measures.energies(magnitudes)

    records = np.zeros(len(rows), RECORD)
    records["state"] = _states(block, plan.source, magnitudes.reshape(signal.shape)).ravel()
    records["digest"] = measures.digests(values.reshape(rows.shape))
    records["level_db"] = decibels(energy / rows.shape[1])
    if plan.source != "hrrp":
        records["spike"] = magnitudes.max(axis=1).astype(float) ** 2 / energy
        records["has_zeros"] = magnitudes.min(axis=1) <= 1.001e-10 * (plan.source == "rcs")
    if plan.cells and "hrrp" in block:
        magnitudes = np.abs(block["hrrp"].reshape(-1, plan.cells))
    elif plan.cells:
        magnitudes = range_profiles(rows, window_weights(DEFAULT_WINDOW, plan.cells), plan.cells)
    records["peak_cell"] = peaks = magnitudes.argmax(axis=1)
    if plan.cells:
        records["peak_db"] = decibels(magnitudes[np.arange(len(rows)), peaks].astype(float) ** 2)
        records["floor_db"] = decibels(measures.floors(magnitudes))
        records["edge_db"] = decibels(measures.edge_powers(magnitudes))
    if not sketched:
        return (records.reshape(signal.shape[:-1]),)

    sketches = np.empty((len(rows), 0), np.int16)
    if plan.sketch_size:
        sketches, records["detail"] = measures.sketches(magnitudes, peaks, plan.lobe)
    mismatch = np.full(signal.shape[1], np.nan)
    if plan.pair:
        hv, vh = plan.pair
        apart = measures.energies((signal[hv] - signal[vh]).view(np.float32))
        mismatch = apart / energy.reshape(signal.shape[:-1])[[hv, vh]].sum(axis=0)
    sketches = sketches.reshape(*signal.shape[:-1], plan.sketch_size)
    return records.reshape(signal.shape[:-1]), sketches, mismatch


def _states(block: dict[str, np.ndarray], source: str, magnitudes: np.ndarray) -> NDArray[np.int8]:
    """(polarization, angle): `USABLE`, or what is wrong."""
    complete, live = examine(source, block[source] if source == "rcs" else magnitudes)
    states = np.where(live, USABLE, SILENT).astype(np.int8)
    for name, values in block.items():
        broken = ~(complete if name == source else np.isfinite(values).all(axis=-1))
        broken &= states <= SILENT
        rows = values[broken]
        wrong = [np.isinf(rows).any(axis=-1), np.isnan(rows).all(axis=-1)]
        states[broken] = np.select(wrong, [INFINITE, MISSING], HOLED)
    return states
