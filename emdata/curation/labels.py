"""Giving ships other classes."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from emdata.cube import conform, variable
from emdata.curation.selection import members
from emdata.errors import EmdataError
from emdata.provenance import Step, stamp, step_of

REVISION = 1


def relabel(cube: xr.Dataset, label: Mapping[str, str]) -> xr.Dataset:
    """Give the ships that `label` names their new classes. Reads no data, and keeps the split."""
    if not (isinstance(label, Mapping) and label) or not all(
        isinstance(name, str) and name.strip() for name in label.values()
    ):
        raise EmdataError("Give each ship and its new class, as in --label tug2=tug.")
    parent, cube = step_of(cube), conform(cube)
    classes = cube["label"].values.copy()
    for ship, name in label.items():
        classes[members("ship", ship, cube["ship"])] = name
    notes = []
    if "split" in cube.coords:
        notes.append("The split is kept as it was made, for the earlier classes.")
    options = {"label": dict(zip(cube["ship"].values.tolist(), classes.tolist(), strict=True))}
    step = Step("relabel", REVISION, options, (parent,), assumptions=tuple(notes), title="labelled")
    result = cube.assign_coords(label=variable("label", "ship", np.array(classes, object)))
    return stamp(result, step, data_from=cube)
