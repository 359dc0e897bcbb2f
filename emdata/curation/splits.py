"""Training, validation and test parts."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from emdata.cube import PARTS, classes, conform, variable
from emdata.curation.aspect import block_numbers, block_ticks
from emdata.curation.parts import assign_parts
from emdata.errors import EmdataError
from emdata.looks import NO_LOOK, mix, text_key
from emdata.options import choice, number, valid_seed, whole_number
from emdata.provenance import Step, stamp, step_of

REVISION = 1
KINDS = ("aspect", "elevation", "ship", "look", "random")
DEFAULT_BLOCKS = {"aspect": 10.0, "elevation": 1.0}


def split(
    cube: xr.Dataset,
    by: str = "aspect",
    *,
    test: float | None = None,
    validation: float = 0.1,
    block: float | None = None,
    guard: float = 1.0,
    folds: int | None = None,
    fold: int | None = None,
    train: float | None = None,
    seed: int = 0,
) -> xr.Dataset:
    """Add the `split` coordinate: 0 train, 1 validation, 2 test, −1 unused. Reads no data.

    Parameters
    ----------
    by
        What stays together. "aspect": blocks of azimuth with their mirror images, at every
        elevation and for every ship. "elevation": blocks of θ. "ship": whole hulls, where a
        class has several. "look": each look's polarizations and copies. "random": nothing, as
        in most papers, which flatters a recognizer.
    test, validation
        The shares to hold out, by default 0.2 and 0.1, as nearly as whole groups allow.
    block, guard
        In degrees: the width of a block (10 of aspect, 1 of elevation), and the distance from a
        held-out look within which a ship's training looks go unused.
    folds, fold
        For cross-validation: the test parts of folds 0 to `folds` − 1 cover the data once.
    train
        Thin the training part to this share of the data. A smaller share is a subset of a
        larger one, and the other parts do not change.
    """
    options: dict[str, Any] = {
        "by": choice("by", by, KINDS),
        **_test_part(test, folds, fold),
        "validation": _share("validation", validation),
        "seed": valid_seed(seed),
    }
    rest = 1 - options["test"] - options["validation"]
    if rest < 1e-9:
        raise EmdataError("--test and --validation leave nothing to train on. Lower one of them.")
    if train is not None:
        options["train"] = number("train", train, 1e-4, 1)
        if train > rest + 1e-9:
            raise EmdataError(
                f"--train {train:g} is more than the {rest:.3g} that the other parts leave. "
                "Lower --test and --validation."
            )
    if options["by"] in DEFAULT_BLOCKS:
        block = DEFAULT_BLOCKS[options["by"]] if block is None else block
        options["block"] = number("block", block, 1e-3, 180)
        options["guard"] = number("guard", guard, 0, 180)

    parent, cube = step_of(cube), conform(cube)
    parts = assign_parts(cube, options)
    if problem := _unfilled(cube, parts, options):
        raise EmdataError(f"A split by {options['by']} {problem}. {_remedy(cube, options)}")
    result = cube.assign_coords(split=variable("split", parts.dims, parts.values, **options))
    # With folds, the test share is no argument.
    parameters = {k: v for k, v in options.items() if k != "test" or "folds" not in options}
    notes = _untested(cube, parts) if options["test"] else ()
    step = Step("split", REVISION, parameters, (parent,), assumptions=notes, title=_title(options))
    return stamp(result, step, data_from=cube)


def group_ids(cube: xr.Dataset, split_attrs: Mapping[str, Any]) -> NDArray[np.uint64]:
    """(ship, angle): equal for the looks of a ship that such a split keeps together."""
    looks = cube["look_id"].values
    ships = np.array([text_key(ship) for ship in cube["ship"].values], np.uint64)[:, None]
    if split_attrs.get("by") == "ship":
        return np.where(looks == NO_LOOK, looks, ships)
    if split_attrs.get("by") not in DEFAULT_BLOCKS:
        return looks
    ticks = block_ticks(cube["theta"].values, cube["phi"].values, split_attrs)
    groups = mix(ships, block_numbers(ticks, split_attrs["block"]))
    return np.where((ticks < 0) | (looks == NO_LOOK), looks, groups)


def _share(name: str, value: float) -> float:
    return 0.0 if value == 0 else number(name, value, 1e-4, 1)


def _test_part(test: float | None, folds: int | None, fold: int | None) -> dict[str, Any]:
    if folds is None:
        if fold is not None:
            raise EmdataError("--fold needs --folds, the number of folds.")
        return {"test": _share("test", 0.2 if test is None else test)}
    if test is not None:
        raise EmdataError("With --folds, each fold is the test part. Leave out --test.")
    folds = whole_number("folds", folds, 2, 1000)
    return {
        "test": 1 / folds,
        "folds": folds,
        "fold": whole_number("fold", fold or 0, 0, folds - 1),
    }


def _title(options: Mapping[str, Any]) -> str:
    words = [options["by"]]
    words += [f"fold{options['fold']}"] if "fold" in options else []
    words += [f"train{100 * options['train']:g}"] if "train" in options else []
    words += [f"seed{options['seed']}"] if options["seed"] else []
    return "-".join(words)


def _classes_without(cube: xr.Dataset, parts: xr.Variable, part: str) -> list[str]:
    ships = (parts == PARTS[part]).any([dim for dim in parts.dims if dim != "ship"])
    having = set(cube["label"].values[ships.values])
    return [label for label in classes(cube) if label not in having]


def _untested(cube: xr.Dataset, parts: xr.Variable) -> tuple[str, ...]:
    names = _classes_without(cube, parts, "test")
    return (f"The test part has no sample of {', '.join(names[:10])}.",) if names else ()


def _unfilled(cube: xr.Dataset, parts: xr.Variable, options: Mapping[str, Any]) -> str | None:
    """What keeps `parts` from being a split that one can train and test on."""
    for part in ("test", "validation"):
        if options[part] > 0 and not (parts == PARTS[part]).any():
            return f"leaves the {part} part empty"
    if untrained := _classes_without(cube, parts, "train"):
        return f"leaves the class {untrained[0]!r} nothing to train on"
    return None


def _remedy(cube: xr.Dataset, options: Mapping[str, Any]) -> str:
    """Options under which the split does fill its parts, found by trying them."""
    lacking = {"aspect": "azimuths", "elevation": "elevations", "ship": "hulls in a class"}
    cause = f"The data has too few {lacking.get(options['by'], 'looks')}"
    for changes in _other_options(options):
        trial = {**options, **changes}
        if trial["by"] == "look":
            trial.pop("block", None)
        if not _unfilled(cube, assign_parts(cube, trial), trial):
            flags = " ".join(f"--{k} {v if k == 'by' else f'{v:g}'}" for k, v in changes.items())
            return f"{cause} for these options. It works with {flags}."
    return f"{cause} for these options."


def _other_options(options: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for block in (5.0, 2.0, 1.0, 0.5, 0.1):
        if block < options.get("block", 0):
            yield {"block": block, "guard": min(options["guard"], block / 5)}
    if options["by"] in ("ship", "elevation"):
        yield {"validation": 0}
    yield {"by": "look"}
    yield {"by": "look", "validation": 0}
    if "folds" not in options:
        yield {"by": "look", "validation": 0, "test": 0}
