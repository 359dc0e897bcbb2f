"""Clutter and noise over a whole cube, lazily."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from functools import partial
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
from emdata.signal.interference import corrupt, mean_power, sample_keys
from emdata.signal.profiles import range_axis
from emdata.signal.texture import Clutter, resolve_law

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
    seed: int = 0,
) -> xr.Dataset:
    """Add clutter and noise along a new `draw` dimension. Computes nothing until asked.

    `hrrp` and `features` derive from the corrupted sweeps, with the cube's window and cells.

    Parameters
    ----------
    scr, snr
        Clean mean power over the clutter's, or the noise's, expected mean power across the
        whole range window, in dB. There is a draw for each `scr`, `snr` and copy.
    clutter, shape
        "k" (shape ν, default 2), "rayleigh", "weibull" (shape of the amplitude, default 1.5)
        or "lognormal" (standard deviation of ln amplitude, default 0.8).
    correlation_length
        Metres of range over which the texture's correlation falls to 1/e. 0 is uncorrelated.
    reference
        Whose mean power sets the level: each "sample"'s own, a "look"'s over its polarizations,
        or the whole "dataset"'s.
    """
    parent, cube = step_of(cube), in_blocks(cube)
    if "draw" in cube.dims or "augmentation" in cube.attrs:
        raise EmdataError(
            "This cube is augmented already, and clutter must not stack. Augment the clean "
            "version that it came from (`emdata log` shows it), with every level that you need."
        )
    profile = options_in_use(cube)
    options = _resolve(scr, snr, copies, clutter, shape, correlation_length, reference, seed)
    name = "scattering" if "scattering" in cube else "hrrp"
    clean = cube[name]

    n_draws = math.prod(len(options[level]) or 1 for level in ("scr", "snr")) * options["copies"]
    if n_draws > MAX_DRAWS or n_draws * clean.data.npartitions > MAX_BLOCKS:
        raise EmdataError(
            f"{n_draws:,} draws of {clean.data.npartitions:,} blocks is past the limit of "
            f"{MAX_DRAWS:,} draws and {MAX_BLOCKS:,} blocks. Ask for fewer levels or copies."
        )
    levels = (options["scr"] or [np.nan], options["snr"] or [np.nan], range(options["copies"]))
    columns = zip(*itertools.product(*levels), strict=True)
    draws = dict(zip(("scr", "snr", "copy"), map(np.array, columns), strict=True))

    noisy = (
        cube.drop_vars(VARIABLES, errors="ignore")
        .assign_coords({key: variable(key, "draw", values) for key, values in draws.items()})
        .assign({name: variable(name, ("draw", *clean.dims), _corrupted(clean, draws, options))})
        .assign_attrs(augmentation=json.dumps(options))
    )
    step = Step("augment", REVISION, options | profile, (parent,), title=_title(options))
    return stamp(with_derived(noisy, **profile), step)


def _resolve(
    scr: Levels,
    snr: Levels,
    copies: int,
    clutter: str,
    shape: float | None,
    correlation_length: float,
    reference: str,
    seed: int,
) -> dict[str, Any]:
    options: dict[str, Any] = {"scr": _levels("scr", scr), "snr": _levels("snr", snr)}
    if not (options["scr"] or options["snr"]):
        raise EmdataError("Say what to add: --scr DB for clutter, --snr DB for noise, or both.")
    law, shape = resolve_law(clutter, shape)
    length = number("correlation-length", correlation_length, 0, 1e6)
    if length and (law == "rayleigh" or not options["scr"]):
        raise EmdataError(
            "--correlation-length needs clutter with a texture: --scr, and not Rayleigh."
        )
    if options["scr"]:
        options |= {"clutter": law, "shape": shape, "correlation_length": length}
    return options | {
        "copies": whole_number("copies", copies, 1, MAX_DRAWS),
        "reference": choice("reference", reference, REFERENCES),
        "seed": valid_seed(seed),
    }


def _levels(name: str, levels: Levels) -> list[float]:
    values = [] if levels is None else np.ravel(levels).tolist()
    return list(dict.fromkeys(round(number(name, value, -100, 200), 6) for value in values))


def _title(options: Mapping[str, Any]) -> str:
    """As in "scr5_10-snr20-x3"."""
    words = [
        name + "_".join(f"{level:g}" for level in options[name][:8])
        for name in ("scr", "snr")
        if options[name]
    ]
    words += [options["clutter"]] if options.get("clutter", "k") != "k" else []
    words += [f"x{options['copies']}"] if options["copies"] > 1 else []
    words += [f"seed{options['seed']}"] if options["seed"] else []
    return "-".join(words)


def _corrupted(
    clean: xr.DataArray, draws: Mapping[str, np.ndarray], options: Mapping[str, Any]
) -> da.Array:
    """(draw, ship, polarization, angle, cell), with one task for each draw of each block."""
    length = options.get("correlation_length", 0)
    law = Clutter.of(
        options.get("clutter", "rayleigh"),
        options.get("shape"),
        clean.shape[-1],
        length and length / _cell_metres(clean),
    )
    samples, floor = clean.data, None
    if options["reference"] == "dataset":
        powers = samples.map_blocks(mean_power, drop_axis=3, meta=np.empty((0, 0, 0)))
        floor = powers.rechunk(-1).map_blocks(_mean_of_known, drop_axis=(0, 1, 2), dtype=float)
        # A second pass over the data, rather than all of it held until the mean is known.
        samples = bind(samples, floor, seed=0)
    channels = np.array([POLARIZATIONS.index(name) for name in clean["polarization"].values])
    scr, snr, copy = (draws[key] for key in ("scr", "snr", "copy"))
    keys = sample_keys(options["seed"], channels, scr[:, None], snr[:, None], copy[:, None])
    return da.blockwise(
        partial(_corrupt_block, law=law, per_look=options["reference"] == "look"),
        "dspac",
        # The slice keeps Dask from fusing the source, which may be a solver, into every draw.
        *(samples[None], "dspac"),
        *(da.from_array(clean["look_id"].values, (1, samples.chunks[2])), "sa"),
        *(da.from_array(keys, (1, -1)), "dp"),
        *(da.from_array(scr, 1), "d"),
        *(da.from_array(snr, 1), "d"),
        *(floor, None if floor is None else ""),
        meta=np.empty((0,) * 5, samples.dtype),
        token="corrupt",
    )


def _cell_metres(clean: xr.DataArray) -> float:
    if "range" in clean.dims:
        return float(np.ptp(clean["range"].values) / max(clean.shape[-1] - 1, 1)) or 1.0
    return float(np.diff(range_axis(clean.shape[-1], frequency_step(clean.to_dataset())))[0])


def _mean_of_known(powers: np.ndarray) -> np.ndarray:
    known = powers[np.isfinite(powers)]
    return np.array(math.fsum(known) / max(known.size, 1))


def _corrupt_block(
    samples: np.ndarray,
    look_ids: np.ndarray,
    keys: np.ndarray,
    scr: np.ndarray,
    snr: np.ndarray,
    floor: np.ndarray | None,
    *,
    law: Clutter,
    per_look: bool,
) -> np.ndarray:
    power = mean_power(samples) if floor is None else floor
    if per_look:
        channels = np.isfinite(power).sum(axis=2, keepdims=True)
        power = np.nansum(power, axis=2, keepdims=True) / np.maximum(channels, 1)
    return corrupt(samples, power, keys[..., None], look_ids[:, None], law, scr[0], snr[0])
