"""A training's model and options, checked before any data is read."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import torch
import xarray as xr
from torch import nn

from emdata.errors import EmdataError
from emdata.options import valid_seed, whole_number
from emdata.recognition.devices import find_device, find_precision
from emdata.recognition.overrides import keywords_of, options_of, plain_defaults
from emdata.recognition.registry import ModelLike, Named, find
from emdata.torch import MAX_BATCH_SIZE
from recognizers.model import MAX_EPOCHS, Model, Settings, Shapes
from recognizers.models import DEFAULT_MODEL, MODELS

_GIVES = {"scattering": {"hrrp", "rcs", "features"}, "hrrp": {"hrrp", "features"}, "rcs": {"rcs"}}

log = logging.getLogger(__name__)


class Plan(NamedTuple):
    """A model, every option of its network, and how and where it is trained."""

    name: str
    model: Model
    origin: str | None
    options: Mapping[str, Any]
    settings: Settings | None
    seed: int
    device: torch.device
    precision: str

    def build(self, shapes: Shapes, classes: int) -> nn.Module:
        """The untrained network, on the CPU."""
        try:
            return self.model.build(shapes, classes, self.seed, **self.options)
        except (ValueError, TypeError, RuntimeError, MemoryError) as error:
            raise EmdataError(f"Cannot make {self.name}: {error}") from error


def checked_options(
    model: ModelLike = DEFAULT_MODEL,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    *,
    options: Mapping[str, Any] | None = None,
    patience: int | None = None,
    device: str = "auto",
    precision: str = "auto",
    cube: xr.Dataset | None = None,
    **_: Any,
) -> Plan:
    """Check the keywords of `train` that concern the model. The others are ignored.

    Given `cube`, the model must be able to read it.
    """
    named = find(model) if cube is None else _reading(find(model), cube)
    limits = {
        "epochs": (epochs, 1, MAX_EPOCHS),
        "batch_size": (batch_size, 2, MAX_BATCH_SIZE),
        "patience": (patience, 1, MAX_EPOCHS),
    }
    direct: dict[str, Any] = {
        name: whole_number(name.replace("_", "-"), *limit)
        for name, limit in limits.items()
        if limit[0] is not None
    }
    own, changes = _sorted(named, {} if options is None else options)
    for name in direct.keys() & changes.keys():
        if direct[name] != changes[name]:
            raise EmdataError(f"{name} is given twice: {direct[name]} and {changes[name]}.")
    if (changes | direct).get("patience"):  # One who stops early wants the best epoch.
        changes.setdefault("keep", "best")
    settings = named.model.settings
    try:
        settings = settings and replace(settings, **(changes | direct))
    except ValueError as error:
        raise EmdataError(f"The option {error}") from None
    where = find_device(device)
    precision = find_precision(precision, where, bool(settings and settings.mixed_precision))
    return Plan(
        *named, own, settings, valid_seed(seed), where, precision if settings else "float32"
    )


def inputs_of(cube: xr.Dataset) -> set[str]:
    """The inputs that a cube holds, or that follow from what it holds."""
    gives = _GIVES | {"scattering": {"rcs"}} if cube.sizes.get("frequency") == 1 else _GIVES
    return set().union(*(inputs for name, inputs in gives.items() if name in cube.data_vars))


def _sorted(named: Named, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """All of the network's options, and the changes to the settings."""
    if not isinstance(given, Mapping):
        raise EmdataError(f"`options` is a dict, such as {{'learning_rate': 0.01}}, not {given!r}.")
    known = options_of(named.model)
    fields = keywords_of(Settings) if named.model.settings else {}
    own, changes = plain_defaults(known), {}
    for spelling, value in given.items():
        name = str(spelling).replace("-", "_")
        if name in known:
            own[name] = known[name].read(name, value)
        elif name in fields:
            changes[name] = fields[name].read(name, value)
        else:
            training = f"Those of its training: {', '.join(fields)}."
            raise EmdataError(
                f"{named.name} has no option {spelling!r}. Its own: {', '.join(known) or 'none'}. "
                + (training if fields else "It is not trained by gradients.")
            )
    return own, changes


def _reading(named: Named, cube: xr.Dataset) -> Named:
    """The model or, for data without profiles, the same network reading the RCS."""
    held = inputs_of(cube)
    if not (lacking := [name for name in named.model.inputs if name not in held]):
        return named
    able = [name for name, model in MODELS.items() if held.issuperset(model.inputs)]
    why = "no phase" if "rcs" in held else "no frequency sweeps"
    why = "a single frequency" if cube.sizes.get("frequency") == 1 else why
    # For a model that reads the RCS as well, the one of that name is only a branch of it.
    if "rcs" not in named.model.inputs and (twin := f"{named.name}-rcs") in able:
        log.warning(f"The data has {why}, and so no range profiles. Using {twin}.")
        return find(twin)
    raise EmdataError(
        f"{named.name} reads {' and '.join(lacking)}, and the data has {why}. "
        f"Models that can read it: {', '.join(able) or 'none'}."
    )
