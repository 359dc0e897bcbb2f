"""The recognizers, with what they read and what they cost."""

import logging
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import xarray as xr

from emdata.batching.inputs import with_inputs
from emdata.cube import classes as classes_of
from emdata.cube import conform
from emdata.errors import EmdataError
from emdata.options import whole_number
from emdata.recognition.plan import Plan, checked_options, inputs_of
from emdata.recognition.registry import ModelLike, model_names
from emdata.signal.features import FEATURES
from recognizers.complexity import flops, parameter_count
from recognizers.models import DEFAULT_MODEL

MAX_LENGTH, MAX_CLASSES = 100_000, 10_000
_LENGTH, _CLASSES = 360, 10

log = logging.getLogger(__name__)


def models(
    cube: xr.Dataset | None = None,
    *,
    model: ModelLike | None = None,
    options: Mapping[str, Any] | None = None,
    length: int | None = None,
    classes: int | None = None,
    channels: int = 1,
) -> list[dict[str, Any]]:
    """One dict for each model: its inputs, parameters, FLOPs for a sample, options and settings.

    The FLOPs of a model that `stores_samples` leave those out, or are None if it has no others.

    Parameters
    ----------
    cube
        Gives the lengths and the classes. A model that cannot read it has a `problem`.
    model, options
        Describe only this model, as `emdata.train` would make it.
    length, classes, channels
        The profiles' and sweeps' length (default 360), the classes (10), and the polarizations
        that are stacked.
    """
    if options and model is None:
        raise EmdataError("Options belong to one model. Name it with --model.")
    lengths = {"hrrp": _LENGTH, "rcs": _LENGTH, "features": len(FEATURES)}
    if cube is not None:
        cube = conform(cube)
        lengths = _lengths(cube)
    if length is not None:
        length = whole_number("length", length, 1, MAX_LENGTH)
        lengths |= {name: length for name in ("hrrp", "rcs") if name in lengths}
    if classes is not None:
        classes = whole_number("classes", classes, 2, MAX_CLASSES)
    classes = classes or (_CLASSES if cube is None else len(classes_of(cube)))
    channels = whole_number("channels", channels, 1, 4)
    shapes = {name: (channels, length) for name, length in lengths.items()}
    rows = []
    for one in model_names() if model is None else [model]:
        try:
            plan = checked_options(one, options=options, device="cpu")
        except EmdataError as error:
            if model is not None:
                raise
            log.warning(error)  # a broken plug-in must not hide the others
            continue
        rows.append(_row(plan, shapes, classes))
        if model is not None and rows[0]["problem"]:
            raise EmdataError(rows[0]["problem"])
    return rows


def _lengths(cube: xr.Dataset) -> dict[str, int]:
    lengths = {}
    for name in sorted(inputs_of(cube)):
        try:
            lengths[name] = with_inputs(cube, [name])[name].shape[-1]
        except EmdataError as error:
            log.warning(f"This data gives no {name}. {error}")
    return lengths


def _row(plan: Plan, shapes: Mapping[str, tuple[int, int]], classes: int) -> dict[str, Any]:
    name, model = plan.name, plan.model
    own = {key: shapes[key] for key in model.inputs if key in shapes}
    row = {
        "name": name,
        "about": model.about,
        "default": name == DEFAULT_MODEL,
        "inputs": list(model.inputs),
        "shapes": own,
        "classes": classes,
        "parameters": None,
        "flops": None,
        "stores_samples": False,
        "problem": None,
        "options": dict(plan.options),
        "settings": plan.settings and asdict(plan.settings),
    }
    if lacking := [key for key in model.inputs if key not in own]:
        return row | {"problem": f"{name} reads {' and '.join(lacking)}, which this data lacks."}
    try:
        network = plan.build(own, classes)
        # An empty buffer waits for training samples, and the cost depends on how many it gets.
        row["stores_samples"] = not all(buffer.numel() for buffer in network.buffers())
        cost = flops(network, own) if plan.settings or not row["stores_samples"] else None
    except (EmdataError, RuntimeError, TypeError) as error:
        return row | {"problem": str(error)}
    return row | {"parameters": parameter_count(network), "flops": cost}
