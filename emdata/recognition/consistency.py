"""Whether a checkpoint's files agree, before anything of the size that they claim is made."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from emdata.curation.splits import DEFAULT_BLOCKS
from emdata.looks import TICKS_PER_DEGREE
from emdata.recognition.record import RECORD, Record, damaged
from emdata.signal.features import FEATURES
from recognizers.model import Model

_ALWAYS = "frequency_hz", "range_m", "looks", "groups"


def check_arrays(folder: Path, record: Record, arrays: Mapping[str, np.ndarray]) -> None:
    """Refuse inputs unlike the saved grids and statistics, and groups without their blocks."""
    block = record.split.get("block")
    blocked = record.split.get("by") in [*DEFAULT_BLOCKS]
    if blocked and not (isinstance(block, int | float) and 1 <= block * TICKS_PER_DEGREE < 2**62):
        raise damaged(folder / RECORD, "has no valid `split`")
    if not (record.inputs and _describes(record, arrays)):
        raise damaged(folder / RECORD, "does not describe the data beside it")


def _describes(record: Record, arrays: Mapping[str, np.ndarray]) -> bool:
    if any(name not in arrays or arrays[name].ndim != 1 for name in _ALWAYS):
        return False
    cells, channels = arrays["range_m"].size, len(record.polarizations) if record.stack else 1
    lengths = {"hrrp": cells, "rcs": arrays["frequency_hz"].size, "features": len(FEATURES)}
    scaled = [name for name in record.inputs if name != "hrrp"]
    return (
        record.cells == (None if set(record.inputs) == {"rcs"} else cells)
        and all(min(s) > 0 and s == (channels, lengths.get(n)) for n, s in record.inputs.items())
        and all(f"{name}.{kind}" in arrays for name in scaled for kind in ("mean", "deviation"))
    )


def check_weights(
    model: Model, record: Record, options: Mapping[str, Any], weights: Mapping[str, torch.Tensor]
) -> None:
    """Raise `ValueError` unless they suit a bundled model. Its compiled loops check no bounds.

    Only a buffer that starts empty may have another size.
    """
    with torch.device("meta"):
        empty = model.build(record.inputs, len(record.classes), **options)
    for name, wanted in empty.state_dict().items():
        saved = weights[name]
        alike = saved.shape == wanted.shape if wanted.numel() else saved.ndim == wanted.ndim
        if not alike or saved.dtype != wanted.dtype:
            raise ValueError(f"{name} is not {wanted.dtype} of the shape {tuple(wanted.shape)}.")
