"""Clutter, noise and jitter over a whole cube, lazily."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from dask.graph_manipulation import bind

from emdata.cube import POLARIZATIONS, VARIABLES, in_blocks, variable
from emdata.errors import EmdataError
from emdata.options import choice, number, valid_seed, whole_number
from emdata.provenance import Step, stamp, step_of
from emdata.signal.derivation import frequency_step, options_in_use, with_derived
from emdata.signal.drawing import Impairments
from emdata.signal.texture import Clutter, resolve_law
from emdata.units import SPEED_OF_LIGHT, one_or_several

REVISION = 1
REFERENCES = ("sample", "look", "dataset")
MAX_DRAWS = 10_000
MAX_BLOCKS = 2_000_000

Levels = float | Sequence[float] | None


def augment(
    cube: xr.Dataset,
    *,
    scr: Levels = None,
    snr: Levels = None,
    copies: int = 1,
    clutter: str = "k",
    shape: float | None = None,
    correlation_length: float = 0.0,
    reference: str = "sample",
    over: str = "window",
    shift: float = 0.0,
    gain: float = 0.0,
    align: str | None = None,
    first_copy: int = 0,
    seed: int = 0,
) -> xr.Dataset:
    """Add clutter and noise along a new `draw` dimension. Computes nothing until asked.

    `hrrp` and `features` derive from the corrupted sweeps, with the cube's window and cells.

    Parameters
    ----------
    scr, snr
        Clean mean power over the clutter's, or the noise's, expected mean power, in dB. There
        is a draw for each `scr`, `snr` and copy.
    clutter, shape
        "k" (shape ν, default 2), "rayleigh", "weibull" (shape of the amplitude, default 1.5)
        or "lognormal" (standard deviation of ln amplitude, default 0.8).
    correlation_length
        Metres of range over which the texture's correlation falls to 1/e. 0 is uncorrelated.
    reference
        Whose mean power sets the level: each "sample"'s own, a "look"'s over its polarizations,
        or the whole "dataset"'s.
    over
        Where that mean is taken: over the whole range "window", or the "target"'s extent.
    shift, gain
        Move each look by up to this many metres, and scale it, with its clutter and noise, by
        up to this many dB, either way. A look's polarizations share both.
    align
        As for `derive`, after the noise. By default, as the cube's profiles were.
    first_copy
        The number of the first copy, to draw copies other than those already made.
    """
    parent, cube = step_of(cube), in_blocks(cube)
    if "draw" in cube.dims or "augmentation" in cube.attrs:
        raise EmdataError(
            "This cube is augmented already, and clutter must not stack. Augment the clean "
            "version that it came from (`emdata log` shows it), with every level that you need."
        )
    profile = options_in_use(cube, align)
    options: dict[str, Any] = {"scr": _levels("scr", scr), "snr": _levels("snr", snr)}
    options |= _clutter_options(bool(options["scr"]), clutter, shape, correlation_length)
    options |= {
        "copies": whole_number("copies", copies, 1, MAX_DRAWS),
        "reference": choice("reference", reference, REFERENCES),
        "seed": valid_seed(seed),
    }
    seldom = {
        "over": choice("over", over, ("window", "target")) == "target" and "target",
        "shift": number("shift", shift, 0, 1e6),
        "gain": number("gain", gain, 0, 100),
        "first_copy": whole_number("first-copy", first_copy, 0, 2**31),
    }
    options |= {name: value for name, value in seldom.items() if value}
    if not any(options.get(name) for name in ("scr", "snr", "shift", "gain")):
        raise EmdataError("Say what to add: --scr DB for clutter, --snr DB for noise, or both.")

    name = "scattering" if "scattering" in cube else "hrrp"
    draws = _draws(options, cube[name].data.npartitions)
    noisy = (
        cube.drop_vars(VARIABLES, errors="ignore")
        .assign_coords(
            scr=variable("scr", "draw", draws[:, 0].copy()),
            snr=variable("snr", "draw", draws[:, 1].copy()),
            copy=variable("copy", "draw", draws[:, 2].astype(np.int64)),
        )
        .assign(
            {name: variable(name, ("draw", *cube[name].dims), _drawn(cube, name, draws, options))}
        )
        .assign_attrs(augmentation=json.dumps(options))
    )
    step = Step("augment", REVISION, options | profile, (parent,), title=_title(options))
    return stamp(with_derived(noisy, **profile), step)


def _levels(name: str, levels: Levels) -> list[float]:
    values = one_or_several(levels)
    return list(dict.fromkeys(round(number(name, value, -100, 200), 6) for value in values))


def _clutter_options(wanted: bool, law: str, shape: float | None, length: float) -> dict[str, Any]:
    law, shape = resolve_law(law, shape)
    length = number("correlation-length", length, 0, 1e6)
    if length and (law == "rayleigh" or not wanted):
        raise EmdataError("--correlation-length needs a texture: --scr, with a law but Rayleigh.")
    return {"clutter": law, "shape": shape, "correlation_length": length} if wanted else {}


def _draws(options: Mapping[str, Any], blocks: int) -> np.ndarray:
    """A row of (scr, snr, copy) for each draw."""
    first = options.get("first_copy", 0)
    axes = [options[name] or [np.nan] for name in ("scr", "snr")]
    axes.append(range(first, first + options["copies"]))
    count = math.prod(map(len, axes))
    if count > MAX_DRAWS or count * blocks > MAX_BLOCKS:
        raise EmdataError(
            f"{count:,} draws of {blocks:,} blocks is past the limit of {MAX_DRAWS:,} draws and "
            f"{MAX_BLOCKS:,} blocks in all. Ask for fewer levels or copies."
        )
    return np.array(list(itertools.product(*axes)), np.float64)


def _title(options: Mapping[str, Any]) -> str:
    """As in "scr5_10-snr20-x3"."""
    words = [
        name + "_".join(f"{level:g}" for level in np.ravel(options[name])[:8])
        for name in ("scr", "snr", "shift", "gain")
        if options.get(name)
    ]
    words += [options["clutter"]] if options.get("clutter", "k") != "k" else []
    words += [f"x{options['copies']}"] if options["copies"] > 1 else []
    words += [f"seed{options['seed']}"] if options["seed"] else []
    return "-".join(words)


def _drawn(cube: xr.Dataset, name: str, draws: np.ndarray, options: Mapping[str, Any]) -> da.Array:
    """(draw, ship, polarization, angle, cell), with one task for each draw of each block."""
    impairments = _impairments(cube, name, options)
    samples, floor = cube[name].data, None
    if options["reference"] == "dataset":
        powers = samples.map_blocks(impairments.signal_power, drop_axis=3, meta=np.empty((0, 0, 0)))
        floor = powers.rechunk(-1).map_blocks(_mean_of_known, drop_axis=(0, 1, 2), dtype=float)
        # A second pass over the data, rather than all of it held until the mean is known.
        samples = bind(samples, floor, seed=0)
    return da.blockwise(
        impairments.draw,
        "dspac",
        # The slice keeps Dask from fusing the source, which may be a solver, into every draw.
        *(samples[None], "dspac"),
        *(da.from_array(cube["look_id"].values, (1, samples.chunks[2])), "sa"),
        *(da.from_array(draws, (1, 3)), "dk"),
        *(floor, None if floor is None else ""),
        concatenate=True,
        meta=np.empty((0,) * 5, samples.dtype),
    )


def _impairments(cube: xr.Dataset, name: str, options: Mapping[str, Any]) -> Impairments:
    cells = cube[name].shape[-1]
    if name == "scattering":
        step = frequency_step(cube)
        frequency_hz = cube["frequency"].values[0] + step * np.arange(cells)
        cell_m = SPEED_OF_LIGHT / (2 * cells * step)
    else:
        frequency_hz, cell_m = None, float(np.ptp(cube["range"].values)) / max(cells - 1, 1) or 1.0
    law, length = options.get("clutter", "rayleigh"), options.get("correlation_length", 0)
    return Impairments(
        seed=options["seed"],
        channels=np.array([POLARIZATIONS.index(p) for p in cube["polarization"].values]),
        clutter=Clutter.of(law, options.get("shape"), cells, length / cell_m),
        per_look=options["reference"] == "look",
        over_target="over" in options,
        shift_m=options.get("shift", 0),
        gain_db=options.get("gain", 0),
        frequency_hz=frequency_hz,
        cell_m=cell_m,
    )


def _mean_of_known(powers: np.ndarray) -> np.ndarray:
    known = powers[np.isfinite(powers)]
    return np.array(math.fsum(known) / max(known.size, 1))
