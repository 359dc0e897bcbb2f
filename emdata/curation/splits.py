"""Training, validation and test parts.

A part follows from the seed and a look's identity, never from its position or its clutter level.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.cube import PARTS, POLARIZATIONS, SAMPLE_DIMS, classes, conform, variable
from emdata.curation.aspect import block_numbers, block_parts, near_held_out, off_bow_ticks
from emdata.errors import EmdataError
from emdata.looks import NO_LOOK, mix, text_key
from emdata.options import choice, number, valid_seed
from emdata.provenance import Step, stamp, step_of

REVISION = 1
KINDS = ("aspect", "look", "random")


def split(
    cube: xr.Dataset,
    by: str = "aspect",
    *,
    test: float = 0.2,
    validation: float = 0.1,
    block: float = 10.0,
    guard: float = 1.0,
    seed: int = 0,
) -> xr.Dataset:
    """Add the `split` coordinate: 0 train, 1 validation, 2 test, −1 unused. Reads no data.

    Parameters
    ----------
    by
        "aspect" keeps blocks of azimuth together, with their mirror images, at every elevation
        and for every ship. "look" keeps each look's polarizations and copies together.
        "random" keeps neither together, as most papers do, and so flatters a recognizer.
    test, validation
        The shares to hold out. An aspect split comes as near as whole blocks allow.
    block, guard
        For "aspect", in degrees: the width of a block, and the distance from a held-out look
        within which a ship's training looks go unused.
    """
    options: dict[str, Any] = {
        "by": choice("by", by, KINDS),
        "test": _share("test", test),
        "validation": _share("validation", validation),
        "seed": valid_seed(seed),
    }
    if test + validation >= 1:
        raise EmdataError("--test and --validation leave nothing to train on. Lower one of them.")
    if options["by"] == "aspect":
        options |= {
            "block": number("block", block, 1e-3, 180),
            "guard": number("guard", guard, 0, 180),
        }
    parent, cube = step_of(cube), conform(cube)
    parts = _by_aspect(cube, options) if options["by"] == "aspect" else _by_chance(cube, options)
    if problem := _unfilled(cube, parts, options):
        raise EmdataError(f"A split by {options['by']} {problem}. {_remedy(cube, options)}")
    result = cube.assign_coords(split=variable("split", parts.dims, parts.values, **options))
    step = Step("split", REVISION, options, (parent,), title=options["by"])
    return stamp(result, step, data_from=cube)


def group_ids(cube: xr.Dataset, split_attrs: Mapping[str, Any]) -> NDArray[np.uint64]:
    """(ship, angle): equal for the looks of a ship that such a split keeps together."""
    looks = cube["look_id"].values
    if split_attrs.get("by") != "aspect":
        return looks
    off_bow = off_bow_ticks(cube["theta"].values, cube["phi"].values)
    ships = np.array([text_key(ship) for ship in cube["ship"].values], np.uint64)
    groups = mix(ships[:, None], block_numbers(off_bow, split_attrs["block"]))
    return np.where((off_bow < 0) | (looks == NO_LOOK), looks, groups)


def _share(name: str, value: float) -> float:
    return 0.0 if value == 0 else number(name, value, 1e-4, 1)


def _by_aspect(cube: xr.Dataset, options: Mapping[str, Any]) -> xr.Variable:
    present = cube["look_id"].values != NO_LOOK
    off_bow = np.broadcast_to(
        off_bow_ticks(cube["theta"].values, cube["phi"].values), present.shape
    )
    if (off_bow[present] < 0).any():
        raise EmdataError("A split by aspect needs every look's azimuth. Use --by look.")
    held = block_numbers(off_bow[present], options["block"])
    of_block = block_parts(
        held, options["block"], options["test"], options["validation"], options["seed"]
    )
    parts = of_block[block_numbers(off_bow, options["block"])]
    parts[~present] = PARTS["unused"]
    for ship_parts, angles in zip(parts, off_bow, strict=True):
        near = near_held_out(angles, ship_parts > PARTS["train"], options["guard"])
        ship_parts[near & (ship_parts == PARTS["train"])] = PARTS["unused"]
    return xr.Variable(("ship", "angle"), parts)


def _by_chance(cube: xr.Dataset, options: Mapping[str, Any]) -> xr.Variable:
    """Deal out each ship's looks in the asked shares. That stratifies by class too."""
    looks = cube["look_id"].values
    dims: tuple[str, ...] = ("ship", "angle")
    stream = mix(options["seed"])
    if options["by"] == "random":
        channels = [POLARIZATIONS.index(name) for name in cube["polarization"].values]
        copies = cube["copy"].values[:, None, None, None] if "draw" in cube.dims else 0
        dims = tuple(dim for dim in SAMPLE_DIMS if dim in cube.dims)
        looks, stream = looks[:, None, :], mix(stream, copies, np.array(channels)[:, None])
    present = looks != NO_LOOK
    luck = np.where(present, mix(stream, looks), np.iinfo(np.uint64).max)
    rank = luck.argsort(axis=-1).argsort(axis=-1)
    # Each ship rounds its shares up or down by its own luck, so many small ships sum rightly.
    offset = mix(luck.min(axis=-1, keepdims=True)) / 2.0**64
    count = present.sum(axis=-1, keepdims=True)
    tests = _rounded(count, options["test"], offset)
    held_out = _rounded(count, options["test"] + options["validation"], offset)
    parts = np.select(
        [~np.broadcast_to(present, rank.shape), rank < tests, rank < held_out],
        [PARTS["unused"], PARTS["test"], PARTS["validation"]],
        PARTS["train"],
    )
    return xr.Variable(dims, parts.astype(np.int8))


def _rounded(count: np.ndarray, share: float, offset: np.ndarray) -> np.ndarray:
    return np.floor(np.round(count * share, 6) + offset)


def _unfilled(cube: xr.Dataset, parts: xr.Variable, options: Mapping[str, Any]) -> str | None:
    """What keeps `parts` from being a split that one can train and test on."""
    for part in ("test", "validation"):
        if options[part] > 0 and not (parts == PARTS[part]).any():
            return f"leaves the {part} part empty"
    trains = (parts == PARTS["train"]).any([dim for dim in parts.dims if dim != "ship"])
    trained = set(cube["label"].values[trains.values])
    for label in classes(cube):
        if label not in trained:
            return f"leaves the class {label!r} nothing to train on"
    return None


def _remedy(cube: xr.Dataset, options: Mapping[str, Any]) -> str:
    """Options under which the split does fill its parts, found by trying them."""
    trials: list[dict[str, Any]] = []
    if options["by"] == "aspect":
        for block in (5.0, 2.0, 1.0, 0.5, 0.1):
            if block < options["block"]:
                trials.append({"block": block, "guard": min(options["guard"], block / 5)})
        trials.append({"by": "look"})
    trials += [{"by": "look", "validation": 0}, {"by": "look", "validation": 0, "test": 0}]
    for changes in trials:
        trial = {**options, **changes}
        parts = _by_aspect(cube, trial) if trial["by"] == "aspect" else _by_chance(cube, trial)
        if not _unfilled(cube, parts, trial):
            flags = " ".join(f"--{name} {value}" for name, value in changes.items())
            return f"There are too few azimuths or looks; `emdata split {flags}` would work."
    return "Remove the ships that have no looks."
