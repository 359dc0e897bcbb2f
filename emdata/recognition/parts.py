"""The training, validation and test samples of a cube."""

import logging
from collections.abc import Sequence

import numpy as np
import xarray as xr

from emdata.batching.inputs import with_inputs
from emdata.batching.layout import Filter, select
from emdata.batching.samples import Samples, gather
from emdata.cube import PARTS, classes
from emdata.curation.splits import split
from emdata.errors import EmdataError
from emdata.wording import some

log = logging.getLogger(__name__)


def parts_of(
    cube: xr.Dataset, inputs: tuple[str, ...], keep: Filter, stack: bool, memory: float
) -> list[Samples]:
    """The three parts, from one pass over the cube. Every class has a training sample."""
    names = classes(cube)
    if len(names) < 2:
        raise EmdataError(
            f"The data has one class, {names[0]}, and a recognizer needs two. Add ships with "
            "`emdata ingest --into`, or give them other labels."
        )
    layout, rows = select(with_inputs(_with_split(cube), inputs), keep, stack)
    parts = layout.parts(rows)
    used, training = rows[parts != PARTS["unused"]], rows[parts == PARTS["train"]]
    samples = gather(layout, used, inputs, training=training, memory=memory)
    parts = layout.parts(samples.rows)
    found = [samples.where(parts == PARTS[name]) for name in ("train", "validation", "test")]
    _check_classes(found[0], names)
    return found


def levels_of(samples: Samples) -> dict[str, list[float]]:
    """The SCRs and the SNRs that occur."""
    who = samples.layout.identities(samples.rows)
    return {f"{n}_db": np.unique(who[n][np.isfinite(who[n])]).tolist() for n in ("scr", "snr")}


def _with_split(cube: xr.Dataset) -> xr.Dataset:
    if "split" in cube.variables:
        return cube
    try:
        cube = split(cube)
    except EmdataError as error:
        raise EmdataError(
            "The data has no split, and the default one does not suit it, so run `emdata split` "
            f"first. {error}"
        ) from None
    log.warning(f"The data has no split. Using the default one, by {cube['split'].attrs['by']}.")
    return cube


def _check_classes(training: Samples, names: Sequence[str]) -> None:
    counts = np.bincount(training.labels(names), minlength=len(names))
    if empty := [name for name, count in zip(names, counts, strict=True) if not count]:
        raise EmdataError(
            f"The training part has no usable sample of {some(empty)}: all are missing, have no "
            "signal, or lie in other parts. Choose another --polarization, split in another way, "
            "or leave those ships out."
        )
